"""What `msimg explain` is asked, checked against the model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.datasets.building.extract import extract
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.markers.ranking import Effort, Explanation, explain_cohort, explain_sample
from msimg_cli.models.model import Model
from msimg_cli.steps.chain import Preparation
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError


def explain(model: Model, dataset: Dataset, title: str, top: int, sample_name: str | None) -> Explanation:
    """`dataset` is on the model's axes, and `title` is what the user calls it."""
    effort = Effort.thorough(dataset, top)
    sample = None if sample_name is None else _sample_named(sample_name, dataset, title)
    if not any(dataset.labels):
        console.note(f"{title}: has no labels, so the model's own answers stand in for them")
        dataset = _labelled_by(model, dataset.subset(balanced_draw(dataset, effort.samples)))
    present = set(model.classes) & set(dataset.labels)
    if len(present) < 2:
        raise MsimgError(
            f"{title}: markers are differences between classes, and it holds {len(present)} of the "
            f"model's ({console.some(model.classes)}); give the dataset that the model was trained on"
        )
    if sample is None:
        return explain_cohort(model, dataset, effort)
    probability = dict(zip(model.classes, _probabilities(model, sample), strict=True))
    called, *others = sorted(model.classes, key=lambda name: -probability[name])
    if called not in present:
        raise MsimgError(f"{title}: holds no sample of {called}, which the model calls {sample_name}")
    rival = next(name for name in others if name in present)
    if model.judge([sample])[1][0]:
        console.warn(
            f"{sample_name}: is unlike the training data, so trust neither the answer nor its markers"
        )
    console.note(f"{sample_name}: why {called} ({probability[called]:.3f}) and not {rival}")
    return explain_sample(model, dataset, sample, called, rival, effort)


def _probabilities(model: Model, sample: Any) -> np.ndarray:
    return model.probabilities([model.prepare(sample)])[0]


def _labelled_by(model: Model, dataset: Dataset) -> Dataset:
    called = {
        name: model.classes[int(_probabilities(model, dataset.load(index)).argmax())]
        for index, name in enumerate(dataset.ids)
    }
    return dataset.with_samples(lambda sample: replace(sample, label=called[sample.id]))


def _sample_named(name: str, dataset: Dataset, title: str) -> Any:
    """A sample of the dataset, or else a raw file."""
    if name in dataset.ids:
        return dataset.load(dataset.ids.index(name))
    if not Path(name).exists():
        raise MsimgError(f"{name}: neither a file nor a sample of {title} ({console.some(dataset.ids, 3)})")
    if DATASET_FOLDER.holds(Path(name)):
        raise MsimgError(f"{name}: is a dataset; --sample takes the name of one sample, or a raw file")
    found = [item for source in resolve_inputs([name]) for item in extract(source, dataset.binning)]
    if len(found) != 1:
        raise MsimgError(f"{name}: holds {len(found)} samples; add it to the dataset, and name one of them")
    if found[0].error:
        raise MsimgError(found[0].error)
    if dataset.patches:
        return Preparation.from_json(dataset.patches["preparation"], dataset.binning).transform(found[0].data)
    return found[0].data
