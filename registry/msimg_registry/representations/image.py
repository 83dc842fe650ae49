"""deepPseudoMSI's representation: the whole run as one picture."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.steps.runs.pooling import log_pooled


@dataclass(frozen=True)
class Image:
    """1 × size × size, on a log scale from 0 to 1. The size is `--patch-size`. Nothing is fitted."""

    accepts: ClassVar = "runs"
    size: int
    n_rows: int

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        return cls(options.patches.patch_size, training.binning.n_rows)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(state.settings["size"], binning.n_rows)

    def state(self) -> State:
        return State({"size": self.size})

    def transform(self, sample: Run) -> np.ndarray:
        steps = max(1, self.n_rows / self.size), max(1, sample.n_bins / self.size)
        pooled = log_pooled(sample, *steps, self.n_rows)
        # An axis shorter than the picture is stretched, which leaves no empty lines.
        rows, columns = (np.arange(self.size) * length // self.size for length in pooled.shape)
        return (pooled[np.ix_(rows, columns)] / (pooled.max() or np.float32(1)))[None]
