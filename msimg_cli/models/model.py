"""A model folder, opened for prediction."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.models.calibration import soften
from msimg_cli.models.config_checks import SEAL, config_fault, sealed
from msimg_cli.models.sample_summaries import outline
from msimg_cli.plugins import State
from msimg_cli.steps.chain import Preparation
from msimg_cli.system.arrays import Arrays, copied, read_arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_json, read_versioned
from msimg_cli.system.outputs import FolderKind, recover_folder

if TYPE_CHECKING:
    from msimg_cli.datasets.dataset import Dataset
    from msimg_cli.models.novelty import Novelty
    from msimg_cli.models.runtime import Graph

FORMAT, FORMAT_VERSION = "msimg-model", 2
CONFIG, CARD, METRICS, PREDICTIONS, REPORT = (
    *("config.json", "README.md"),
    *("metrics.json", "predictions.csv", "report.html"),
)
MEMBERS, STAGES, NOVELTY, TRAINED_ON = "members", "stages", "novelty.safetensors", "trained-on.safetensors"
MODEL_FOLDER = FolderKind(
    "model",
    CONFIG,
    FORMAT.encode(),
    frozenset({CONFIG, CARD, METRICS, PREDICTIONS, REPORT, MEMBERS, STAGES, NOVELTY, TRAINED_ON}),
)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_links(folder: Path) -> None:
    """A model from elsewhere must not make msimg read, copy or publish this machine's other files."""
    real = folder.resolve()
    # The hub's cache keeps each file in `blobs`, and links to it from `snapshots/REVISION`.
    homes = [real, real.parent.with_name("blobs")] if real.parent.name == "snapshots" else [real]
    for path in folder.rglob("*"):
        if path.is_symlink() and not any(map(Path(os.path.realpath(path)).is_relative_to, homes)):
            raise MsimgError(
                f"{path}: a link that leads out of the model's folder; put the file itself there"
            )


@dataclass(frozen=True)
class LoadedMember:
    preparation: Preparation
    graph: Graph
    share: float


