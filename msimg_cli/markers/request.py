"""What `msimg explain` is asked, checked against the model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.building.extract import extract
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.datasets.study import Block
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.markers.probing import Probe, in_halves
from msimg_cli.markers.ranking import Effort, Explanation, explain_cohort, explain_sample
from msimg_cli.models.model import Model
from msimg_cli.models.screening import is_outlier
from msimg_cli.steps.chain import Preparation
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError


def explain(model: Model, cohort: Dataset, title: str, top: int, sample_name: str | None) -> Explanation:
    """`cohort` is on the model's axes, and `title` is what the user calls it."""
    effort, column = Effort.thorough(cohort, top), None if model.classes else model.config["target"]["column"]
    has_column = column and any(entry.sample.column(column) for entry in cohort.entries)
    dataset: Dataset = settle(cohort, Plan("external", target=column if has_column else None))
    one = None if sample_name is None else _sample_named(sample_name, dataset, title)
    if one and model.novelty and model.novelty.recalibration:
        one = Block.of(model.novelty.recalibration.transform(one), one.study)
    probe = Probe(model, dataset)
    if not (has_column if column else any(dataset.labels)):
        console.note(f"{title}: has no {column or 'labels'}, so the model's own answers stand in, untested")
        effort = replace(effort, tests=False)
        dataset = _answered_by(probe, model.classes, dataset.subset(balanced_draw(dataset, effort.samples)))
    if column:
        dataset = in_halves(dataset, column)
    present = set(model.classes or dataset.labels) & set(dataset.labels)
    if len(present) < 2:
        raise MsimgError(
            f"{title}: markers are differences between classes, and it holds {len(present)} of the "
            f"model's ({console.some(model.classes)}); give the dataset that the model was trained on"
        )
    if one is None:
        return explain_cohort(model, dataset, effort)
    answer = probe.answer(one)
    if column:
        called, rival = sorted(present, reverse=bool(answer[0] < np.median(dataset.study.values)))
    else:
        called, *others = (model.classes[index] for index in np.argsort(-answer, kind="stable"))
        if called not in present:
            raise MsimgError(f"{title}: holds no sample of {called}, which the model calls {sample_name}")
        rival = next(name for name in others if name in present)
    if is_outlier(model, one.samples[0]):
        console.warn(
            f"{sample_name}: is unlike the training data, so trust neither the answer nor its markers"
        )
    console.note(f"{sample_name}: why {called} ({answer.max():.3f}) and not {rival}")
    return explain_sample(model, dataset, one, called, rival, effort)


def _answered_by(probe: Probe, classes: list[str], dataset: Dataset) -> Dataset:
    answers = {name: probe.answer(dataset.block(slice(at, at + 1))) for at, name in enumerate(dataset.ids)}
    if classes:
        return dataset.with_samples(lambda one: replace(one, label=classes[answers[one.id].argmax()]))
    return dataset.with_samples(lambda one: replace(one, label="", value=float(answers[one.id][0])))


def _sample_named(name: str, dataset: Dataset, title: str) -> Block:
    """A sample of the dataset, or else a raw file."""
    whole = replace(dataset, entries=[*dataset.entries, *dataset.controls])
    if name in whole.ids:
        return whole.subset([whole.ids.index(name)]).block(slice(1))
    if not Path(name).exists():
        raise MsimgError(f"{name}: neither a file nor a sample of {title} ({console.some(dataset.ids, 3)})")
    if DATASET_FOLDER.holds(Path(name)):
        raise MsimgError(f"{name}: is a dataset; --sample takes the name of one sample, or a raw file")
    found = [
        item
        for source in resolve_inputs([name], binning=dataset.binning)
        for item in extract(source, dataset.binning)
    ]
    if len(found) != 1:
        raise MsimgError(f"{name}: holds {len(found)} samples; add it to the dataset, and name one of them")
    if found[0].error:
        raise MsimgError(found[0].error)
    sample = found[0].data
    if dataset.patches:
        sample = Preparation.from_json(dataset.patches["preparation"], dataset.binning).transform(sample)
    return Block.of([sample])
