"""A model folder, opened for prediction."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.models.config_checks import SEAL, config_fault, sealed
from msimg_cli.models.ensemble import Ensemble, LoadedMember
from msimg_cli.models.sample_summaries import along_mz
from msimg_cli.plugins import State
from msimg_cli.steps.chain import Preparation, state_key
from msimg_cli.system.arrays import Arrays, copied, read_arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_json, read_versioned
from msimg_cli.system.outputs import FolderKind, recover_folder
from msimg_cli.system.paths import real_path

if TYPE_CHECKING:
    from msimg_cli.datasets.dataset import Dataset
    from msimg_cli.models.novelty import Novelty

FORMAT, FORMAT_VERSION = "msimg-model", 2
CONFIG, CARD, METRICS, PREDICTIONS, REPORT = (
    *("config.json", "README.md"),
    *("metrics.json", "predictions.csv", "report.html"),
)
MEMBERS, STAGES, NOVELTY, TRAINED_ON = "members", "stages", "novelty.safetensors", "trained-on.safetensors"
SUBJECTS = "subjects.json"
MODEL_FOLDER = FolderKind(
    "model",
    CONFIG,
    FORMAT.encode(),
    frozenset({CONFIG, CARD, METRICS, PREDICTIONS, REPORT, MEMBERS, STAGES, NOVELTY, TRAINED_ON, SUBJECTS}),
)
# The findings of a training that whoever uses the model must hear of.
FINDINGS = {
    "chance": "the model scored no better than chance",
    "confounded": "the training's classes were confounded, so the model may answer for the confounder",
}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_links(folder: Path) -> None:
    """A model from elsewhere must not make msimg read, copy or publish this machine's other files."""
    real = real_path(folder)
    # The hub's cache keeps each file in `blobs`, and links to it from `snapshots/REVISION`.
    homes = [real, real.parent.with_name("blobs")] if real.parent.name == "snapshots" else [real]
    for path in folder.rglob("*"):
        if path.is_symlink() and not any(map(real_path(path).is_relative_to, homes)):
            raise MsimgError(
                f"{path}: a link that leads out of the model's folder; put the file itself there"
            )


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
        config = read_versioned(folder / CONFIG, FORMAT, FORMAT_VERSION)
        if fault := config_fault(config):
            raise MsimgError(f"{folder / CONFIG}: {fault}; copy the model again")
        return cls(folder, config, device, name or real_path(folder).name)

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
    def ensemble(self) -> Ensemble:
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
                if self.config["format_version"] == 1 and state_key(state) != member["preparation_key"]:
                    raise ValueError("a member's settings were edited")
                preparation = preparations[member["preparation_key"]] = Preparation.restore(
                    state, self.binning
                )
            graph = Graph(self.file(member["onnx"]).read_bytes(), self.device)
            loaded.append(LoadedMember(preparation, graph, member["share"], member.get("fit", 0)))
        return Ensemble(loaded, self.config["temperature"] if self.classes else None)

    @property
    def members(self) -> Sequence[LoadedMember]:
        return self.ensemble.members

    @cached_property
    def findings(self) -> list[str]:
        """The kinds of what training found wrong with the study. Format 1 has them only in metrics.json."""
        if "findings" in self.config or not (self.folder / METRICS).is_file():
            return list(self.config.get("findings", ()))
        with suppress(MsimgError, LookupError, TypeError):  # the answers do not depend on that file
            return [finding["kind"] for finding in read_json(self.folder / METRICS)["findings"]]
        return []

    @cached_property
    def feature_weights(self) -> np.ndarray:
        """The share of each feature of a table in the answer. They count equally if no member knows it."""
        total = np.zeros(self.binning.n_bins)
        for member in self.config["members"]:
            total += member["share"] * self.arrays(member["weights"]).get("feature_shares", 0)
        return total / total.sum() if total.any() else np.full(len(total), 1 / len(total))

    def plotted(self, summary: np.ndarray) -> np.ndarray:
        """A sample's summary as a short spectrum, along `summary_mz`."""
        return along_mz(summary, self.config["kind"])

    @cached_property
    def summary_mz(self) -> np.ndarray:
        """The m/z of the points in `Prediction.summary` and in `novelty.class_summaries`."""
        mz, novelty = self.binning.mz_centers, self.novelty
        if novelty is None or novelty.columns is not None:
            return mz if novelty is None else mz[novelty.columns]
        n_points = len(self.plotted(novelty.known.centers[0]))
        return np.interp((np.arange(n_points) + 0.5) * len(mz) / n_points - 0.5, np.arange(len(mz)), mz)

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
        """Read and check now what would otherwise be read on first use."""
        try:
            _ = self.ensemble, self.novelty
        except (LookupError, TypeError, ValueError, AttributeError) as failure:
            raise MsimgError(f"{self.folder / CONFIG}: damaged ({failure!r}); copy the model again") from None
