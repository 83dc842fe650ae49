"""What `msimg explain` is asked, checked against the model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli import console
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.errors import MsimgError
from msimg_cli.explanation.markers import Effort, Explanation, explain_cohort, explain_sample
from msimg_cli.inference.model import Model
from msimg_cli.preparation import Preparation


def explain(model: Model, dataset: Dataset, top: int, sample_name: str | None = None) -> Explanation:
    _check_axes(model, dataset)
    if not any(dataset.labels):
        console.note(f"{dataset.path.name}: has no labels, so the model's own answers stand in for them")
        dataset = _labelled_by(model, dataset)
    present = [name for name in model.classes if name in set(dataset.labels)]
    if len(present) < 2:
        raise MsimgError(
            f"{dataset.path}: markers are differences between classes, and it holds {len(present)} of the "
            f"model's ({console.some(model.classes)}); give the dataset that the model was trained on"
        )
    effort = Effort.thorough(dataset, top)
    if sample_name is None:
        return explain_cohort(model, dataset, effort)
    sample = _sample_named(sample_name, dataset)
    probability = dict(zip(model.classes, model.probabilities([model.prepare(sample)])[0], strict=True))
    called, *others = sorted(model.classes, key=lambda name: -probability[name])
    if called not in present:
        raise MsimgError(f"{dataset.path}: holds no sample of {called}, which the model calls {sample_name}")
    rival = next(name for name in others if name in present)
    console.note(f"{sample_name}: why {called} ({probability[called]:.3f}) and not {rival}")
    return explain_sample(model, dataset, sample, called, rival, effort)


def _check_axes(model: Model, dataset: Dataset) -> None:
    if replace(dataset.binning, reader=None) != replace(model.binning, reader=None):
        raise MsimgError(
            f"{dataset.path}: is not binned on the model's axes; give the dataset that the model was "
            "trained on, to which `msimg bin` can add other files"
        )
    model.check_patches(dataset)


def _labelled_by(model: Model, dataset: Dataset) -> Dataset:
    called = {
        name: model.classes[int(np.argmax(model.probabilities([model.prepare(dataset.load(index))])))]
        for index, name in enumerate(dataset.ids)
    }
    return dataset.with_samples(lambda sample: replace(sample, label=called[sample.id]))


def _sample_named(name: str, dataset: Dataset) -> Any:
    """A sample of the dataset, or else a raw file."""
    if name in dataset.ids:
        return dataset.load(dataset.ids.index(name))
    if not Path(name).exists():
        raise MsimgError(
            f"{name}: neither a file nor a sample of {dataset.path.name} ({console.some(dataset.ids, 3)})"
        )
    from msimg_cli.datasets.extract import extract
    from msimg_cli.datasets.inputs import resolve_inputs

    found = [item for source in resolve_inputs([name]) for item in extract(source, dataset.binning)]
    if len(found) != 1:
        raise MsimgError(f"{name}: holds {len(found)} samples; add it to the dataset, and name one of them")
    if found[0].error:
        raise MsimgError(found[0].error)
    if dataset.patches:
        return Preparation.from_json(dataset.patches["preparation"], dataset.binning).transform(found[0].data)
    return found[0].data
