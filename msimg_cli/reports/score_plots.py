"""Pictures of held-out answers: ROC and precision-recall curves, calibration, numbers; and the sample map."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from msimg_cli.evaluation.result import Scored
from msimg_cli.reports.figures import GREY, colour, legend, shape, short
from msimg_cli.system.json_files import Json

MOST_NAMED_CURVES = 5
MOST_MAPPED_CLASSES = 50
_MOST_CURVES, _CURVE_POINTS, _MOST_DOTS = 40, 400, 600


def roc_curve(scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates, from (0, 0) to (1, 1)."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum(positive[order])[ends]
    return np.append(0, (ends + 1 - hits) / (~positive).sum()), np.append(0, hits / positive.sum())


def _unit_square(axes: Axes, across: str, up: str, chance: Sequence[float] = (0, 1)) -> None:
    axes.plot([0, 1], chance, ":", color=GREY, linewidth=1)
    ticks = [0, 0.25, 0.5, 0.75, 1]
    axes.set(xlim=(-0.02, 1.03), ylim=(-0.02, 1.03), xticks=ticks, yticks=ticks, xlabel=across, ylabel=up)


def _curve(scored: Scored, target: int, of_precision: bool) -> tuple[np.ndarray, np.ndarray, float]:
    """The points of a class's ROC curve and its area, or of its precision by recall and the average."""
    positive = scored.targets == target
    false, true = roc_curve(scored.probabilities[:, target], positive)
    if not of_precision:
        return false, true, float(np.trapezoid(true, false))
    hits = true[1:] * positive.sum()
    precision = hits / (hits + false[1:] * (~positive).sum())
    return true, np.append(precision[0], precision), float(np.diff(true) @ precision)


def _mark_operating_point(axes: Axes, scored: Scored, target: int, of_precision: bool) -> list[Line2D]:
    positive, called = scored.targets == target, scored.calls == target
    if not called.any():
        return []
    sensitivity = called[positive].mean()
    place = (
        (sensitivity, positive[called].mean()) if of_precision else (called[~positive].mean(), sensitivity)
    )
    return axes.plot(
        *place, "o", color="black", markersize=7, markerfacecolor="white", mew=1.5, clip_on=False
    )


def draw_curves(axes: Axes, scored: Scored, positive: str | None, of_precision: bool = False) -> None:
    """Each class against the rest, or only the `positive` one. Of many classes only the weakest are named."""
    present = np.unique(scored.targets).tolist()
    drawn = present[1:] if len(scored.classes) == 2 else present
    if positive in scored.classes and scored.classes.index(positive) in present:
        drawn = [scored.classes.index(positive)]
    if of_precision:
        chance = np.mean(np.isin(scored.targets, drawn)) / len(drawn)
        _unit_square(axes, "sensitivity (recall)", "precision", [chance, chance])
    else:
        _unit_square(axes, "1 − specificity", "sensitivity")
    curves = {target: _curve(scored, target, of_precision) for target in drawn}
    weakest = sorted(drawn, key=lambda target: curves[target][2])[:_MOST_CURVES]
    named = drawn if len(drawn) <= MOST_NAMED_CURVES else weakest[:3]
    handles, grey = [], []
    for target in [*named, *(other for other in weakest if other not in named)]:
        across, up, _ = curves[target]
        kept = np.unique(np.linspace(0, len(up) - 1, _CURVE_POINTS).round().astype(int))
        if target in named:
            shade = colour(target if named is drawn else named.index(target))
            handles += axes.plot(across[kept], up[kept], color=shade, linewidth=1.6)
        else:
            grey = axes.plot(across[kept], up[kept], color=GREY, linewidth=0.6, zorder=1)
    point = _mark_operating_point(axes, scored, drawn[0], of_precision) if len(drawn) == 1 else []
    names = [f"{short(scored.classes[target], 16)}: {curves[target][2]:.3f}" for target in named]
    names += ["other classes"] * len(grey) + ["operating point"] * len(point)
    place, title = ("lower left", "average precision") if of_precision else ("lower right", "AUC")
    legend(axes, handles + grey + point, names, loc=place, title=title)


def draw_values(axes: Axes, scored: Scored, name: str) -> None:
    """The predicted numbers against the true ones. Those outside their interval are crosses."""
    kept = np.random.default_rng(0).permutation(len(scored.targets))[:_MOST_DOTS]
    true, predicted = scored.targets[kept], scored.probabilities[kept, 0]
    low, high = (predicted, predicted) if scored.bounds is None else scored.bounds[kept].T
    missed = (scored.bounds is not None) & ((true < low) | (true > high))
    axes.axline((true.mean(), true.mean()), slope=1, linestyle=":", color=GREY, linewidth=1)
    axes.vlines(true, low, high, colour(0), alpha=min(0.3, 15 / len(true)), linewidth=1)
    axes.plot(true[~missed], predicted[~missed], "o", color=colour(0), markersize=3.5, alpha=0.8, mew=0)
    axes.plot(true[missed], predicted[missed], "x", color=colour(1), markersize=4)
    axes.set(xlabel=f"true {short(name)}", ylabel=f"predicted {short(name)}")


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
