"""From a model and labelled samples to the folder of the adapted model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from msimg_cli.datasets.inputs.sources import BadInput, Source
from msimg_cli.evaluation.members import save_members
from msimg_cli.evaluation.metrics import metrics_of
from msimg_cli.evaluation.predictions import write_predictions
from msimg_cli.evaluation.result import Evaluation, Plan
from msimg_cli.evaluation.settling import Settled
from msimg_cli.evaluation.subjects import write_subjects
from msimg_cli.models.model import CARD, METRICS, MODEL_FOLDER, NOVELTY, PREDICTIONS, TRAINED_ON, Model
from msimg_cli.prediction.cohort import Cohort, opened_cohort
from msimg_cli.prediction.scoring import seen_in_training
from msimg_cli.reports.card import model_card
from msimg_cli.system.arrays import write_arrays
from msimg_cli.system.console import note, some
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import output_folder
from msimg_cli.training.adapt.members import Adapter
from msimg_cli.training.adapt.scores import (
    confidence_keys,
    deal_folds,
    held_out_answers,
    score_before,
    score_keys,
)
from msimg_cli.training.auto.adaptation import can_adapt
from msimg_cli.training.config import write_config
from msimg_cli.training.novelty_fit import adapt_novelty

_LEAST_SCORED = 6  # subjects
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


def _save(folder: Path, model: Model, new: Settled, adapter: Adapter, stage: Json, facts: Json) -> Json:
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
    before, trust = score_before(model, cohort, usable, is_fresh)
    usable &= ~np.isin(cohort.dataset.ids, list(cohort.failed))
    new, is_fresh = cohort.dataset.subset(np.flatnonzero(usable)), is_fresh[usable]
    if novelty and novelty.recalibration:
        new = new.mapped(novelty.recalibration.transform, "recalibration")
    classes, splits = sorted({*model.classes, *new.labels} - {""}), deal_folds(new, model.classes)
    # Members that cannot learn keep a say only while the new samples are like those that they know.
    n_old, is_alike = config["lineage"][0]["n_samples"], classes == model.classes and trust > _ALIKE_FROM
    adapter = Adapter(model, classes, cohort.found, is_alike * n_old / (n_old + len(new)))

    learner = "adapted " + config["learner"].removeprefix("adapted ")
    metrics: Json = {"learner": learner, "failed": cohort.failed}
    scored = None
    if splits and len(set(new.groups[is_fresh])) >= _LEAST_SCORED:
        fresh = [(rest, held[is_fresh[held]]) for rest, held in splits if is_fresh[held].any()]
        scored = held_out_answers(model, adapter, new, classes, fresh)
        metrics |= metrics_of(Evaluation("cv", scored))
        metrics |= {"plan": vars(Plan("cv", len(splits))), "before": before}
        metrics |= {} if classes else {"target": config["target"]["column"]}
        write_predictions(folder / PREDICTIONS, scored)
    facts = {key: config[key] for key in _KEPT_KEYS if key in config}
    facts |= confidence_keys(config, scored, metrics, trust) | score_keys(config, metrics)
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
