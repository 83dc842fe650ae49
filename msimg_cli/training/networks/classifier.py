"""A trained network as a member of a model: its probabilities, its weights and its ONNX graph."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from msimg_cli.plugins import State
from msimg_cli.training.network import Network, parameter_count
from msimg_cli.training.networks.batches import outputs
from msimg_cli.training.networks.devices import CPU
from msimg_cli.training.networks.weights import as_arrays

_OPSET = 18
_graphs: dict[tuple[Any, ...], bytes] = {}  # without their weights, by architecture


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
        """An export takes seconds, so the members of an ensemble share one and put their own weights in."""
        from onnxscript.optimizer import optimize  # slow to import, and most folds export nothing

        module = self._with_softmax(CPU)
        weights = as_arrays(dict(chain(module.named_parameters(), module.named_buffers())))
        key = self.backbone, self.shape, repr(module), *(array.shape for array in weights.values())
        model = onnx.load_from_string(_graphs[key]) if key in _graphs else _exported(module, self.shape)
        stored = [tensor for tensor in model.graph.initializer if tensor.name in weights]
        if len(stored) == len(model.graph.initializer):  # else a plugin holds tensors of its own
            for tensor in stored:
                tensor.ClearField("raw_data")
            _graphs[key] = model.SerializeToString()
        for tensor in stored:
            tensor.raw_data = weights[tensor.name].tobytes()
        model = optimize(model)
        graph = model.graph
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
            part.ClearField("metadata_props")  # it holds paths on this machine
        return bytes(model.SerializeToString())


def _exported(module: nn.Module, shape: tuple[int, ...]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program: Any = torch.onnx.export(
            module,
            (torch.zeros((2, *shape)),),  # a batch of one would be taken for a fixed size
            input_names=["input"],
            output_names=["probabilities"],
            dynamic_shapes=({0: "batch"},),
            opset_version=_OPSET,
            optimize=False,  # so that weights keep their names
            verbose=False,
        )
    return program.model_proto
