"""What every step is, and the order in which steps run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from msimg_cli.datasets.binning import Binning
    from msimg_cli.datasets.dataset import Dataset
    from msimg_cli.datasets.study import Block
    from msimg_cli.plugins import State

# Each name is a module of this folder, with its class. The representation runs between the two tables.
BEFORE_REPRESENTATION = {
    "alignment": "Alignment",
    "feature_filter": "FeatureFilter",
    "imputation": "Imputation",
}
AFTER_REPRESENTATION = {"batch_correction": "BatchCorrection"}


class Step:
    """One stage between a binned sample and a model's input. It is fitted on training samples only."""

    uses_batches: ClassVar[bool] = False  # whether it overrides `for_batches`

    @classmethod
    def fit(cls, training: Dataset) -> Self:
        """`training` has passed through the earlier steps. Its QCs and blanks are in `with_controls()`."""
        raise NotImplementedError

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        raise NotImplementedError

    def state(self) -> State:
        raise NotImplementedError

    def for_batches(self, blocks: Callable[[], Iterable[Block]]) -> Self:
        """A copy that knows the batches it is about to transform, from all their samples, QCs and blanks.

        The blocks carry no labels. Each call of `blocks` goes through them once.
        """
        return self

    def transform(self, block: Block) -> Any:
        """The block's samples after this step. Each depends only on itself, its facts and the state."""
        raise NotImplementedError


def step_class(name: str) -> type[Step]:
    class_name = (BEFORE_REPRESENTATION | AFTER_REPRESENTATION)[name]
    return getattr(import_module(f"msimg_cli.steps.{name}"), class_name)
