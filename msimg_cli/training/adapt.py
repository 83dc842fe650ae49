"""`msimg adapt`: a model updated from a few labelled samples, without its training data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import BadInput, Source
from msimg_cli.evaluation.learner import Fit
from msimg_cli.evaluation.members import save_members
from msimg_cli.evaluation.metrics import measure, metrics_of
from msimg_cli.evaluation.predictions import write_predictions
from msimg_cli.evaluation.result import Evaluation, Plan, Scored, main_score
from msimg_cli.evaluation.settling import Settled
from msimg_cli.evaluation.splits import Split
from msimg_cli.evaluation.subjects import write_subjects
from msimg_cli.models.calibration import fit_margin, fit_temperature, soften
from msimg_cli.models.model import CARD, METRICS, MODEL_FOLDER, NOVELTY, PREDICTIONS, TRAINED_ON, Model
from msimg_cli.plugins import State
from msimg_cli.prediction.cohort import Cohort, opened_cohort
from msimg_cli.prediction.scoring import answers_for, scored_answers
from msimg_cli.reports.card import model_card
from msimg_cli.system.arrays import write_arrays
from msimg_cli.system.console import note, some
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import output_folder
from msimg_cli.training.auto.adaptation import adapt_member, can_adapt
from msimg_cli.training.config import write_config
from msimg_cli.training.novelty_fit import adapt_novelty

_FOLDS, _LEAST_SCORED = 5, 6
_OLD_CALIBRATION_COUNTS = 30  # as so many new independent samples
_KEPT_KEYS = ("findings", "held_out", "threshold", "target", "ok_from")


def check_adaptable(model: Model) -> None:
    if model.config["format_version"] == 1:
        cause = "is of format 1, which does not keep the class statistics that adapting needs"
    elif not any(map(can_adapt, model.config["members"])):
        cause = f"is {model.config['learner']}, and only the default learner, auto, can be adapted"
    else:
        return
    raise MsimgError(f"{model.name}: {cause}; train it again with `msimg train DATASET -o MODEL`")


def _usable(cohort: Settled, model: Model) -> np.ndarray:
    """Which samples have something to teach. A mistyped label must not become a class."""
    labels, is_new = cohort.study.labels, ~np.isin(cohort.digests, model.trained_on)
    if not is_new.all():
        note(f"left out, as the model has learnt from them already: {some(np.array(cohort.ids)[~is_new])}")
    usable = is_new & ((labels != "") | (not model.classes))
    if not usable.any():
        raise MsimgError(
            "no new sample has a label; give a sheet with a `label` column, or a folder for each class"
        )
    spellings = {name.casefold(): name for name in model.classes}
    for name in sorted(set(labels[usable]) - {"", *model.classes}):
        if known := spellings.get(name.casefold()):
            raise MsimgError(
                f"the label {name!r} is the model's class {known!r}; use --relabel {name}={known}"
            )
        if np.sum(labels[usable] == name) < 2:
            raise MsimgError(
                f"one sample is too few for a new class, {name!r}; the model has {some(model.classes, 20)}. "
                "Give more, or use --relabel or --exclude"
            )
        note(f"{name!r} is a new class")
    return usable


def _folds(dataset: Dataset, old_classes: Sequence[str]) -> list[Split]:
    """Groups dealt to the folds in the order of their targets. The base install has no scikit-learn."""
    study = dataset.study
    groups = list(dict.fromkeys(study.groups[np.argsort(study.strata, kind="stable")].tolist()))
    place = {group: number % _FOLDS for number, group in enumerate(groups)}
    fold_of = np.array([place[group] for group in study.groups.tolist()])
    splits = [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)
    ]
    new_classes = set(study.labels) - {"", *old_classes}
    return splits if all(len(rest) and new_classes <= set(study.labels[rest]) for rest, _ in splits) else []


class _Adapter:
    """Adapts the members that can be. The others leave the blend."""

    def __init__(self, model: Model, classes: Sequence[str], found: np.ndarray | None) -> None:
        self._old_classes, self._classes = model.classes, classes
        pairs = zip(model.config["members"], model.ensemble.lacking(found).members, strict=True)
        self.members: list[Any] = [
            (loaded, State(stored["classifier"], model.arrays(stored["weights"])))
            for stored, loaded in pairs
            if can_adapt(stored)
        ]

    def fit(self, labelled: Dataset) -> Fit:
        total, classes = sum(loaded.share for loaded, _ in self.members), (self._old_classes, self._classes)
        return Fit(
            [
                replace(
                    adapt_member(loaded.preparation, state, labelled, *classes), share=loaded.share / total
                )
                for loaded, state in self.members
            ]
        )


def _held_out(
    model: Model, adapter: _Adapter, new: Dataset, classes: list[str], splits: list[Split]
) -> Scored:
    """Each sample's answer from the model adapted to the other folds, under the old calibration."""
    outputs, folds = np.zeros((len(new), len(classes) or 1)), np.zeros(len(new), np.int64)
    for number, (rest, held) in enumerate(splits, 1):
        outputs[held], folds[held] = adapter.fit(new.subset(rest)).probabilities(new.subset(held)), number
    if classes:
        calibrated, threshold = soften(outputs, model.config["temperature"]), model.config.get("threshold")
        return Scored(classes, new.entries, new.targets(classes), new.groups, folds, calibrated, threshold)
    bounds = outputs + np.array([-model.config["target"]["below"], model.config["target"]["above"]])
    return Scored(classes, new.entries, new.study.values, new.groups, folds, outputs, None, bounds)


