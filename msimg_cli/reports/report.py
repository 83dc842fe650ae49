"""report.html: one file with no script, which loads nothing from anywhere."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.evaluation.result import Evaluation, Scored
from msimg_cli.markers.ranking import Effort, explain_cohort
from msimg_cli.markers.table import marker_rows, marker_table
from msimg_cli.models.model import Model
from msimg_cli.reports import score_plots, wording
from msimg_cli.reports.embedding import feature_vectors, t_sne
from msimg_cli.reports.figures import Panel, short
from msimg_cli.reports.marker_plots import draw_marker, key_to
from msimg_cli.reports.methods import methods_paragraph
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
        title=_title(dataset, metrics),
        metrics=metrics,
        wording=wording,
        matrix=len(metrics["classes"]) <= _MOST_CLASSES_IN_MATRIX,
        score_pictures=_score_pictures(evaluation),
        maps=_maps(labelled, model),
        mistakes=mistake_table(evaluation.scored),
        markers=_markers(labelled, model),
        methods=methods_paragraph(labelled, evaluation, metrics, model),
        command=command,
    )
    with atomic_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _title(dataset: Dataset, metrics: Json) -> str:
    data = "a new cohort" if metrics["protocol"] == "external" else dataset.path.name
    return f"{data}, classified by {metrics['learner']}"


def _picture(title: str, caption: str, draw: Callable[..., None], *subject: Any, **size: float) -> Picture:
    panel = Panel()
    with panel.axes(**size) as axes:
        draw(axes, *subject)
    return Picture(title, caption, panel.uri)


def _score_pictures(evaluation: Evaluation) -> list[Picture]:
    scored, pictures = evaluation.scored, []
    if len(np.unique(scored.targets)) > 1:
        caption = "Each class against the rest. The dotted line is chance."
        if len(scored.classes) > score_plots.MOST_NAMED_CURVES:
            caption += " The weakest are named."
        pictures.append(_picture("ROC curves", caption, score_plots.draw_roc, scored))
    caption = "Dots below the line are overconfident. Bars are 95 % intervals."
    if evaluation.protocol in ("cv", "repeated"):
        caption += " The saved model is corrected by these answers."
    pictures.append(_picture("Calibration", caption, score_plots.draw_calibration, scored))
    if histories := [details["history"] for details in evaluation.details if details.get("history")]:
        caption = "One line for each fit. Validation samples come from its training part."
        pictures.append(_picture("Learning curves", caption, score_plots.draw_learning, histories))
    return pictures


def _maps(dataset: Dataset, model: Model) -> list[Picture]:
    largest = [name for name, _ in Counter(dataset.labels).most_common(score_plots.MOST_MAPPED_CLASSES)]
    listed = dataset.subset(np.flatnonzero(np.isin(dataset.labels, largest)))
    drawn = listed.subset(balanced_draw(listed, _MAPPED[dataset.kind]))
    preparation = max(model.members, key=lambda member: member.share).preparation
    places = t_sne(feature_vectors(preparation.transform(drawn.load(i)) for i in range(len(drawn))))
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


def mistake_table(scored: Scored) -> wording.Table:
    """The samples that were wrong in the greatest share of their scorings, the most confident first."""
    ids = [entry.sample.id for entry in scored.entries]
    answers, confidence = scored.probabilities.argmax(axis=1), scored.probabilities.max(axis=1)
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
    if len(set(dataset.labels) & set(model.classes)) < 2:
        return None
    explanation = explain_cohort(model, dataset, Effort.quick(dataset))
    rows = marker_rows(explanation, _LISTED_MARKERS)
    if not rows:
        return None
    classes, traces = explanation.levels.classes, explanation.traces(_PLOTTED_MARKERS)
    pictures = [
        _picture(row.place, "", draw_marker, row, trace, classes, height=2.6)
        for row, trace in zip(rows, traces, strict=False)
    ]
    return {"table": marker_table(rows), "pictures": pictures, "key": key_to(traces)}
