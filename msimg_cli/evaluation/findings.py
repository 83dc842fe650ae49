"""Reasons to doubt a score. Each finding is `{kind, message}`, with further keys by kind."""

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.findings_confounding import find_confounders
from msimg_cli.evaluation.result import Evaluation, Plan, Scored, headline, main_score
from msimg_cli.evaluation.settling import Settled, settle
from msimg_cli.evaluation.splits import groups_per_class
from msimg_cli.system.console import some
from msimg_cli.system.json_files import Json

FEW_GROUPS = 5  # four right of four still leaves a 95 % interval that reaches below a half
SIGNIFICANCE = 0.05
_LEAST_REGION = 10  # samples of one class in one group
_ONE_SECTION = (
    "All pixels are of one section, so the model was scored on spatial blocks of it, with gaps between them. "
    "This does not show how it does on another section, patient or day."
)


def find(dataset: Dataset, evaluation: Evaluation, metrics: Json) -> list[Json]:
    """What a reader of `metrics` should know before believing it, gravest first."""
    study = settle(dataset, Plan("external"))
    if evaluation.scored.classes:
        study = study.subset([index for index, label in enumerate(study.labels) if label])
    chance = _chance(metrics, evaluation.protocol != "external")
    return [
        *find_confounders(study),
        *_replicates(study),
        *([{"kind": "one-section", "message": _ONE_SECTION}] if study.is_one_section else []),
        *(_small_classes(study, metrics) if evaluation.scored.classes else []),
        *([] if chance and _tells_classes_within_groups(evaluation.headline) else chance),
    ]


def _tells_classes_within_groups(scored: Scored) -> bool:
    """A few sections give a wide interval, yet each that holds several classes can show that they differ."""
    if not scored.classes:
        return False
    members = np.unique(scored.groups, return_inverse=True)[1]
    counts, hits = np.zeros((2, members.max() + 1, len(scored.classes)))
    np.add.at(counts, (members, scored.targets), 1)
    np.add.at(hits, (members, scored.targets), scored.calls == scored.targets)
    is_region = counts >= _LEAST_REGION
    n_regions = is_region.sum(axis=1)
    found = (is_region * hits / np.maximum(counts, 1)).sum(axis=1)
    # In each such group, the balanced accuracy must lie at least halfway from chance to 1.
    is_mixed = n_regions > 1
    return is_mixed.sum() >= max(2, len(counts) / 2) and bool((found >= (n_regions + 1) / 2)[is_mixed].all())


def _replicates(dataset: Settled) -> list[Json]:
    message = (
        f"Samples such as {some(dataset.parted, 3)} seem to be replicates, and were not grouped. Replicates "
        "that count as independent make a score look better and surer than it is."
    )
    return [{"kind": "replicates", "message": message}] if dataset.parted else []


def _small_classes(dataset: Dataset, metrics: Json) -> list[Json]:
    names, targets = np.unique(dataset.labels, return_inverse=True)
    held = dict(zip(names.tolist(), groups_per_class(targets, dataset.groups).tolist(), strict=True))
    scored = {name: metrics["per_class"].get(name, {}).get("n_groups", 0) for name in held}
    never = [name for name in held if scored[name] == 0]
    few = [name for name in held if 0 < scored[name] < FEW_GROUPS]
    findings = []
    if never:
        counted = some(f"{name} ({held[name]} in all)" for name in never)
        message = (
            f"No independent sample was left to score {counted}. A class with a single group cannot be "
            "validated, and the score says nothing about it."
        )
        findings.append({"kind": "small-class", "message": message, "classes": never})
    if few:
        counted = some(f"{name} ({scored[name]})" for name in few)
        message = (
            f"Fewer than {FEW_GROUPS} independent samples or groups were scored for {counted}: too few to "
            "validate a class. Collect more, or merge classes with --relabel."
        )
        findings.append({"kind": "small-class", "message": message, "classes": few})
    return findings


def _at_chance(scores: Json, opening: str, ending: str = "", reason: str = "") -> list[Json]:
    """A finding if the interval reaches chance, or there is another `reason` for one."""
    key, chance = main_score(scores), scores["chance"]
    low = scores["intervals"].get(key, [-np.inf])[0]
    if scores[key] is None or (low > chance + 1e-9 and not reason):
        return []
    reason = reason or f"its 95 % interval reaches down to {low:.3f}"
    score = f"{'R²' if key == 'r2' else 'balanced accuracy'} of {scores[key]:.3f}"
    message = f"{opening} {score} cannot be told from chance ({chance:.3f}): {reason}.{ending}"
    return [{"kind": "chance", "message": message}]


def _chance(metrics: Json, can_shuffle: bool) -> list[Json]:
    """The leading score is judged by its interval. Shuffles, if there are enough, judge the main folds."""
    shuffles = metrics.get("permutation")
    # With under 20 shuffles no result could reach significance, so they cannot overrule the interval.
    are_enough = shuffles and 1 / (shuffles["n"] + 1) < SIGNIFICANCE
    if shuffles and are_enough and shuffles["p_value"] > SIGNIFICANCE:
        reason = f"shuffled labels do as well (p = {shuffles['p_value']:.2g}, {shuffles['n']} shuffles)"
        return _at_chance(metrics, "The", reason=reason)
    if headline(metrics).get("has_own_folds"):
        return _at_chance(headline(metrics), "With batches left out, the")
    advice = " --permutations 100 gives a p-value." if can_shuffle and not shuffles else ""
    return [] if are_enough else _at_chance(metrics, "The", advice)
