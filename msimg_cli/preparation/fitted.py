"""A fitted representation under its name. Every command prepares samples through this one object."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from msimg_cli import plugins
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.stack import Stack
from msimg_cli.errors import MsimgError
from msimg_cli.plugins import Representation, RepresentationOptions, State
from msimg_cli.storage.json_files import json_text

if TYPE_CHECKING:
    from msimg_cli.datasets.dataset import Dataset
    from msimg_cli.preparation.alignment import Alignment

_ALIGNMENT = "alignment."


def state_key(state: State) -> str:
    """A short text that is equal for equal states."""
    import xxhash

    digest = xxhash.xxh3_64(json_text(state.settings).encode())
    for name, array in sorted(state.arrays.items()):
        digest.update(name.encode() + np.asarray(array).tobytes())
    return digest.hexdigest()


def check_accepts(name: str, dataset: Dataset) -> None:
    """Refuse a representation that is unknown, or made for another kind of dataset."""
    accepts = plugins.load("representations", name).accepts
    if accepts != dataset.kind:
        raise MsimgError(f"{dataset.path}: holds {dataset.kind}, and representation {name!r} takes {accepts}")


@dataclass(frozen=True)
class Preparation:
    name: str
    representation: Representation
    alignment: Alignment | None = None

    @classmethod
    def fit(cls, name: str, training: Dataset, options: RepresentationOptions) -> Preparation:
        """Tensors were prepared when they were built, so for them this restores that preparation."""
        if training.patches:
            return cls.from_json(training.patches["preparation"], training.binning)
        check_accepts(name, training)
        alignment = None
        if options.align and training.kind == "runs":
            from msimg_cli.preparation.alignment import Alignment

            alignment = Alignment.fit(training)
            training = training.mapped(alignment.apply, state_key(alignment.state()))
        return cls(name, plugins.load("representations", name).fit(training, options), alignment)

    def transform(self, sample: Any) -> np.ndarray | Stack:
        if isinstance(sample, Stack):
            return sample
        return self.representation.transform(self.alignment.apply(sample) if self.alignment else sample)

    def state(self) -> State:
        own = self.representation.state()
        settings, arrays = {"name": self.name, "settings": own.settings}, dict(own.arrays)
        if self.alignment:
            aligned = self.alignment.state()
            settings["alignment"] = aligned.settings
            arrays |= {_ALIGNMENT + name: array for name, array in aligned.arrays.items()}
        return State(settings, arrays)

    @cached_property
    def key(self) -> str:
        return state_key(self.state())

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Preparation:
        name, alignment = state.settings["name"], None
        own = {key: array for key, array in state.arrays.items() if not key.startswith(_ALIGNMENT)}
        if "alignment" in state.settings:
            from msimg_cli.preparation.alignment import Alignment

            arrays = {key.removeprefix(_ALIGNMENT): v for key, v in state.arrays.items() if key not in own}
            alignment = Alignment.restore(State(state.settings["alignment"], arrays), binning)
        restored = plugins.load("representations", name).restore(
            State(state.settings["settings"], own), binning
        )
        return cls(name, restored, alignment)

    def to_json(self) -> dict[str, Any]:
        """The state with its arrays as lists, for patches.json."""
        state = self.state()
        arrays = {name: {"dtype": v.dtype.name, "values": v.tolist()} for name, v in state.arrays.items()}
        return {**state.settings, "arrays": arrays}

    @classmethod
    def from_json(cls, stored: dict[str, Any], binning: Binning) -> Preparation:
        arrays = {name: np.array(v["values"], v["dtype"]) for name, v in stored["arrays"].items()}
        return cls.restore(State(stored, arrays), binning)
