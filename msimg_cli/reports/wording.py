"""The sentences and tables that the terminal and the report share."""

from msimg_cli.storage import Json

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
        sentences.append(
            f"With whole batches left out, balanced accuracy is {figure(left_out['balanced_accuracy'])} "
            f"({span(left_out['intervals'].get('balanced_accuracy'))})."
        )
    return sentences


def score_table(metrics: Json) -> Table:
    return [
        ["score", "value", "95 % interval"],
        *(
            [title, figure(metrics.get(key)), span(metrics["intervals"].get(key))]
            for key, title in SCORES.items()
        ),
    ]


def class_table(metrics: Json) -> Table:
    rates = ("sensitivity", "specificity", "precision", "f1")
    return [
        ["class", "samples", "groups", *rates[:3], "F1"],
        *(
            [name, str(own["n"]), str(own["n_groups"]), *(figure(own.get(rate)) for rate in rates)]
            for name, own in metrics["per_class"].items()
        ),
    ]


def candidate_table(metrics: Json) -> Table:
    """What the automatic choice tried in its last fit, best first; empty for any other learner."""
    candidates = (metrics.get("details") or [{}])[-1].get("candidates", [])
    rows = [
        [tried["name"], figure(tried["score"]), f"{tried['share']:.0%}" if tried["share"] else "-"]
        for tried in sorted(candidates, key=lambda tried: (-tried["share"], -(tried["score"] or 0)))
    ]
    return [["tried", "inner score", "share of the model"], *rows] if rows else []


def verdict(metrics: Json) -> tuple[str, str]:
    """A tone ("sound", "doubt" or "grave") and one plain sentence."""
    kinds = {finding["kind"] for finding in metrics["findings"]}
    right = f"{metrics['balanced_accuracy']:.0%}"
    if "chance" in kinds:
        return "grave", "This model cannot be told from guessing."
    if "confounded" in kinds:
        return "grave", f"The model gets {right} right, but the classes were not measured alike."
    if "replicates" in kinds:
        return "grave", f"The model gets {right} right, but replicates may have inflated this."
    if kinds:
        return "doubt", f"The model gets {right} right, with the cautions below."
    return "sound", f"The model gets {right} right, averaged over the classes, which is better than chance."
