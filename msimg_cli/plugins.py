"""The five kinds of plugin, and their look-up by entry point. docs/plugins.md explains how to write one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

from msimg_cli.patches.settings import PatchSettings
from msimg_cli.system.console import warn
from msimg_cli.system.errors import MsimgError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    import numpy as np

    from msimg_cli.datasets.binning import Binning
    from msimg_cli.datasets.dataset import Dataset
    from msimg_cli.datasets.stack import Stack
    from msimg_cli.readers.scans import Scans
    from msimg_cli.tables.table import Layout, Table
    from msimg_cli.training.network import Network

Group = Literal["readers", "dialects", "representations", "backbones", "baselines"]
GROUPS: tuple[Group, ...] = ("readers", "dialects", "representations", "backbones", "baselines")
DISTRIBUTION = "msimg-cli"
TRAINING_PACKAGES = {
    "torch",
    "torchvision",
    "sklearn",
    "threadpoolctl",
    "onnxscript",
    "matplotlib",
    "psutil",
}


class Reader(Protocol):
    def __call__(self, path: Path) -> Iterator[Scans]:
        """Yield a file's MS1 scans in blocks of bounded size, or raise `MsimgError` with the cause."""


class Dialect(Protocol):
    def __call__(self, table: Table) -> Layout | None:
        """What the columns of one program's table hold, or None for any other table."""


PICTURES = "daps", "grid", "image"  # the built-in representations that are not vectors


@dataclass(frozen=True)
class RepresentationOptions:
    patches: PatchSettings = field(default_factory=PatchSettings)
    align: bool = False  # runs only: align retention times to a reference before anything else
    extra: Mapping[str, Any] = field(default_factory=dict)  # settings that only one representation knows


@dataclass(frozen=True)
class State:
    """All that a fitted thing has learnt, in a form that is stored without pickle."""

    settings: dict[str, Any] = field(default_factory=dict)  # JSON
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


class Representation(Protocol):
    """Turns a sample into a model's input. It is fitted inside each fold, and restored for prediction."""

    accepts: ClassVar[Literal["runs", "spectra"]]

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self: ...

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self: ...

    def state(self) -> State: ...

    def transform(self, sample: Any) -> np.ndarray | Stack:
        """A `Run` or a spectrum to float32 of one fixed shape: a vector, or channels × height × width."""


class Backbone(Protocol):
    def __call__(self, shape: tuple[int, ...], n_classes: int, head: str) -> Network:
        """An untrained network for inputs of `shape`. `head` is "compact" or "paper"."""


class Classifier(Protocol):
    """A fitted model of any sort."""

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        """(samples, classes) for what a representation's `transform` gave."""

    def to_onnx(self) -> bytes:
        """A graph from one float32 batch of any size to one output, the probabilities."""

    def state(self) -> State:
        """A description, with at least a `name`, and the weights."""


@dataclass(frozen=True)
class Problem:
    """What a baseline learns from."""

    features: np.ndarray  # float32 (samples, features)
    targets: np.ndarray  # int64, from 0 to n_classes - 1, each of which occurs; float64 if that is 0
    groups: np.ndarray  # int64; samples that share one stay together in any inner split
    n_classes: int  # 0 where a number is to be predicted
    seed: int


class Baseline(Protocol):
    def __call__(self, problem: Problem, tune: bool) -> Classifier: ...


@cache
def _all_entry_points() -> Any:
    from importlib.metadata import entry_points

    return entry_points()


@cache
def installed(group: Group) -> dict[str, list[EntryPoint]]:
    """The entry points of a group by name, a built-in one first. Nothing is imported."""
    found: dict[str, list[EntryPoint]] = {}
    for entry in _all_entry_points().select(group=f"msimg.{group}"):
        found.setdefault(_plain(entry.name), []).append(entry)
    for entries in found.values():
        if len(entries) > 1:
            entries.sort(key=lambda entry: provider(entry) != DISTRIBUTION)
    return {entries[0].name.lower(): entries for _, entries in sorted(found.items())}


def provider(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _entry_point(group: Group, name: str) -> EntryPoint:
    noun = group.removesuffix("s")
    by_plain_name = {_plain(known): entries for known, entries in installed(group).items()}
    entries = by_plain_name.get(_plain(name))
    if entries is None:
        raise MsimgError(f"unknown {noun} {name!r}; installed: {', '.join(installed(group))}")
    if len(entries) > 1:
        clash = f"{noun} {name!r} is offered by both {' and '.join(map(provider, entries))}"
        if provider(entries[0]) != DISTRIBUTION:
            raise MsimgError(f"{clash}; uninstall one")
        warn(f"{clash}; using the built-in one")
    return entries[0]


def _plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


@cache
def canonical_name(group: Group, name: str) -> str:
    """A plugin's registered name, however it was typed, or an error that lists the names."""
    return _entry_point(group, name).name.lower()


@cache
def load(group: Group, name: str) -> Any:
    entry = _entry_point(group, name)
    try:
        return entry.load()
    except (Exception, SystemExit) as failure:
        if isinstance(failure, ModuleNotFoundError) and failure.name in (*TRAINING_PACKAGES, "openreadout"):
            raise
        raise MsimgError(
            f"{group.removesuffix('s')} {name!r} from {provider(entry)} is broken: {failure!r}"
        ) from failure
