"""The sentences and tables that the terminal and the report share."""

import math

from msimg_cli.evaluation.result import headline, main_score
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
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "coverage": "share inside the 90 % interval",
}


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value == 0 or 5e-4 <= abs(value) < 100 else f"{value:.4g}"


def span(interval: list[float] | None) -> str:
    return f"{figure(interval[0])} to {figure(interval[1])}" if interval else "-"


def with_interval(scores: Json | None, key: str = "") -> str:
    """The figure of that key, or else the main score."""
    if not scores:
        return "-"
    key = key or main_score(scores)
    interval = scores.get("intervals", {}).get(key)
    return f"{figure(scores.get(key))} ({span(interval)})" if interval else figure(scores.get(key))


def _has_two_scores(metrics: Json) -> bool:
    """Whether batches were left out in an evaluation of their own."""
    return bool(headline(metrics).get("has_own_folds", "batches_left_out" in metrics))


def _only_class(metrics: Json) -> str:
    scored = [name for name, own in metrics.get("per_class", {}).items() if own["n"]]
    return scored[0] if len(scored) == 1 else ""


def score_sentence(metrics: Json) -> str:
    scores, key = headline(metrics), main_score(metrics)
    name, ending = SCORES[key], f"chance is {figure(scores['chance'])}"
    if key == "r2":
        ending = f"the RMSE of {metrics.get('target', 'the value')} is {figure(scores['rmse'])}"
    elif only := _only_class(metrics):
        scores, key, name = scores["per_class"][only], "sensitivity", f"sensitivity for {only}"
        ending = "with no sample of another class, specificity and balanced accuracy are undefined"
    opening = f"With whole batches left out, {name}" if "batches_left_out" in metrics else name
    interval = span(scores["intervals"].get(key))
    return f"{opening[0].upper()}{opening[1:]} {figure(scores[key])} (95 % interval {interval}); {ending}."


def basis_sentence(metrics: Json) -> str:
    scores = headline(metrics)
    samples, groups = scores["n_samples"], scores["n_groups"]
    grouped = f" in {groups} groups" if groups != samples else ""
    batches = (
        f" from {scores['n_batches']} batches" if scores is not metrics and "n_batches" in scores else ""
    )
    protocol = "cv" if _has_two_scores(metrics) else metrics["protocol"]
    return f"Scored {_PROTOCOLS[protocol]} {samples} samples{grouped}{batches}."


def _scope_sentence(metrics: Json) -> str:
    if _has_two_scores(metrics):
        return (
            f"Within the cohort, where the model has seen each batch, {SCORES[main_score(metrics)]} is "
            f"{with_interval(metrics)}, {_PROTOCOLS[metrics['protocol']]} {metrics['n_samples']} samples."
        )
    if metrics["protocol"] == "external" or "batches_left_out" in metrics:
        return ""
    causes = ["No batch is known", "All samples are of one batch", "The batches do not allow leaving one out"]
    return (
        f"{causes[min(2, metrics.get('n_batches', 0))]}, so the score holds for this cohort only: it may be "
        "lower on another day, plate or instrument."
    )


def _decision_sentences(decision: Json) -> list[str]:
    rule = "it is the likeliest class"
    if decision["probability"] is not None:
        rule = f"its probability is at least {decision['probability']:.3g}"
    sentences = [
        f"The model calls {decision['positive']} when {rule}. On held-out samples, sensitivity is "
        f"{with_interval(decision, 'sensitivity')} and specificity {with_interval(decision, 'specificity')}."
    ]
    if "prevalence" in decision:
        sentences.append(
            f"At a prevalence of {decision['prevalence']:g}, the positive predictive value is "
            f"{with_interval(decision, 'ppv')} and the negative {with_interval(decision, 'npv')}."
        )
    return sentences


def check_sentences(metrics: Json) -> list[str]:
    """What follows the score: where it holds, and the further figures that only some evaluations have."""
    sentences = [_scope_sentence(metrics)]
    if decision := headline(metrics).get("threshold"):
        sentences += _decision_sentences(decision)
    if alone := metrics.get("fold_models", {}).get(main_score(metrics)):
        sentences.append(
            f"The {metrics['fold_models']['n']} fold models, each alone, average {figure(alone['mean'])} "
            f"(sd {figure(alone['sd'])}, interval of the mean {span(alone['interval'])})."
        )
    if permutation := metrics.get("permutation"):
        within = " within the cohort" if _has_two_scores(metrics) else ""
        sentences.append(
            f"Against {permutation['n']} shuffles of the labels{within}, p = {permutation['p_value']:.2g}."
        )
    return list(filter(None, sentences))


