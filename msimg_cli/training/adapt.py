"""`msimg adapt`: a model updated from a few labelled samples, without its training data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import BadInput, Source
from msimg_cli.evaluation.learner import Fit, Member
from msimg_cli.evaluation.members import save_members
from msimg_cli.evaluation.metrics import measure, metrics_of
from msimg_cli.evaluation.predictions import write_predictions
from msimg_cli.evaluation.result import Evaluation, Plan, Scored, main_score
from msimg_cli.evaluation.settling import Settled
from msimg_cli.evaluation.splits import Split
from msimg_cli.evaluation.subjects import write_subjects
from msimg_cli.models.calibration import fit_margin, fit_temperature, ok_threshold, soften
from msimg_cli.models.ensemble import LoadedMember
from msimg_cli.models.model import CARD, METRICS, MODEL_FOLDER, NOVELTY, PREDICTIONS, TRAINED_ON, Model
from msimg_cli.models.runtime import Graph
from msimg_cli.plugins import State
from msimg_cli.prediction.cohort import Cohort, opened_cohort
from msimg_cli.prediction.scoring import answers_for, scored_answers, seen_in_training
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
_ALIKE_FROM = 0.7  # of the trust in the old calibration
_KEPT_KEYS = ("temperature", "findings", "held_out", "threshold", "target", "ok_from")
_FINDINGS = {"chance": "The model is not known to do better than chance here, so it never answers `ok`."}
_INHERITED = "The first training had the finding `{}`; see the card of the model that this came from."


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


@dataclass(frozen=True)
class _Unchanged:
    """The classifier of a member that cannot be adapted, as it was stored."""

    graph: Graph
    onnx_file: Path
    stored: State

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        return self.graph.run(features)

    def to_onnx(self) -> bytes:
        return self.onnx_file.read_bytes()

    def state(self) -> State:
        return self.stored


class _Adapter:
    """Adapts the members that can be. The others stay as they are, with `fixed_share` of their share."""

    def __init__(self, model: Model, classes: Sequence[str], found: np.ndarray | None, fixed_share: float):
        self._model, self._classes = model, classes
        self.members: list[tuple[LoadedMember, Json, State]] = []
        for stored, loaded in zip(
            model.config["members"], model.ensemble.lacking(found).members, strict=True
        ):
            if share := loaded.share * (1 if can_adapt(stored) else fixed_share):
                state = State(stored["classifier"], model.arrays(stored["weights"]))
                self.members.append((replace(loaded, share=share), stored, state))

    def _member(self, loaded: LoadedMember, stored: Json, state: State, labelled: Dataset) -> Member:
        if can_adapt(stored):
            return adapt_member(loaded.preparation, state, labelled, self._model.classes, self._classes)
        return Member(loaded.preparation, _Unchanged(loaded.graph, self._model.file(stored["onnx"]), state))

    def fit(self, labelled: Dataset) -> Fit:
        total = sum(loaded.share for loaded, *_ in self.members)
        return Fit(
            [replace(self._member(*one, labelled), share=one[0].share / total) for one in self.members]
        )


def _held_out(
    model: Model, adapter: _Adapter, new: Dataset, classes: list[str], splits: list[Split]
) -> Scored:
    """Each held-out sample's answer from the model adapted to the other folds, under the old calibration."""
    outputs, folds = np.zeros((len(new), len(classes) or 1)), np.zeros(len(new), np.int64)
    for number, (rest, held) in enumerate(splits, 1):
        outputs[held], folds[held] = adapter.fit(new.subset(rest)).probabilities(new.subset(held)), number
    new, outputs, folds = new.subset(np.flatnonzero(folds)), outputs[folds > 0], folds[folds > 0]
    if classes:
        calibrated, threshold = soften(outputs, model.config["temperature"]), model.config.get("threshold")
        return Scored(classes, new.entries, new.targets(classes), new.groups, folds, calibrated, threshold)
    bounds = outputs + np.array([-model.config["target"]["below"], model.config["target"]["above"]])
    return Scored(classes, new.entries, new.study.values, new.groups, folds, outputs, None, bounds)


def _recalibrated(config: Json, scored: Scored | None, metrics: Json, trust: float) -> Json:
    """The keys of config.json that say how sure the answers are. A few samples change them a little.

    `trust`, from 0 to 1, is how far the old calibration holds for the new samples.
    """
    n_groups = metrics.get("n_groups", 0)
    weight, changed = n_groups / (n_groups + trust * _OLD_CALIBRATION_COUNTS), {}
    if scored and not scored.classes:
        margin = fit_margin(scored.probabilities[:, 0] - scored.targets, scored.groups)
        sides = {side: config["target"][side] for side in ("below", "above")}
        changed["target"] = config["target"] | {
            key: old + weight * (margin - old) for key, old in sides.items()
        }
    elif scored and "threshold" not in config:  # which was set on probabilities at the old temperature
        factor = fit_temperature(scored.probabilities, scored.targets, scored.groups)
        # Luck with a few samples must not raise the confidence, nor may what raised it for the old batch.
        old = config["temperature"]
        changed["temperature"] = max(old, old**trust) * max(1, factor) ** weight
    if (old_score := config.get("held_out", {}).get("balanced_accuracy")) is not None:
        expected = trust * old_score + (1 - trust) * config["held_out"]["chance"]
        seen = metrics.get("balanced_accuracy", expected)
        seen = metrics["accuracy"] if seen is None else seen  # the samples are of one class
        changed["ok_from"] = ok_threshold(expected + weight * (seen - expected))
    return changed


