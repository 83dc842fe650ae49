"""ROC curves, calibration, learning curves and the map of the samples."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from msimg_cli.evaluation.result import Scored
from msimg_cli.reports.figures import GREY, colour, legend, shape, short
from msimg_cli.system.json_files import Json

MOST_NAMED_CURVES = 5
MOST_MAPPED_CLASSES = 50
_MOST_CURVES, _CURVE_POINTS = 40, 400


def roc_curve(scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates, from (0, 0) to (1, 1)."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum(positive[order])[ends]
    return np.append(0, (ends + 1 - hits) / (~positive).sum()), np.append(0, hits / positive.sum())


def _unit_square(axes: Axes, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    ticks = [0, 0.25, 0.5, 0.75, 1]
    axes.set(xlim=(-0.02, 1.03), ylim=(-0.02, 1.03), xticks=ticks, yticks=ticks, xlabel=across, ylabel=up)


def draw_roc(axes: Axes, scored: Scored) -> None:
    """Each class against the rest. Of many classes only the weakest are named."""
    _unit_square(axes, "1 − specificity", "sensitivity")
    present = np.unique(scored.targets).tolist()
    curves = {t: roc_curve(scored.probabilities[:, t], scored.targets == t) for t in present}
    areas = {target: float(np.trapezoid(up, across)) for target, (across, up) in curves.items()}
    drawn = present[1:] if len(scored.classes) == 2 else present
    weakest = sorted(drawn, key=areas.__getitem__)[:_MOST_CURVES]
    named = drawn if len(drawn) <= MOST_NAMED_CURVES else weakest[:3]
    handles, grey = [], []
    for target in [*named, *(other for other in weakest if other not in named)]:
        across, up = curves[target]
        kept = np.unique(np.linspace(0, len(up) - 1, _CURVE_POINTS).round().astype(int))
        if target in named:
            shade = colour(target if named is drawn else named.index(target))
            handles += axes.plot(across[kept], up[kept], color=shade, linewidth=1.6)
        else:
            grey = axes.plot(across[kept], up[kept], color=GREY, linewidth=0.6, zorder=1)
    names = [f"{short(scored.classes[target], 16)}: {areas[target]:.3f}" for target in named]
    legend(axes, handles + grey, names + ["other classes"] * len(grey), loc="lower right", title="AUC")


def calibration_bins(scored: Scored) -> np.ndarray:
    """Rows of mean confidence, share right and count, for tenths of confidence that hold a sample."""
    confidence = scored.probabilities.max(axis=1)
    right = scored.probabilities.argmax(axis=1) == scored.targets
    _, tenth, counts = np.unique(np.minimum(confidence * 10, 9).astype(int), False, True, True)
    return np.array([np.bincount(tenth, confidence) / counts, np.bincount(tenth, right) / counts, counts]).T


def draw_calibration(axes: Axes, scored: Scored) -> None:
    _unit_square(axes, "confidence of the answer", "share of answers that are right")
    confidence, right, counts = calibration_bins(scored).T
    # Wilson's 95 % interval.
    middle = (right + 1.92 / counts) / (1 + 3.84 / counts)
    half = 1.96 * np.sqrt(right * (1 - right) / counts + 0.96 / counts**2) / (1 + 3.84 / counts)
    axes.vlines(confidence, middle - half, middle + half, colour(0), alpha=0.35, linewidth=1.2)
    axes.scatter(confidence, right, 10 + 70 * counts / counts.max(), colour(0), clip_on=False, zorder=3)


def draw_learning(axes: Axes, histories: Sequence[Sequence[Json]]) -> None:
    handles = {}
    for history in histories:
        for number, (key, name) in enumerate({"loss": "training", "validation_loss": "validation"}.items()):
            points = [(epoch["epoch"], epoch[key]) for epoch in history if epoch.get(key) is not None]
            if points:
                marker = "o" if len(points) == 1 else ""
                lines = axes.plot(*np.transpose(points), color=colour(number), linewidth=1, marker=marker)
                handles[name] = lines[0]
    losses = [epoch["loss"] for history in histories for epoch in history if epoch.get("loss")]
    # One wild validation loss must not flatten every curve.
    axes.set(xlabel="epoch", ylabel="loss", ylim=(0, min(axes.get_ylim()[1], 3 * max(losses, default=1))))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend(axes, list(handles.values()), list(handles), loc="best")


def legend_columns(names: Sequence[str]) -> int:
    return min(-(-len(names) // 20), 3)


def draw_map(axes: Axes, places: np.ndarray, names: Sequence[str]) -> None:
    """One dot for each sample at `places`, coloured by its entry in `names`."""
    distinct = sorted(set(names))
    size = 6 if len(places) < 150 else 4.5
    handles = []
    for number, name in enumerate(distinct):
        own = places[np.array(names) == name]
        handles += axes.plot(*own.T, shape(number), color=colour(number), ms=size, alpha=0.8, mew=0)
    axes.set(xticks=[], yticks=[])
    placing = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handletextpad": 0, "columnspacing": 0.6}
    placing["markerscale"] = 6 / size
    listed = [name or "not given" for name in distinct[:MOST_MAPPED_CLASSES]]
    legend(axes, handles[: len(listed)], listed, ncols=legend_columns(listed), labelspacing=0.3, **placing)
