"""Cumulative learning: a chain of datasets, then a head on the last; and what the trunk still knows."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.evaluation.folds import TEST_FRACTION, classes_of, declared_test_part, plan_folds
from msimg_cli.evaluation.learner import Learner, Task
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Evaluation, Plan, Scored
from msimg_cli.evaluation.settling import Settled, settle
from msimg_cli.evaluation.splits import split_off
from msimg_cli.models.model import MODEL_FOLDER, STAGES
from msimg_cli.system.console import note, warn
from msimg_cli.system.json_files import Json
from msimg_cli.system.outputs import output_folder
from msimg_cli.training.job import Job, job_key, train_into
from msimg_cli.training.transfer.choice import TrunkLearner
from msimg_cli.training.transfer.stages import learnt_from, stage_trunk, train_chain
from msimg_cli.training.transfer.trunks import Trunk, read_trunk, seen_subjects, untrained_trunk

_SCRATCH = "comparison"
_PROBE_SAMPLES = 1000  # of a stage, on which the head that measures retention is solved


@dataclass(frozen=True)
class Cumulation:
    earlier: Sequence[Dataset]
    target: Settled
    learner: TrunkLearner  # of the target; its trunk is the one that the chain starts from
    plan: Plan
    compare: bool = False
    new_subjects: bool = False  # whether equal group names in two datasets are other subjects


@dataclass(frozen=True)
class _Stage:
    training: Dataset
    held: Dataset  # no stage learns from these, nor does the target


def _set_aside(dataset: Dataset, elsewhere: np.ndarray, plan: Plan) -> _Stage:
    """Keep the split column's test part, or a fifth of the groups, for retention.

    A sample that is learnt from `elsewhere` cannot serve for that, so it stays in training with its group.
    """
    targets, groups = dataset.targets(classes_of(dataset)), dataset.groups
    if dataset.patches and dataset.patches["uses_labels"]:
        elsewhere = np.union1d(elsewhere, dataset.chooser_digests)
    free = np.flatnonzero(~np.isin(groups, groups[np.isin(dataset.digests, elsewhere)]))
    held = np.intersect1d(np.flatnonzero(declared_test_part(dataset)), free)
    if len(free) and not len(held):
        held = free[split_off(targets[free], groups[free], TEST_FRACTION, plan.seed)[1]]
    training = np.setdiff1d(np.arange(len(dataset)), held)
    if len(set(targets[held])) < 2 or set(targets[training]) != set(targets):
        return _Stage(dataset, dataset.subset([]))
    return _Stage(dataset.subset(training), dataset.subset(held))


def _plan_stages(cumulation: Cumulation) -> tuple[list[_Stage], np.ndarray]:
    """The stages, and the digests that cannot score the target. What would stop a stage is refused now."""
    learner, plan, target = cumulation.learner, cumulation.plan, cumulation.target
    earlier = [
        settle(dataset, Plan("external", ignore_groups=plan.ignore_groups)) for dataset in cumulation.earlier
    ]
    stages = []
    for position, dataset in enumerate(earlier):
        others = [*earlier[:position], *earlier[position + 1 :], target]
        elsewhere = np.concatenate([learner.trunk.trained_on, *map(learnt_from, others)])
        stages.append(_set_aside(dataset, elsewhere, plan))
    for dataset in [*earlier, target]:
        learner.check(dataset)
    unscored = [learner.trunk.trained_on, *(learnt_from(stage.training) for stage in stages)]
    if not cumulation.new_subjects:
        unscored.append(seen_subjects(learner.trunk, target, earlier))
        for dataset in earlier:
            _warn_of_shared_subjects(dataset, target)
    plan_folds(target, plan, classes_of(target), np.concatenate(unscored))
    return stages, np.unique(np.concatenate(unscored))


def _warn_of_shared_subjects(earlier: Dataset, target: Dataset) -> None:
    """Without groups, equal sample names only suggest equal subjects: they may be mere row numbers."""
    names = [set(zip(dataset.ids, dataset.labels, strict=True)) for dataset in (earlier, target)]
    if len(names[0] & names[1]) > len(names[1]) / 2:
        warn(
            f"{earlier.path.name} and {target.path.name} share most of their names and labels; "
            "if they are measurements of the same subjects, the score is inflated"
        )


def _scores(scored: Scored) -> Json:
    metrics = measure(scored)
    return {name: metrics[name] for name in ("accuracy", "balanced_accuracy", "intervals", "n_samples")}


def _probe(stage: _Stage, learner: TrunkLearner, seed: int, work: Path) -> Json:
    """Score the stage's task under a new closed-form head on the learner's trunk."""
    training, held = thinned(stage.training, _PROBE_SAMPLES, seed), stage.held
    classes = classes_of(training)
    work.mkdir(parents=True, exist_ok=True)
    fit = learner.probe(held).fit(Task(training, classes, seed, f"retention of {held.path.name}", work))
    folds, targets = np.ones(len(held), np.int64), held.targets(classes)
    return _scores(Scored(classes, held.entries, targets, held.groups, folds, fit.probabilities(held)))


def _retention(stage: _Stage, left: TrunkLearner, final: Trunk, seed: int, work: Path) -> Json:
    """The stage's task on the trunk that the stage `left`, and on the final one."""
    before = after = None
    if len(stage.held):
        before = after = _probe(stage, left, seed, work)
        if final.key != left.trunk.key:
            after = _probe(stage, replace(left, trunk=final), seed, work)
    return {"dataset": stage.held.path.name, "after_stage": before, "final": after}


