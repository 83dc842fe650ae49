"""The chain of steps. Training, `predict` and `explain` all prepare samples through this one object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from msimg_cli import plugins
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.stack import Stack
from msimg_cli.datasets.study import Block, Study
from msimg_cli.plugins import Representation, RepresentationOptions, State
from msimg_cli.steps.step import AFTER_REPRESENTATION, BEFORE_REPRESENTATION, Step, step_class
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import json_text

if TYPE_CHECKING:
    from msimg_cli.datasets.dataset import Dataset

REPRESENTATION, REPRESENTED = "representation", "represented"  # a stage, and the place just after it
_CACHED_CELLS = 1 << 16  # arithmetic is quickest on arrays that fit the processor's cache
_ONE_UNKNOWN = Study.unknown(1)


def state_key(state: State) -> str:
    """A short text that is equal for equal states."""
    import xxhash

    digest = xxhash.xxh3_64(json_text(state.settings).encode())
    for name, array in sorted(state.arrays.items()):
        digest.update(name.encode() + np.asarray(array).tobytes())
    return digest.hexdigest()


def _stages(start: str = "", until: str = "") -> list[str]:
    names = [*BEFORE_REPRESENTATION, REPRESENTATION, REPRESENTED, *AFTER_REPRESENTATION]
    return names[names.index(start) if start else 0 : names.index(until) if until else None]


def _through(dataset: Dataset, step: Step) -> Dataset:
    return dataset.mapped(step.transform, state_key(step.state()))


def check_accepts(name: str, dataset: Dataset) -> None:
    """Refuse a representation that is unknown, or made for another kind of dataset."""
    accepts = plugins.load("representations", name).accepts
    if accepts != dataset.kind:
        raise MsimgError(f"{dataset.path}: holds {dataset.kind}, and representation {name!r} takes {accepts}")


@dataclass(frozen=True)
class Preparation:
    """A chain of fitted steps around one representation, which gives the chain its name."""

    name: str
    representation: Representation
    steps: Mapping[str, Step] = field(default_factory=dict)
    knows_batches: bool = False  # whether `for_batches` gave it

    @classmethod
    def fit(cls, name: str, training: Dataset, options: RepresentationOptions) -> Preparation:
        """Tensors were prepared when they were built, so for them this restores that preparation."""
        if training.patches:
            return cls.from_json(training.patches["preparation"], training.binning)
        check_accepts(name, training)
        wanted = {
            "alignment": options.align and training.kind == "runs",
            "imputation": training.binning.may_lack_values,
        }
        steps = {}
        for step_name in filter(wanted.get, BEFORE_REPRESENTATION):
            step = steps[step_name] = step_class(step_name).fit(training)
            training = _through(training, step)
        return cls(name, plugins.load("representations", name).fit(training, options), steps)

    def with_step(self, name: str, step: Step) -> Preparation:
        """The chain with one more fitted step, in the place that its name gives it."""
        return replace(self, steps={**self.steps, name: step}, knows_batches=False)

    @property
    def alignment(self) -> Step | None:
        return self.steps.get("alignment")

    @property
    def uses_batches(self) -> bool:
        return any(step.uses_batches for step in self.steps.values())

    def for_batches(self, blocks: Callable[[], Iterable[Block]], start: str = "") -> Preparation:
        """The chain that is to transform the samples of `blocks`: whole batches, with QCs and blanks.

        With `start`, the blocks have already passed through the stages before the one of that name.
        """
        chain = self
        for name in _stages(start):
            if name in self.steps and self.steps[name].uses_batches:
                unlabelled = partial(chain._unlabelled_inputs, blocks, start, name)
                chain = chain.with_step(name, self.steps[name].for_batches(unlabelled))
        return replace(chain, knows_batches=True)

    def for_dataset(self, dataset: Dataset) -> Preparation:
        if self.knows_batches or not self.uses_batches:
            return self
        whole = dataset.with_controls()
        if self.takes_datasets(whole):
            return self.for_batches(partial(self.represented, whole), REPRESENTED)
        return self.for_batches(whole.blocks)

    def takes_datasets(self, dataset: Dataset) -> bool:
        """Whether the representation is quicker given a whole dataset, as it remembers work on each run."""
        return dataset.kind == "runs" and hasattr(self.representation, "transform_dataset")

    def represented(self, dataset: Dataset) -> Iterator[Block]:
        """Each sample after the representation, if it `takes_datasets`."""
        for name in BEFORE_REPRESENTATION:
            if step := self.steps.get(name):
                dataset = _through(dataset, step)
        for index, vector in enumerate(cast(Any, self.representation).transform_dataset(dataset)):
            yield Block.of([vector], dataset.study[index : index + 1])

    def _unlabelled_inputs(
        self, blocks: Callable[[], Iterable[Block]], start: str, until: str
    ) -> Iterator[Block]:
        for block in blocks():
            study = block.study.without_targets()
            yield Block.of(self.transform_block(Block(block.samples, study), until, start), study)

    def transform_block(self, block: Block, until: str = "", start: str = "") -> Any:
        """The model's input for each sample. With `start` or `until`, only the stages between them run."""
        if isinstance(block.samples[0], Stack):
            return block.samples
        for name in _stages(start, until):
            if name == REPRESENTATION:
                block = Block.of(self._represent(block.samples), block.study)
            elif name in self.steps:
                block = Block.of(self.steps[name].transform(block), block.study)
        return block.samples

    def _represent(self, samples: Any) -> Any:
        if many := getattr(self.representation, "transform_many", None):
            size = max(1, _CACHED_CELLS // samples.shape[1])
            return np.concatenate([many(samples[at : at + size]) for at in range(0, len(samples), size)])
        return list(map(self.representation.transform, samples))

    def transform(self, sample: Any) -> np.ndarray | Stack:
        """The model's input for one sample of which nothing else is known."""
        return self.transform_block(Block.of([sample], _ONE_UNKNOWN))[0]

    def state(self) -> State:
        own = self.representation.state()
        settings, arrays = {"name": self.name, "settings": own.settings}, dict(own.arrays)
        for name, step in self.steps.items():
            state = step.state()
            settings[name] = state.settings
            arrays |= {f"{name}.{key}": array for key, array in state.arrays.items()}
        return State(settings, arrays)

    @cached_property
    def key(self) -> str:
        return state_key(self.state())

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Preparation:
        own, steps = dict(state.arrays), {}
        for name in [*BEFORE_REPRESENTATION, *AFTER_REPRESENTATION]:
            if name in state.settings:
                keys = [key for key in own if key.startswith(f"{name}.")]
                arrays = {key.removeprefix(f"{name}."): own.pop(key) for key in keys}
                steps[name] = step_class(name).restore(State(state.settings[name], arrays), binning)
        representation = plugins.load("representations", state.settings["name"])
        restored = representation.restore(State(state.settings["settings"], own), binning)
        return cls(state.settings["name"], restored, steps)

    def to_json(self) -> dict[str, Any]:
        """The state with its arrays as lists, for patches.json."""
        state = self.state()
        arrays = {name: {"dtype": v.dtype.name, "values": v.tolist()} for name, v in state.arrays.items()}
        return {**state.settings, "arrays": arrays}

    @classmethod
    def from_json(cls, stored: dict[str, Any], binning: Binning) -> Preparation:
        arrays = {name: np.array(v["values"], v["dtype"]) for name, v in stored["arrays"].items()}
        return cls.restore(State(stored, arrays), binning)
