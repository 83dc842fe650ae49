"""A trained network as a member of a model: its probabilities, its weights and its ONNX graph."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from msimg_cli.plugins import State
from msimg_cli.training.network import Network, parameter_count
from msimg_cli.training.networks.batches import outputs
from msimg_cli.training.networks.devices import CPU
from msimg_cli.training.networks.weights import as_arrays

_OPSET = 18


@dataclass(frozen=True)
class NetworkClassifier:
    network: Network
    backbone: str
    head: str
    shape: tuple[int, ...]  # of one input
    device: torch.device = CPU

    def _with_softmax(self, device: torch.device) -> nn.Module:
        return nn.Sequential(self.network, nn.Softmax(dim=1)).to(device).eval()

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        parts = list(outputs(self._with_softmax(self.device), features, self.device))
        return torch.cat(parts).cpu().numpy().astype(np.float64)

    def state(self) -> State:
        settings = {
            "name": self.backbone,
            "backbone": self.backbone,
            "head": self.head,
            "shape": list(self.shape),
            "parameters": parameter_count(self.network),
        }
        return State(settings, as_arrays(self.network.state_dict()))

    def to_onnx(self) -> bytes:
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            program: Any = torch.onnx.export(
                self._with_softmax(CPU),
                (torch.zeros((2, *self.shape)),),  # a batch of one would be taken for a fixed size
                input_names=["input"],
                output_names=["probabilities"],
                dynamic_shapes=({0: "batch"},),
                opset_version=_OPSET,
                verbose=False,
            )
        model = program.model_proto
        graph = model.graph
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
            part.ClearField("metadata_props")  # it holds paths on this machine
        return bytes(model.SerializeToString())
