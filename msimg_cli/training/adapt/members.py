"""The members of the adapted model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Fit, Member
from msimg_cli.models.ensemble import LoadedMember
from msimg_cli.models.model import Model
from msimg_cli.models.runtime import Graph
from msimg_cli.plugins import State
from msimg_cli.system.json_files import Json
from msimg_cli.training.auto.adaptation import adapt_member, can_adapt


@dataclass(frozen=True)
class _Unchanged:
    """The classifier of a member that cannot be adapted, as it was stored."""

    graph: Graph
    onnx_file: Path
    stored: State

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        return self.graph.run(features)

    def to_onnx(self) -> bytes:
        return self.onnx_file.read_bytes()

    def state(self) -> State:
        return self.stored


class Adapter:
    """Adapts the members that can be. The others stay as they are, with `fixed_share` of their share."""

    def __init__(self, model: Model, classes: Sequence[str], found: np.ndarray | None, fixed_share: float):
        self._model, self._classes = model, classes
        self.members: list[tuple[LoadedMember, Json, State]] = []
        for stored, loaded in zip(
            model.config["members"], model.ensemble.lacking(found).members, strict=True
        ):
            if share := loaded.share * (1 if can_adapt(stored) else fixed_share):
                state = State(stored["classifier"], model.arrays(stored["weights"]))
                self.members.append((replace(loaded, share=share), stored, state))

    def _member(self, loaded: LoadedMember, stored: Json, state: State, labelled: Dataset) -> Member:
        if can_adapt(stored):
            return adapt_member(loaded.preparation, state, labelled, self._model.classes, self._classes)
        return Member(loaded.preparation, _Unchanged(loaded.graph, self._model.file(stored["onnx"]), state))

    def fit(self, labelled: Dataset) -> Fit:
        total = sum(loaded.share for loaded, *_ in self.members)
        return Fit(
            [replace(self._member(*one, labelled), share=one[0].share / total) for one in self.members]
        )
