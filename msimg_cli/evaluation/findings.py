"""Reasons to doubt a score. Each finding is `{kind, message}`, with further keys by kind."""

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.findings_confounding import find_confounders
from msimg_cli.evaluation.findings_replicates import find_replicates, subject_column
from msimg_cli.evaluation.folds import regrouped
from msimg_cli.evaluation.result import Evaluation, Plan
from msimg_cli.evaluation.splits import groups_per_class
from msimg_cli.system.console import some
from msimg_cli.system.json_files import Json

FEW_GROUPS = 5  # four right of four still leaves a 95 % interval that reaches below a half
SIGNIFICANCE = 0.05


def find(dataset: Dataset, evaluation: Evaluation, metrics: Json) -> list[Json]:
    """What a reader of `metrics` should know before believing it, gravest first."""
    labelled = dataset.subset([index for index, label in enumerate(dataset.labels) if label])
    by_subject = regrouped(labelled, Plan(group_by=subject_column(labelled)))
    return [
        *find_confounders(by_subject),
        *find_replicates(labelled, Plan(**metrics.get("plan", {}))),
        *_small_classes(labelled, metrics),
        *_chance(metrics, can_shuffle=evaluation.protocol != "external"),
    ]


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


def _chance(metrics: Json, can_shuffle: bool) -> list[Json]:
    chance, permutation = metrics["chance"], metrics.get("permutation")
    low = metrics["intervals"]["balanced_accuracy"][0]
    advice = " --permutations 100 gives a p-value." if can_shuffle and not permutation else ""
    # With under 20 shuffles no result could reach significance, so they cannot overrule the interval.
    if permutation and 1 / (permutation["n"] + 1) < SIGNIFICANCE:
        if permutation["p_value"] <= SIGNIFICANCE:
            return []
        reason = f"shuffled labels do as well (p = {permutation['p_value']:.2g}, {permutation['n']} shuffles)"
    elif low <= chance + 1e-9:
        reason = f"its 95 % interval reaches down to {low:.3f}"
    else:
        return []
    message = (
        f"The balanced accuracy of {metrics['balanced_accuracy']:.3f} cannot be told from chance "
        f"({chance:.3f}): {reason}.{advice}"
    )
    return [{"kind": "chance", "message": message}]
