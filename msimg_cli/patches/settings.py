"""The settings of patch selection."""

from dataclasses import dataclass
from typing import Literal

from msimg_cli.system import limits
from msimg_cli.system.errors import UsageError

Ranking = Literal["entropy", "mean", "contrast"]


@dataclass(frozen=True)
class PatchSettings:
    """Defaults are the paper's and its authors'. docs/patches.md defines each."""

    patches: int = 64
    patch_size: int = 224
    window: int = 100
    intensity_threshold: float | None = None  # on the normalised scale; None is each run's 10th percentile
    density_threshold: float = 0
    candidates: int = 256
    min_peaks: int | None = None  # None is a quarter of the training runs, from 1 to 10
    rank_by: Ranking = "entropy"

    def __post_init__(self) -> None:
        if not (self.patch_size > 0 and max(self.patch_size, self.window) <= limits.MAX_PATCH_SIZE):
            raise UsageError(f"--patch-size and --window may be from 1 to {limits.MAX_PATCH_SIZE:,}")
        if self.patches * self.patch_size**2 > limits.MAX_TENSOR_CELLS:
            raise UsageError(f"a tensor may have {limits.MAX_TENSOR_CELLS:,} cells; ask for fewer patches")
