"""The same evaluation with the targets shuffled, for a p-value."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Learner
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Plan, main_score
from msimg_cli.system.console import note
from msimg_cli.system.json_files import Json, read_json, write_json


def shuffled_targets(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Groups with one target swap it, on their own side of a split. A mixed group shuffles within itself."""
    samples, groups = [entry.sample for entry in dataset.entries], dataset.groups
    donors, order = np.arange(len(dataset)), np.argsort(groups, kind="stable")
    pure: dict[str, list[np.ndarray]] = {}
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len({(samples[index].label, samples[index].value) for index in members}) > 1:
            donors[members] = rng.permutation(members)
        else:
            pure.setdefault(samples[members[0]].split, []).append(members)
    for side in pure.values():
        for members, donor in zip(side, rng.permutation([members[0] for members in side]), strict=True):
            donors[members] = donor
    by_id = {sample.id: samples[donor] for sample, donor in zip(samples, donors, strict=True)}
    return dataset.with_samples(
        lambda one: replace(one, label=by_id[one.id].label, value=by_id[one.id].value)
    )


def permutation_test(
    dataset: Dataset, learner: Learner, plan: Plan, folder: Path, unscored: np.ndarray, metrics: Json
) -> Json:
    """The p-value is the share of labellings, the true one included, that score at least as well.

    `dataset` is settled. `folder` keeps what is done for a rerun.
    """
    key, scores = main_score(metrics), []
    folder.mkdir(exist_ok=True)
    for number in range(1, plan.permutations + 1):
        if not (done := folder / f"{number}.json").exists():
            note(f"shuffle {number}/{plan.permutations}")
            shuffled = shuffled_targets(dataset, np.random.default_rng([plan.seed, number]))
            scored = evaluate(shuffled, learner, plan, folder / str(number), False, unscored).scored
            write_json(done, measure(scored)[key])
        scores.append(read_json(done))
    as_good = sum(score >= metrics[key] - 1e-12 for score in scores)
    return {"n": len(scores), "p_value": (as_good + 1) / (len(scores) + 1), "scores": scores}
