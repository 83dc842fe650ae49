"""A labelled cohort on a model's axes, for `evaluate` and `adapt`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import build_dataset
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.sources import Source, StoredDataset, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import Settled, settle
from msimg_cli.models.model import Model
from msimg_cli.prediction.input_checks import check_features, checked_samples
from msimg_cli.system.errors import MsimgError

_BINNED = "binned"


@dataclass(frozen=True)
class Cohort:
    dataset: Settled
    failed: dict[str, str]  # the cause for each sample that could not be read
    found: np.ndarray | None = None  # the model's features that every table has, if any lacks some


def _with_role(sample: Sample, classes: Sequence[str]) -> Sample:
    """A label such as "blank" is a class here if it was one in training."""
    is_class = sample.label.casefold().startswith(("qc", "pool", "blank")) and sample.label in classes
    return replace(sample, columns={"role": "sample", **sample.columns}) if is_class else sample


def _read(
    sources: Sequence[Source], model: Model, folder: Path
) -> tuple[Dataset, dict[str, str], list[np.ndarray]]:
    stored = [checked_samples(source, model) for source in sources if isinstance(source, StoredDataset)]
    if len(sources) == len(stored) == 1 and stored[0].binning == model.binning:
        return stored[0], {}, []
    for source in sources:
        if isinstance(source, WideTable | StoredDataset):
            check_features(source, model)
    built = build_dataset(sources, folder, BinRequest(binning=model.binning), force=True)
    return open_dataset(folder), {one.id: cause for one, cause in built.failures}, list(built.found.values())


def on_model_axes(sources: Sequence[Source], model: Model, folder: Path) -> tuple[Dataset, dict[str, str]]:
    """The samples on the model's axes, binned into `folder` if need be, and the cause of each failure."""
    return _read(sources, model, folder)[:2]


@contextmanager
def opened_cohort(sources: Sequence[Source], model: Model, folder: Path) -> Iterator[Cohort]:
    """What is not on the model's axes already is binned inside `folder`, until the block ends."""
    dataset, failed, masks = _read(sources, model, folder / _BINNED)
    dataset = dataset.with_samples(lambda sample: _with_role(sample, model.classes))
    plan = Plan("external", target=model.config.get("target", {}).get("column"))
    try:
        settled = settle(dataset, plan)
    except MsimgError as failure:  # it names the binned copy, and the training's option
        cause = str(failure).removeprefix(f"{dataset.path}: ").replace("--target ", "the model predicts ")
        raise MsimgError(cause) from None
    yield Cohort(settled, failed, np.all(masks, axis=0) if masks else None)
    shutil.rmtree(folder / _BINNED, ignore_errors=True)