def _recalibrated(config: Json, scored: Scored, metrics: Json) -> Json:
    """The keys of config.json that the held-out answers change. A few samples change them a little."""
    weight, score = metrics["n_groups"] / (metrics["n_groups"] + _OLD_CALIBRATION_COUNTS), main_score(metrics)
    if not scored.classes:
        margin, target = (
            fit_margin(scored.probabilities[:, 0] - scored.targets, scored.groups),
            config["target"],
        )
        changed = {
            "target": target
            | {side: target[side] + weight * (margin - target[side]) for side in ("below", "above")}
        }
    elif "threshold" in config:  # it was set on probabilities at the old temperature
        changed = {}
    else:
        factor = fit_temperature(scored.probabilities, scored.targets, scored.groups)
        changed = {"temperature": config["temperature"] * factor**weight}
    if metrics[score] is None or score not in metrics["intervals"]:
        return changed
    # So few samples seldom prove a model useful. It is at chance only if it was, or has clearly fallen.
    (low, high), findings = metrics["intervals"][score], config.get("findings", [])
    was_or_fell = "chance" in findings or high < config.get("held_out", {}).get(score, -np.inf)
    findings = [kind for kind in findings if kind != "chance"] + ["chance"] * (
        was_or_fell and low <= metrics["chance"]
    )
    held_out = {score: metrics[score], "chance": metrics["chance"], "batches_left_out": False}
    return changed | {"findings": findings, "held_out": held_out}


def _score_before(model: Model, cohort: Cohort, usable: np.ndarray) -> Json:
    known = usable & np.isin(cohort.dataset.study.labels, model.classes or [""])
    if not known.any():
        return {}
    scores = measure(scored_answers(*answers_for(cohort, known, model), model))
    return {key: scores[key] for key in ("accuracy", "rmse") if key in scores}


def _write(folder: Path, model: Model, cohort: Cohort, name: str) -> Json:
    usable = _usable(cohort.dataset, model)
    new, novelty = cohort.dataset.subset(np.flatnonzero(usable)), model.novelty
    if novelty and novelty.recalibration:
        new = new.mapped(novelty.recalibration.transform, "recalibration")
    classes, splits = sorted({*model.classes, *new.labels} - {""}), _folds(new, model.classes)
    adapter, learner = (
        _Adapter(model, classes, cohort.found),
        model.config["learner"].removeprefix("adapted "),
    )
    facts = {key: model.config[key] for key in ("temperature", *_KEPT_KEYS) if key in model.config}
    metrics: Json = {"learner": f"adapted {learner}", "failed": cohort.failed}
    if splits and len(set(new.groups)) >= _LEAST_SCORED:
        scored = _held_out(model, adapter, new, classes, splits)
        metrics |= metrics_of(Evaluation("cv", scored)) | {"plan": vars(Plan("cv", len(splits)))}
        metrics |= {"before": _score_before(model, cohort, usable)}
        metrics |= {} if classes else {"target": facts["target"]["column"]}
        facts |= _recalibrated(model.config, scored, metrics)
        write_predictions(folder / PREDICTIONS, scored)
    metrics["findings"] = [
        {"kind": kind, "message": "This holds for the adapted model too; see the model that it came from."}
        for kind in facts.get("findings", ())
    ]

    saved = save_members(folder, "adapted", adapter.fit(new), new)
    members = [entry | {"fit": loaded.fit} for entry, (loaded, _) in zip(saved, adapter.members, strict=True)]
    if novelty:
        state = adapt_novelty(novelty, new, splits, cohort.found).state()
        write_arrays(folder / NOVELTY, state.arrays)
        facts["novelty"] = state.settings
    write_arrays(folder / TRAINED_ON, {"digests": np.union1d(model.trained_on, new.digests)})
    write_subjects(folder, new, earlier=model.folder)
    stage = {"dataset": name, "classes": classes, "n_samples": len(new), "learner": metrics["learner"]}
    config = write_config(
        folder, new, members, [*model.config["lineage"], stage | {"from": model.identity}], **facts
    )
    write_json(folder / METRICS, metrics)
    (folder / CARD).write_text(model_card(config, metrics), encoding="utf-8")
    return metrics


def adapt_model(model: Model, sources: Sequence[Source], output: Path, force: bool) -> Json:
    """Write the adapted model to `output`, whole or not at all, and return its metrics."""
    names = [source.path.name for source in sources if not isinstance(source, BadInput)]
    with (
        output_folder(output, MODEL_FOLDER, force, ascii((model.identity, names))) as folder,
        opened_cohort(sources, model, folder) as cohort,
    ):
        return _write(folder, model, cohort, some(names, 1))
