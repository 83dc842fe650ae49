"""report.html: one file with no script, which loads nothing from anywhere."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.evaluation.result import Evaluation, Scored, headline
from msimg_cli.markers.probing import in_halves
from msimg_cli.markers.ranking import Effort, explain_cohort
from msimg_cli.markers.table import marker_rows, marker_table
from msimg_cli.models.model import Model
from msimg_cli.reports import batch_plots, score_plots, wording
from msimg_cli.reports.embedding import feature_vectors, t_sne
from msimg_cli.reports.figures import Panel, short
from msimg_cli.reports.marker_plots import draw_levels, draw_marker, draw_volcano, key_to
from msimg_cli.reports.methods import methods_paragraph
from msimg_cli.steps.features import each_prepared
from msimg_cli.system.console import printable
from msimg_cli.system.json_files import Json
from msimg_cli.system.outputs import atomic_file

_MAPPED = {"spectra": 300, "runs": 100, "tensors": 300}
_LISTED_MARKERS, _PLOTTED_MARKERS, _LISTED_MISTAKES = 10, 6, 15
_MOST_CLASSES_IN_MATRIX = 60


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    uri: str


def write_report(
    path: Path, dataset: Dataset, evaluation: Evaluation, metrics: Json, model: Model, command: str
) -> None:
    """The map and the markers take a bounded draw of the samples, so a large cohort adds little."""
    scores, target = headline(metrics), metrics.get("target") or model.config.get("target", {}).get("column")
    if target:
        labelled = in_halves(dataset, target)
    else:
        labelled = dataset.subset([index for index, label in enumerate(dataset.labels) if label])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("msimg_cli.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        title=_title(dataset, metrics, target),
        target=target,
        metrics=metrics,
        wording=wording,
        scores=scores,
        matrix=not target and len(scores["classes"]) <= _MOST_CLASSES_IN_MATRIX,
        score_pictures=_score_pictures(evaluation, target, scores.get("threshold", {}).get("positive")),
        batch_pictures=_batch_pictures(labelled, model),
        maps=_maps(labelled, model),
        mistakes=(largest_errors if target else mistake_table)(evaluation.scored),
        markers=_markers(labelled, model),
        methods=methods_paragraph(dataset if target else labelled, evaluation, metrics, model),
        command=command,
    )
    with atomic_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _title(dataset: Dataset, metrics: Json, target: str | None) -> str:
    data = "a new cohort" if metrics["protocol"] == "external" else dataset.path.name
    return f"{data}, {f'{target} predicted' if target else 'classified'} by {metrics['learner']}"


def _picture(title: str, caption: str, draw: Callable[..., None], *subject: Any, **size: float) -> Picture:
    panel = Panel()
    with panel.axes(**size) as axes:
        draw(axes, *subject)
    return Picture(title, caption, panel.uri)


def _class_pictures(scored: Scored, positive: str | None) -> Iterator[Picture]:
    if len(np.unique(scored.targets)) > 1:
        caption = "Each class against the rest. The dotted line is chance."
        if len(scored.classes) > score_plots.MOST_NAMED_CURVES and not positive:
            caption += " The weakest are named."
        yield _picture("ROC curves", caption, score_plots.draw_curves, scored, positive)
        if len((grouped := scored.by_group()).targets) < len({entry.sample.id for entry in scored.entries}):
            caption = "The same, from the mean answer for each subject or other group."
            yield _picture("ROC curves by group", caption, score_plots.draw_curves, grouped, positive)
        caption = "Precision depends on the mix of classes, which here is this cohort's."
        yield _picture("Precision and recall", caption, score_plots.draw_curves, scored, positive, True)
    caption = "Dots below the line are overconfident. Bars are 95 % intervals."
    yield _picture("Calibration", caption, score_plots.draw_calibration, scored)


def _score_pictures(evaluation: Evaluation, target: str | None, positive: str | None) -> list[Picture]:
    scored = evaluation.headline
    if target:
        caption = "Bars are the 90 % intervals, and crosses the samples whose true value lies outside theirs."
        size = {"width": 4.8, "height": 4.2}
        pictures = [
            _picture("Predicted and true values", caption, score_plots.draw_values, scored, target, **size)
        ]
    else:
        pictures = list(_class_pictures(scored, positive))
    if histories := [details["history"] for details in evaluation.details if details.get("history")]:
        caption = "One line for each fit. Validation samples come from its training part."
        pictures.append(_picture("Learning curves", caption, score_plots.draw_learning, histories))
    return pictures


def _maps(dataset: Dataset, model: Model) -> list[Picture]:
    largest = [name for name, _ in Counter(dataset.labels).most_common(score_plots.MOST_MAPPED_CLASSES)]
    listed = dataset.subset(np.flatnonzero(np.isin(dataset.labels, largest)))
    drawn = listed.subset(balanced_draw(listed, _MAPPED[dataset.kind]))
    preparation = max(model.members, key=lambda member: member.share).preparation
    places = t_sne(feature_vectors(each_prepared(preparation.for_dataset(dataset), drawn)))
    which = "all samples" if len(drawn) == len(dataset) else f"{len(drawn)} of the {len(dataset):,} samples"
    views = [("By class", f"t-SNE of the features of {which}, as the model gets them.", drawn.labels)]
    batches = [entry.sample.batch for entry in drawn.entries]
    if 1 < len(set(batches)) <= 20:
        views.append(("By batch", "The same map. Islands of one batch show a batch effect.", batches))
    pictures = []
    for title, caption, names in views:
        distinct = sorted(set(names))
        longest = max(len(short(name or "not given")) for name in distinct)
        width = score_plots.legend_columns(distinct) * (0.45 + 0.078 * longest)
        size = {"width": 4.6, "height": 3.6} if len(distinct) < 10 else {"width": 6.2, "height": 4.8}
        pictures.append(
            _picture(title, caption, score_plots.draw_map, places, names, legend_width=width, **size)
        )
    return pictures


def _batch_pictures(dataset: Dataset, model: Model) -> list[Picture]:
    if not (views := batch_plots.BatchViews.of(dataset, model)):
        return []
    longest = max(len(short(name)) for name in [*views.study.batches, "QC"])
    size = {"width": 3.1, "height": 2.9, "legend_width": 0.4 + 0.075 * longest}
    stages = {"before correction": views.before, "after correction": views.after}
    shown = {"as measured": views.before} if views.after is None else stages
    caption = "Principal components of the model's input. QCs should lie together, and batches overlap."
    if views.after is None:
        caption += " This model corrects no batch."
    pictures = [
        _picture(f"Batches {stage}", caption, batch_plots.draw_components, views.study, *components, **size)
        for stage, components in shown.items()
        if components
    ]
    if views.has_order:
        lines = {"Signal over the run order": (views.signal, "total intensity")}
        lines |= {f"Drift {stage}": (own[0][:, 0], "PC 1") for stage, own in shown.items() if own}
        caption = "QCs, if there are any, are joined by lines, which should be level."
        pictures += [
            _picture(title, caption, batch_plots.draw_drift, views, *line, **size)
            for title, line in lines.items()
        ]
    return pictures


def largest_errors(scored: Scored) -> wording.Table:
    predicted = scored.probabilities[:, 0]
    worst = np.argsort(-np.abs(predicted - scored.targets), kind="stable")[:_LISTED_MISTAKES]
    rows = [
        [scored.entries[at].sample.id, *map(wording.figure, (scored.targets[at], predicted[at]))]
        for at in worst
    ]
    return [["sample", "true", "predicted"], *rows]


def mistake_table(scored: Scored) -> wording.Table:
    """The samples that were wrong in the greatest share of their scorings, the most confident first."""
    ids = [entry.sample.id for entry in scored.entries]
    answers, confidence = scored.calls, scored.probabilities[np.arange(len(ids)), scored.calls]
    scorings, wrong = Counter(ids), defaultdict(list)
    for index in np.flatnonzero(answers != scored.targets).tolist():
        wrong[ids[index]].append(index)
    worst = {name: max(indices, key=confidence.__getitem__) for name, indices in wrong.items()}
    order = sorted(wrong, key=lambda name: (-len(wrong[name]) / scorings[name], -confidence[worst[name]]))
    rows = [
        [
            name,
            scored.classes[scored.targets[worst[name]]],
            scored.classes[answers[worst[name]]],
            wording.figure(confidence[worst[name]]),
            f"{len(wrong[name])} of {scorings[name]}",
        ]
        for name in order[:_LISTED_MISTAKES]
    ]
    title = "sample" if len(rows) == len(wrong) else f"sample ({len(rows)} of {len(wrong):,})"
    table = [[title, "label", "called", "confidence", "times wrong"], *rows] if rows else []
    return table if len(scorings) < len(ids) else [row[:-1] for row in table]


def _markers(dataset: Dataset, model: Model) -> Json | None:
    if len(set(dataset.labels) & set(model.classes or dataset.labels)) < 2:
        return None
    explanation = explain_cohort(model, dataset, Effort.quick(dataset))
    rows = marker_rows(explanation, _LISTED_MARKERS)
    if not rows:
        return None
    levels, traces = explanation.levels, explanation.traces(_PLOTTED_MARKERS)
    pairs = list(zip(rows, traces, strict=False))
    shapes = [
        _picture(row.place, "", draw_marker, row, trace, levels.classes, height=2.6) for row, trace in pairs
    ]
    dots = [
        _picture(f"Levels of {row.place}", "", draw_levels, row, trace, levels.classes, height=2.2)
        for row, trace in pairs
        if len(trace.axis) > 1
    ]
    volcano = []
    if levels.tested and np.isfinite(levels.tested.tests.p_values).all():
        peaks = [levels.peak_of(marker.candidate.ion) for marker in explanation.markers[: len(rows)]]
        ranks = {peak: rank for rank, peak in reversed(list(enumerate(peaks, 1))) if peak is not None}
        caption = f"Numbers are ranks. The q-values count {len(levels.tested.ions):,} peaks."
        size = {"width": 5.2, "height": 3.8}
        volcano = [_picture("Volcano plot", caption, draw_volcano, levels.tested, ranks, **size)]
    return {
        "table": marker_table(rows),
        "volcano": volcano,
        "shapes": shapes,
        "dots": dots,
        "key": key_to(traces),
    }
