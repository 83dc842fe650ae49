"""Each marker's chromatogram or spectrum, its levels by class and its ion image; and the volcano plot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.markers.ion_levels import IonLevels
from msimg_cli.markers.ranking import Explanation
from msimg_cli.markers.table import MarkerRow
from msimg_cli.markers.traces import Trace, ion_images
from msimg_cli.reports.figures import GREY, colour, legend, picture, short, thousands

_MOST_PLOTTED, _MOST_CURVES, _MOST_DOTS = 40, 30, 400
_MOST_COLOURED = 4  # beyond it, only the classes with most and least of the marker stand out


def _draw_curves(
    axes: Axes, trace: Trace, window: tuple[float, float], colours: dict[int, str], names: list[str]
) -> None:
    """Each class's median, in a band that holds the middle half of its samples."""
    handles, grey, tallest = [], [], 0.0
    inside = (trace.axis >= window[0]) & (trace.axis <= window[1])
    for target in dict.fromkeys([*colours, *np.unique(trace.targets).tolist()[:_MOST_CURVES]]):
        low, median, high = np.percentile(trace.intensities[trace.targets == target], [25, 50, 75], axis=0)
        tallest = high[inside].max(initial=tallest)
        if target in colours:
            axes.fill_between(trace.axis, low, high, color=colours[target], alpha=0.2, linewidth=0)
            handles += axes.plot(trace.axis, median, color=colours[target], linewidth=1.6)
        else:
            grey = axes.plot(trace.axis, median, color=GREY, linewidth=0.6, zorder=1)
    own = [] if trace.own is None else axes.plot(trace.axis, trace.own, "k--", linewidth=1.2)
    names = names + ["others"] * len(grey) + ["this sample"] * len(own)
    bottom, top = min(axes.dataLim.y0, 0), axes.get_ylim()[1]
    if trace.own is None and tallest > 0:
        top = min(top, 2 * tallest)  # a tall neighbour must not flatten the marker
    axes.axvspan(*window, color="#f1f3f4", zorder=0)
    across = 3 if sum(map(len, names[:3])) <= 24 else 2
    axes.set_ylim(bottom, top + 0.14 * (top - bottom) * -(-len(names) // across))  # room for the legend
    axes.set_xlim(trace.axis[0], trace.axis[-1])
    axes.xaxis.set_major_locator(MaxNLocator(4))
    placing = {
        "ncols": across,
        "loc": "upper left",
        "borderpad": 0,
        "frameon": False,
        "handlelength": 1.2,
        "columnspacing": 1,
    }
    legend(axes, handles + grey + own, [short(name, 16) for name in names], **placing)


def draw_levels(axes: Axes, row: MarkerRow, trace: Trace, classes: Sequence[str]) -> None:
    """One dot for each sample's level of the marker: by class, or against the number to predict."""
    if trace.values is not None:
        axes.plot(trace.values, trace.sums, "o", color=colour(0), markersize=3, alpha=0.6, markeredgewidth=0)
        axes.set_xlabel(short(row.higher_in.partition(" ")[2]))
    else:
        colours, names = _colours(row, classes)
        columns = [(trace.targets == target, shade) for target, shade in colours.items()]
        if not (coloured := np.isin(trace.targets, list(colours))).all():
            columns, names = [*columns, (~coloured, GREY)], [*names, "others"]
        for place, (own, shade) in enumerate(columns):
            levels = trace.sums[own]
            spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(levels))
            axes.plot(place + spread, levels, "o", color=shade, markersize=3, alpha=0.6, markeredgewidth=0)
            axes.plot([place - 0.33, place + 0.33], [np.median(levels)] * 2, color=shade, linewidth=1.6)
        axes.set_xticks(range(len(names)), [short(name, 40 // len(names)) for name in names])
    if trace.own is not None and len(trace.axis) == 1:
        legend(axes, [axes.axhline(trace.own[0], color="k", linestyle="--", linewidth=1.2)], ["this sample"])
    _label(axes, row)


def _colours(row: MarkerRow, classes: Sequence[str]) -> tuple[dict[int, str], list[str]]:
    shown = list(classes) if len(classes) <= _MOST_COLOURED else [row.higher_in, row.lower_in]
    return {classes.index(name): colour(number) for number, name in enumerate(shown)}, shown


def _label(axes: Axes, row: MarkerRow) -> None:
    axes.set_title(f"{row.rank}. {short(row.place, 38)}", weight="bold", size=9)
    thousands(axes)
    axes.set_ylabel("intensity")


def draw_marker(axes: Axes, row: MarkerRow, trace: Trace, classes: Sequence[str]) -> None:
    """Its chromatogram or stretch of spectrum; for a column of a peak table, which has none, its levels."""
    if len(trace.axis) == 1:
        return draw_levels(axes, row, trace, classes)
    timed = row.rt_min_s is not None
    low, high = (row.rt_min_s, row.rt_max_s) if timed else (row.mz_min, row.mz_max)
    _draw_curves(axes, trace, (low or 0, high or 0), *_colours(row, classes))
    axes.set_xlabel("retention time (s)" if timed else "m/z")
    return _label(axes, row)


def draw_volcano(axes: Axes, peaks: IonLevels, ranks: dict[int, int]) -> None:
    """Every peak that was tested. `ranks` are those of the markers, by their peaks."""
    levels, tests = peaks.class_levels, peaks.tests
    signed = len(levels) == 2
    low, high = levels if signed else (levels.min(axis=0), levels.max(axis=0))
    if peaks.are_logarithms:
        changes, name = high - low, "difference"
    else:
        floor = np.maximum(np.abs(levels).max(axis=0) / 100, 1e-30)
        changes, name = np.log2(np.maximum(high, floor) / np.maximum(low, floor)), "log₂ fold change"
    heights = -np.log10(np.maximum(tests.p_values, 1e-300))
    order = np.flatnonzero(peaks.is_peak)[np.argsort(-heights[peaks.is_peak])]
    shown = np.concatenate([order[:_MOST_DOTS], order[_MOST_DOTS :: 1 + len(order) // _MOST_DOTS]])
    handles = []
    for own, shade in ((tests.q_values[shown] < 0.05, colour(1)), (tests.q_values[shown] >= 0.05, GREY)):
        dots = shown[own]
        handles += axes.plot(changes[dots], heights[dots], "o", color=shade, ms=3, alpha=0.7, mew=0)
    labels: dict[int, list[int]] = {}  # markers that lie close together, as adducts do, share one
    places = np.stack(
        [changes / (np.ptp(changes[shown]) or 1), heights / (heights[shown].max() or 1)], axis=1
    )
    for peak, rank in sorted(ranks.items(), key=lambda item: item[1]):
        near = (other for other in labels if np.abs(places[other] - places[peak]).max() < 0.06)
        labels.setdefault(next(near, peak), []).append(rank)
    for peak, own in labels.items():
        text, place = ", ".join(map(str, own)), (changes[peak], heights[peak])
        axes.annotate(text, place, (0, 4), textcoords="offset points", size=8, ha="center")
    between = (
        "{1} against {0}".format(*(short(name, 14) for name in peaks.classes)) if signed else "most to least"
    )
    axes.set(xlabel=f"{name}, {between}", ylabel="−log₁₀ p")
    legend(axes, handles[:1], ["q below 0.05"], loc="lower right", bbox_to_anchor=(1, 0.97), handletextpad=0)


def key_to(traces: Sequence[Trace]) -> str:
    if not traces:
        return "No ion differs between the classes."
    if all(len(trace.axis) == 1 for trace in traces):
        return "Dots are samples, and lines are class medians."
    return "Lines are class medians, bands the middle half of the samples, and the grey strip the marker."


def _draw_ion_image(axes: Axes, image: np.ndarray, title: str, brightest: float) -> None:
    axes.imshow(image, vmin=0, vmax=brightest, interpolation="nearest")
    axes.set(xticks=[], yticks=[], title=short(title, 30))
    axes.spines[:].set_visible(False)


def plot_markers(explanation: Explanation, rows: Sequence[MarkerRow], cohort: Dataset, target: Path) -> None:
    """Where the samples are pixels, each marker has a line of its own, with its image in some sections."""
    traces = explanation.traces(min(len(rows), _MOST_PLOTTED))
    boxes = [marker.candidate.box(explanation.levels) for marker in explanation.markers[: len(traces)]]
    sections = ion_images(cohort, boxes)
    across = 3 if len(traces) in (5, 6, 9) else max(1, min(4, len(traces)))
    across, panels = (1 + len(sections),) * 2 if sections else (across, 1)
    down = max(1, -(-len(traces) * panels // across))
    with picture(target, 3.7 * across, 2.7 * down + 0.3) as figure:
        key = key_to(traces) + " In the ion images, yellow is most." * bool(sections)
        figure.supxlabel(key, size=8.5, color="#5f6368", wrap=True)
        for number, (row, trace) in enumerate(zip(rows, traces, strict=False)):
            first = number * panels + 1
            draw_marker(figure.add_subplot(down, across, first), row, trace, explanation.levels.classes)
            brightest = max((np.nanpercentile(own[number], 99) for own in sections.values()), default=1)
            for place, (name, images) in enumerate(sections.items(), first + 1):
                _draw_ion_image(figure.add_subplot(down, across, place), images[number], name, brightest)