def score_table(metrics: Json) -> Table:
    """The leading figures, beside those by subject and those within the cohort."""
    scores = headline(metrics)
    columns = {"batches left out" if "batches_left_out" in metrics else "value": scores}
    if "by_group" in scores and scores["by_group"]["n_samples"] < scores["n_samples"]:
        columns["by group"] = scores["by_group"]
    if _has_two_scores(metrics):
        columns["within the cohort"] = metrics
    return [
        ["score (95 % interval)", *columns],
        *(
            [title, *(with_interval(own, key) for own in columns.values())]
            for key, title in SCORES.items()
            if scores.get(key) is not None
        ),
    ]


def class_table(metrics: Json, most: int | None = None) -> Table:
    """Of more than `most` classes, only those with the lowest sensitivity. Empty for a number."""
    classes, title = list(headline(metrics).get("per_class", {}).items()), "class"
    if most and len(classes) > most:
        classes.sort(key=lambda named: 2 if named[1]["sensitivity"] is None else named[1]["sensitivity"])
        title = f"weakest {most} of {len(classes)} classes"
    rows = [
        [
            *(name, str(own["n"]), str(own["n_groups"])),
            *(with_interval(own, "sensitivity"), with_interval(own, "specificity")),
            *(figure(own.get("precision")), figure(own.get("f1"))),
        ]
        for name, own in classes[:most]
    ]
    return (
        [[title, "samples", "groups", "sensitivity", "specificity", "precision", "F1"], *rows] if rows else []
    )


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
        return "The target is confounded, so these markers may show something other than the biology."
    return ""


def verdict(metrics: Json) -> tuple[str, str]:
    """A tone ("sound", "doubt" or "grave") and one plain sentence."""
    kinds = {finding["kind"] for finding in metrics["findings"]}
    scores, key, only = headline(metrics), main_score(metrics), _only_class(metrics)
    score = scores["accuracy" if only else key]
    if "chance" in kinds:
        where = " on a new batch" if "batches_left_out" in metrics else ""
        return "grave", f"The model has not been shown to beat guessing{where}."
    if score is None:
        return "doubt", f"All samples have one value, and the model's RMSE is {figure(scores['rmse'])}."
    share = f"{math.floor(100 * score + 1e-9)}%"  # 0.996 is not flawless
    opening = "On batches that it has not seen, the model" if "batches_left_out" in metrics else "The model"
    claim = f"{opening} explains {share} of the variance" if key == "r2" else f"{opening} gets {share} right"
    if only:
        return "doubt", f"{claim}, in a cohort that has only {only}."
    if "confounded" in kinds:
        return "grave", f"{claim}, but it may have learnt something other than it was meant to."
    if "replicates" in kinds and metrics["protocol"] != "external":
        return "grave", f"{claim}, but replicates may have inflated this."
    if kinds:
        return "doubt", f"{claim}, with the cautions below."
    averaged = "" if key == "r2" else ", averaged over the classes"
    return "sound", f"{claim}{averaged}, which is better than chance."


def comparison_table(rows: list[Json]) -> Table:
    key, *others = (
        ("r2", "rmse", "coverage") if "r2" in rows[0] else ("balanced_accuracy", "macro_f1", "roc_auc")
    )
    batches = ["batches left out"] if any(row["batches_left_out"] is not None for row in rows) else []
    table = [
        [
            *("model", "learner", "protocol", "samples", SCORES[key], "95 % interval", *batches),
            *(*map(SCORES.__getitem__, others), "paired test", "findings"),
        ]
    ]
    for row in rows:
        test = "-"
        if row["against"]:
            test = f"{row['difference']:+.3f} against {row['against']}, p = {row['p_value']:.2g}"
        table.append(
            [
                *(row["model"], row["learner"] or "-", row["protocol"], str(row["n_samples"])),
                *(
                    figure(row[key]),
                    span(row["interval"]),
                    *(figure(row["batches_left_out"]) for _ in batches),
                ),
                *(*(figure(row[other]) for other in others), test, ", ".join(row["findings"]) or "-"),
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