@dataclass(frozen=True)
class Model:
    """config.json and the files that it names. Each is checked against its hash when first read."""

    folder: Path
    config: Json
    device: str = "cpu"
    name: str = ""

    @classmethod
    def open(cls, folder: Path, device: str = "cpu", name: str = "") -> Model:
        recover_folder(folder, MODEL_FOLDER)
        if not (folder / CONFIG).is_file():
            raise MsimgError(f"{folder}: not a model folder; `msimg train` makes one")
        _refuse_links(folder)
        is_first = (
            isinstance(stored := read_json(folder / CONFIG), dict) and stored.get("format_version") == 1
        )
        config = read_versioned(folder / CONFIG, FORMAT, 1 if is_first else FORMAT_VERSION)
        if fault := config_fault(config):
            raise MsimgError(f"{folder / CONFIG}: {fault}; copy the model again")
        return cls(folder, config, device, name or folder.resolve().name)

    @cached_property
    def identity(self) -> str:
        """Such as "plasma@3fa81c07d2e4". Copies, published or not, share the part after the name."""
        deciding = {key: self.config.get(key) for key in ("classes", "temperature", "threshold", "target")}
        files = {name: digest for name, digest in self.config["files"].items() if name != METRICS}
        return f"{self.name}@{sealed(deciding | files)[SEAL][:12]}"

    def file(self, name: str) -> Path:
        """The path of one of the model's files, once its content is known to be as saved."""
        if name not in self.config["files"]:
            raise MsimgError(f"{self.folder / CONFIG}: {name} is not among the model's files")
        path = self.folder / name
        if not path.is_file() or sha256(path) != self.config["files"][name]:
            raise MsimgError(f"{path}: missing or changed since the model was saved; copy the model again")
        return path

    def arrays(self, name: str | None) -> Arrays:
        return copied(read_arrays(self.file(name))[0]) if name else {}

    @property
    def classes(self) -> list[str]:
        return list(self.config["classes"])

    @cached_property
    def binning(self) -> Binning:
        return Binning.from_json(self.config["binning"])

    @cached_property
    def members(self) -> list[LoadedMember]:
        from msimg_cli.models.runtime import Graph

        if not all(member["onnx"] for member in self.config["members"]):
            raise MsimgError(
                f"{self.folder.name}: a pretrained trunk, which has no classes of its own; "
                f"train a head on it with `msimg transfer DATASET --from {self.folder.name}`"
            )
        loaded = []
        preparations: dict[str, Preparation] = {}  # an ensemble often shares one
        for member in self.config["members"]:
            preparation = preparations.get(member["preparation_key"])
            if preparation is None:
                state = State(member["preparation"], self.arrays(member["preparation_arrays"]))
                preparation = preparations[member["preparation_key"]] = Preparation.restore(
                    state, self.binning
                )
            graph = Graph(self.file(member["onnx"]).read_bytes(), self.device)
            loaded.append(LoadedMember(preparation, graph, member["share"]))
        return loaded

    @cached_property
    def novelty(self) -> Novelty | None:
        if not self.config.get("novelty"):
            return None
        from msimg_cli.models.novelty import Novelty

        return Novelty.restore(State(self.config["novelty"], self.arrays(NOVELTY)), self.binning)

    @cached_property
    def trained_on(self) -> np.ndarray:
        """The digests of every sample that this model, or one that it came from, has learnt from."""
        return self.arrays(TRAINED_ON)["digests"]

    def prepare(self, sample: Any) -> list[Any]:
        """Each member's input for one sample."""
        distinct = {id(member.preparation): member.preparation for member in self.members}
        features = {key: preparation.transform(sample) for key, preparation in distinct.items()}
        return [features[id(member.preparation)] for member in self.members]

    def probabilities(self, prepared: Sequence[Sequence[Any]]) -> np.ndarray:
        """Calibrated (samples, classes), from what `prepare` gave for each sample."""
        blend = np.zeros((len(prepared), len(self.classes)))
        for member, features in zip(self.members, zip(*prepared, strict=True), strict=True):
            blend += member.share * member.graph.run(features)
        return soften(blend, self.config["temperature"])

    def check_patches(self, dataset: Dataset) -> None:
        """Refuse tensors that were not cut as this model cuts them."""
        if dataset.patches is None:
            return
        key = Preparation.from_json(dataset.patches["preparation"], dataset.binning).key
        keys = {member.preparation.key for member in self.members}
        if keys != {key} or dataset.binning != self.binning or self.config["kind"] != "tensors":
            raise MsimgError(
                f"{dataset.path}: holds other patches than the model was trained on; "
                "give the raw files or the dataset of runs"
            )

    def load(self) -> None:
        """Read and check now what `judge` would read on first use."""
        try:
            _ = self.members, self.novelty
        except (KeyError, TypeError, ValueError) as failure:
            raise MsimgError(f"{self.folder / CONFIG}: damaged ({failure!r}); copy the model again") from None

    def _depends_on_scale(self, sample: Any, inputs: Sequence[Any]) -> bool:
        """Min-max scaling clips a spectrum that is too strong. Most representations divide by its level."""
        if not isinstance(sample, np.ndarray):
            return False
        pairs = zip(inputs, self.prepare(sample / 1024), strict=True)
        return not all(np.allclose(*pair, rtol=1e-3, atol=1e-4) for pair in pairs)

    def judge(self, samples: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """For binned samples: their calibrated probabilities, and whether each is an outlier."""
        with np.errstate(all="ignore"):  # an overflow shows as probabilities that are not finite
            prepared = [self.prepare(sample) for sample in samples]
            if self.novelty is None:
                return self.probabilities(prepared), np.zeros(len(samples), bool)
            # Of a dataset of tensors, training saw only the patches.
            seen = [inputs[0] for inputs in prepared] if self.config["kind"] == "tensors" else samples
            outliers, strong = self.novelty.outliers([outline(one) for one in seen])
            for index in np.flatnonzero(strong & ~outliers).tolist():
                outliers[index] = self._depends_on_scale(samples[index], prepared[index])
            return self.probabilities(prepared), outliers
