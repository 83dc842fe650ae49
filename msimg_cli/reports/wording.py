"""The sentences and tables that the terminal and the report share."""

import math

from msimg_cli.system.json_files import Json

Table = list[list[str]]  # the header first

_PROTOCOLS = {
    "cv": "by cross-validation on",
    "holdout": "on a held-out test part of",
    "repeated": "by repeated random splits on",
    "external": "on a new cohort of",
}
SCORES = {
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
}


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def span(interval: list[float] | None) -> str:
    return f"{figure(interval[0])} to {figure(interval[1])}" if interval else "-"


def score_sentence(metrics: Json) -> str:
    return (
        f"Balanced accuracy {figure(metrics['balanced_accuracy'])} "
        f"(95 % interval {span(metrics['intervals'].get('balanced_accuracy'))}); "
        f"chance is {figure(metrics['chance'])}."
    )


def basis_sentence(metrics: Json) -> str:
    samples, groups = metrics["n_samples"], metrics["n_groups"]
    grouped = f" in {groups} groups" if groups != samples else ""
    return f"Scored {_PROTOCOLS[metrics['protocol']]} {samples} samples{grouped}."


def check_sentences(metrics: Json) -> list[str]:
    """The further scores that only some evaluations have."""
    sentences = []
    if alone := metrics.get("fold_models", {}).get("balanced_accuracy"):
        sentences.append(
            f"The {metrics['fold_models']['n']} fold models, each alone, average {figure(alone['mean'])} "
            f"(sd {figure(alone['sd'])}, interval of the mean {span(alone['interval'])})."
        )
    if permutation := metrics.get("permutation"):
        sentences.append(
            f"Against {permutation['n']} shuffles of the labels, p = {permutation['p_value']:.2g}."
        )
    if left_out := metrics.get("batches_left_out"):
        sentences.append(f"With whole batches left out, balanced accuracy is {with_interval(left_out)}.")
    return sentences


def score_table(metrics: Json) -> Table:
    return [
        ["score", "value", "95 % interval"],
        *(
            [title, figure(metrics.get(key)), span(metrics["intervals"].get(key))]
            for key, title in SCORES.items()
        ),
    ]


def class_table(metrics: Json, most: int | None = None) -> Table:
    """Of more than `most` classes, only those with the lowest sensitivity."""
    rates, classes = ("sensitivity", "specificity", "precision", "f1"), list(metrics["per_class"].items())
    title = "class"
    if most and len(classes) > most:
        classes.sort(key=lambda named: 2 if named[1]["sensitivity"] is None else named[1]["sensitivity"])
        title = f"weakest {most} of {len(classes)} classes"
    return [
        [title, "samples", "groups", *rates[:3], "F1"],
        *(
            [name, str(own["n"]), str(own["n_groups"]), *(figure(own.get(rate)) for rate in rates)]
            for name, own in classes[:most]
        ),
    ]


def with_interval(scores: Json | None) -> str:
    """The balanced accuracy."""
    if not scores:
        return "-"
    return f"{figure(scores['balanced_accuracy'])} ({span(scores['intervals'].get('balanced_accuracy'))})"


def retention_table(metrics: Json) -> Table:
    """For `cumulate`: each earlier task, scored on the trunk that it left and on the final one."""
    rows = [
        [stage["dataset"], with_interval(stage["after_stage"]), with_interval(stage["final"])]
        for stage in metrics.get("retention", [])
    ]
    return [["earlier task", "balanced accuracy after its stage", "at the end"], *rows] if rows else []


def transfer_table(metrics: Json) -> Table:
    """For `cumulate --compare`: other ways to learn the target, on the same folds."""
    rows = [[name, own["learner"], with_interval(own)] for name, own in metrics.get("comparison", {}).items()]
    return [["compared", "learner", "balanced accuracy"], *rows] if rows else []


def candidate_table(metrics: Json) -> Table:
    """What the automatic choice tried in its last fit, best first; empty for any other learner."""
    candidates = (metrics.get("details") or [{}])[-1].get("candidates", [])
    rows = [
        [tried["name"], figure(tried["score"]), f"{tried['share']:.0%}" if tried["share"] else "-"]
        for tried in sorted(candidates, key=lambda tried: (-tried["share"], -(tried["score"] or 0)))
    ]
    return [["tried", "inner score", "share of the model"], *rows] if rows else []


def marker_caution(metrics: Json) -> str:
    """Why a model's markers may mean nothing, if its findings give a reason."""
    kinds = {finding["kind"] for finding in metrics.get("findings", [])}
    if "chance" in kinds:
        return "This model has not been shown to beat guessing, so its markers may be noise."
    if "confounded" in kinds:
        return "The classes were not measured alike, so these markers may show that and not the biology."
    return ""


def verdict(metrics: Json) -> tuple[str, str]:
    """A tone ("sound", "doubt" or "grave") and one plain sentence."""
    kinds = {finding["kind"] for finding in metrics["findings"]}
    right = f"{math.floor(100 * metrics['balanced_accuracy'] + 1e-9)}%"  # 0.996 is not flawless
    if "chance" in kinds:
        return "grave", "The model has not been shown to beat guessing."
    if "confounded" in kinds:
        return "grave", f"The model gets {right} right, but the classes were not measured alike."
    if "replicates" in kinds and metrics["protocol"] != "external":
        return "grave", f"The model gets {right} right, but replicates may have inflated this."
    if kinds:
        return "doubt", f"The model gets {right} right, with the cautions below."
    return "sound", f"The model gets {right} right, averaged over the classes, which is better than chance."


def comparison_table(rows: list[Json]) -> Table:
    table = [
        [
            *("model", "learner", "protocol", "samples", "balanced accuracy", "95 % interval"),
            *("macro F1", "ROC AUC", "paired test", "findings"),
        ]
    ]
    for row in rows:
        test = "-"
        if row["against"]:
            test = f"{row['difference']:+.3f} against {row['against']}, p = {row['p_value']:.2g}"
        table.append(
            [
                *(row["model"], row["learner"] or "-", row["protocol"], str(row["n_samples"])),
                *(figure(row["balanced_accuracy"]), span(row["interval"])),
                *(figure(row["macro_f1"]), figure(row["roc_auc"]), test, ", ".join(row["findings"]) or "-"),
            ]
        )
    return table


def sweep_table(points: list[Json]) -> Table:
    """Balanced accuracy, with the methods side by side."""
    methods = list(dict.fromkeys(point["method"] for point in points))
    rows: dict[tuple[int, int], list[str]] = {}
    for point in points:
        cell = f"{figure(point['balanced_accuracy'])} ({span([point['low'], point['high']])})"
        cells = rows.setdefault((point["patch_size"], point["patches"]), [])
        cells.append(cell if point["chance"] else "failed")
    return [["patch size", "patches", *methods], *([*map(str, key), *cells] for key, cells in rows.items())]