def _comparison(cumulation: Cumulation, first: Trunk, job: Job, evaluation: Evaluation, work: Path) -> Json:
    """Every learner leaves the same samples unscored, and so gets the same folds."""
    start = replace(cumulation.learner, trunk=first)
    frozen = start.frozen(job.dataset)
    learners: dict[str, Learner] = {
        "scratch": start.from_scratch(job.dataset),
        "untrained": replace(frozen, trunk=untrained_trunk(first.backbone, job.plan.seed)),
        "transfer": frozen,
    }
    scores = {}
    for name, learner in learners.items():
        note(f"comparing with {learner.name}")
        (work / name).mkdir(parents=True, exist_ok=True)
        scored = evaluate(
            job.dataset, learner, job.plan, work / name, ship=False, unscored=job.inherited
        ).scored
        scores[name] = {"learner": learner.name, **_scores(scored)}
    return scores | {"cumulative": {"learner": job.learner.name, **_scores(evaluation.scored)}}


def cumulate(cumulation: Cumulation, output: Path, force: bool = False, command: str = "") -> Json:
    """Write the target's model, with each stage's trunk under stages/, and return its metrics."""
    learner, plan, target = cumulation.learner, cumulation.plan, cumulation.target
    stages, unscored = _plan_stages(cumulation)
    identity = job_key(*cumulation.earlier, target, learner, plan, unscored)
    with output_folder(output, MODEL_FOLDER, force, identity) as folder:
        folders = train_chain(learner, [stage.training for stage in stages], folder / STAGES, plan.seed)
        trunks = [stage_trunk(stage) for stage in folders]
        last = (trunks or [learner.trunk])[-1]
        first = learner.trunk if learner.trunk.weights or not trunks else trunks[0]

        def extras(folder: Path, evaluation: Evaluation) -> Json:
            final, work = read_trunk(folder, "the final model"), folder / _SCRATCH
            retention = [
                _retention(stage, replace(learner, trunk=trunk), final, plan.seed, work / "retention")
                for stage, trunk in zip(stages, trunks, strict=True)
            ]
            found: Json = {"retention": retention}
            if cumulation.compare:
                found["comparison"] = _comparison(cumulation, first, job, evaluation, work)
            shutil.rmtree(work, ignore_errors=True)
            return found

        final_learner = replace(learner, trunk=last)
        job = Job(
            target, final_learner, plan, output, force, command, last.lineage, unscored, extras, last.folder
        )
        return train_into(folder, job)