def _rescored(config: Json, metrics: Json) -> Json:
    """So few samples seldom prove a model useful. It is at chance only if it was, or has clearly fallen."""
    score, findings = main_score(metrics), config.get("findings", [])
    if metrics.get(score) is None or score not in metrics["intervals"]:
        return {}
    low, high = metrics["intervals"][score]
    was_or_fell = "chance" in findings or high < config.get("held_out", {}).get(score, -np.inf)
    findings = [kind for kind in findings if kind != "chance"]
    return {
        "findings": [*findings, "chance"] if was_or_fell and low <= metrics["chance"] else findings,
        "held_out": {score: metrics[score], "chance": metrics["chance"], "batches_left_out": False},
    }


def _before(model: Model, cohort: Cohort, usable: np.ndarray, is_fresh: np.ndarray) -> tuple[Json, float]:
    """How the old model scores on the samples of its classes, and how far its calibration holds for them."""
    known = usable & np.isin(cohort.dataset.study.labels, model.classes or [""])
    if not known.any():
        return {}, 1.0
    dataset, answers = answers_for(cohort, known, model)
    fresh = np.flatnonzero(np.isin(dataset.ids, np.array(cohort.dataset.ids)[is_fresh])).tolist()
    scores = (
        measure(scored_answers(dataset.subset(fresh), [answers[at] for at in fresh], model)) if fresh else {}
    )
    remoteness = float(np.median([one.evidence.remoteness for one in answers if one.evidence]))
    return {key: scores[key] for key in ("accuracy", "rmse") if key in scores}, max(1, remoteness) ** -2


def _save(folder: Path, model: Model, new: Settled, adapter: _Adapter, stage: Json, facts: Json) -> Json:
    """Write the members and what they have learnt from, and return config.json."""
    saved = save_members(folder, "adapted", adapter.fit(new), new)
    members = [
        entry | {"fit": loaded.fit} for entry, (loaded, *_) in zip(saved, adapter.members, strict=True)
    ]
    write_arrays(folder / TRAINED_ON, {"digests": np.union1d(model.trained_on, new.digests)})
    write_subjects(folder, new, earlier=model.folder)
    lineage = [*model.config["lineage"], stage | {"from": model.identity}]
    return write_config(folder, new, members, lineage, **facts)


def _write(folder: Path, model: Model, cohort: Cohort, name: str, new_subjects: bool) -> Json:
    usable, config, novelty = _usable(cohort.dataset, model), model.config, model.novelty
    # A subject that is measured again shows the new batch as well as any, but would flatter the score.
    is_fresh = ~np.any(list(seen_in_training(cohort.dataset, model, new_subjects).values()), axis=0)
    if again := np.array(cohort.dataset.ids)[usable & ~is_fresh].tolist():
        note(
            f"learnt from but not scored, as training had their subjects (see --new-subjects): {some(again)}"
        )
    before, trust = _before(model, cohort, usable, is_fresh)
    usable &= ~np.isin(cohort.dataset.ids, list(cohort.failed))
    new, is_fresh = cohort.dataset.subset(np.flatnonzero(usable)), is_fresh[usable]
    if novelty and novelty.recalibration:
        new = new.mapped(novelty.recalibration.transform, "recalibration")
    classes, splits = sorted({*model.classes, *new.labels} - {""}), _folds(new, model.classes)
    # Members that cannot learn keep a say only while the new samples are like those that they know.
    n_old, is_alike = config["lineage"][0]["n_samples"], classes == model.classes and trust > _ALIKE_FROM
    adapter = _Adapter(model, classes, cohort.found, is_alike * n_old / (n_old + len(new)))

    learner = "adapted " + config["learner"].removeprefix("adapted ")
    metrics: Json = {"learner": learner, "failed": cohort.failed}
    scored = None
    if splits and len(set(new.groups[is_fresh])) >= _LEAST_SCORED:
        fresh = [(rest, held[is_fresh[held]]) for rest, held in splits if is_fresh[held].any()]
        scored = _held_out(model, adapter, new, classes, fresh)
        metrics |= metrics_of(Evaluation("cv", scored))
        metrics |= {"plan": vars(Plan("cv", len(splits))), "before": before}
        metrics |= {} if classes else {"target": config["target"]["column"]}
        write_predictions(folder / PREDICTIONS, scored)
    facts = {key: config[key] for key in _KEPT_KEYS if key in config}
    facts |= _recalibrated(config, scored, metrics, trust) | _rescored(config, metrics)
    metrics["findings"] = [
        {"kind": kind, "message": _FINDINGS.get(kind, _INHERITED.format(kind))}
        for kind in facts.get("findings", ())
    ]
    if novelty:
        state = adapt_novelty(novelty, new, splits, cohort.found).state()
        write_arrays(folder / NOVELTY, state.arrays)
        facts["novelty"] = state.settings
    stage = {"dataset": name, "classes": classes, "n_samples": len(new), "learner": learner}
    card = model_card(_save(folder, model, new, adapter, stage, facts), metrics)
    write_json(folder / METRICS, metrics)
    (folder / CARD).write_text(card, encoding="utf-8")
    return metrics


def adapt_model(
    model: Model, sources: Sequence[Source], output: Path, force: bool, new_subjects: bool = False
) -> Json:
    """Write the adapted model to `output`, whole or not at all, and return its metrics."""
    names = [source.path.name for source in sources if not isinstance(source, BadInput)]
    with (
        output_folder(output, MODEL_FOLDER, force, ascii((model.identity, names))) as folder,
        opened_cohort(sources, model, folder) as cohort,
    ):
        return _write(folder, model, cohort, some(names, 1), new_subjects)
