"""A run as a stack of patches, at places chosen from the training runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.stack import Stack
from msimg_cli.patches import places
from msimg_cli.patches.candidates import candidates_of
from msimg_cli.patches.contrast import contrast_places
from msimg_cli.patches.cutting import cut, patch_scores
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError


@dataclass(frozen=True)
class _Patches(ABC):
    accepts: ClassVar = "runs"
    centers: np.ndarray  # int64 (patches, 2): row and column, best first
    patch_size: int
    scores: np.ndarray

    @staticmethod
    @abstractmethod
    def places(training: Dataset, settings: PatchSettings) -> np.ndarray:
        """The centres to rank."""

    @classmethod
    def _ranked(cls, training: Dataset, settings: PatchSettings) -> tuple[np.ndarray, np.ndarray]:
        if settings.rank_by == "contrast":
            return contrast_places(training, settings)
        centers = cls.places(training, settings)
        if len(centers) == 0:
            return centers, np.empty(0)
        by_entropy = settings.rank_by == "entropy"
        each_run = training.each(
            patch_scores, centers, settings.patch_size, by_entropy, title="ranking places"
        )
        scores = sum(each_run, np.zeros(len(centers))) / len(training)
        best = np.argsort(-scores, kind="stable")[: settings.patches]
        return centers[best], scores[best]

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        settings = options.patches
        centers, scores = cls._ranked(training, settings)
        if len(centers) == 0:
            raise MsimgError(
                f"{training.path}: found no place for a patch; lower --min-peaks, "
                "--density-threshold or --intensity-threshold"
            )
        if len(centers) < settings.patches:
            note(f"found only {len(centers)} places for the {settings.patches} patches asked, and kept those")
        return cls(centers, settings.patch_size, scores)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        stored = state.settings
        return cls(np.array(stored["centers"], np.int64), stored["patch_size"], np.array(stored["scores"]))

    def state(self) -> State:
        return State(
            {"centers": self.centers.tolist(), "patch_size": self.patch_size, "scores": self.scores.tolist()}
        )

    def transform(self, sample: Run) -> Stack:
        return cut(sample, self.centers, self.patch_size)


class Daps(_Patches):
    """MSIMG's density-aware patch selection."""

    @staticmethod
    def places(training: Dataset, settings: PatchSettings) -> np.ndarray:
        min_peaks = settings.min_peaks or min(10, max(1, len(training) // 4))
        return places.daps(np.concatenate(candidates_of(training, settings)), settings.patch_size, min_peaks)


class Grid(_Patches):
    """MetImage's non-overlapping tiles."""

    @staticmethod
    def places(training: Dataset, settings: PatchSettings) -> np.ndarray:
        return places.grid((training.binning.n_rows, training.binning.n_bins), settings.patch_size)
