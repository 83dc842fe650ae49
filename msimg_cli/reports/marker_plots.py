"""Each marker's chromatogram or spectrum, by class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from msimg_cli.markers.ranking import Explanation
from msimg_cli.markers.table import MarkerRow
from msimg_cli.markers.traces import Trace
from msimg_cli.reports.figures import GREY, colour, legend, picture, short, thousands

_MOST_PLOTTED, _MOST_CURVES = 40, 30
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
    bottom, top = min(axes.get_ylim()[0], 0), axes.get_ylim()[1]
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


def _draw_levels(axes: Axes, trace: Trace, colours: dict[int, str], names: list[str]) -> None:
    """One dot a sample, for a column of a peak table, which has no shape to show."""
    columns = [(trace.targets == target, shade) for target, shade in colours.items()]
    if not (coloured := np.isin(trace.targets, list(colours))).all():
        columns, names = [*columns, (~coloured, GREY)], [*names, "others"]
    for place, (own, shade) in enumerate(columns):
        levels = trace.intensities[own, 0]
        spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(levels))
        axes.plot(place + spread, levels, "o", color=shade, markersize=3, alpha=0.6, markeredgewidth=0)
        axes.plot([place - 0.33, place + 0.33], [np.median(levels)] * 2, color=shade, linewidth=1.6)
    if trace.own is not None:
        legend(axes, [axes.axhline(trace.own[0], color="k", linestyle="--", linewidth=1.2)], ["this sample"])
    axes.set_xticks(range(len(names)), [short(name, 40 // len(names)) for name in names])


def draw_marker(axes: Axes, row: MarkerRow, trace: Trace, classes: Sequence[str]) -> None:
    shown = list(classes) if len(classes) <= _MOST_COLOURED else [row.higher_in, row.lower_in]
    colours = {classes.index(name): colour(number) for number, name in enumerate(shown)}
    if len(trace.axis) == 1:
        _draw_levels(axes, trace, colours, shown)
    else:
        timed = row.rt_min_s is not None and row.rt_max_s is not None
        window = (row.rt_min_s or 0, row.rt_max_s or 0) if timed else (row.mz_min, row.mz_max)
        _draw_curves(axes, trace, window, colours, shown)
        axes.set_xlabel("retention time (s)" if timed else "m/z")
    axes.set_title(f"{row.rank}. {short(row.place, 38)}", weight="bold", size=9)
    thousands(axes)
    axes.set_ylabel("intensity")


def key_to(traces: Sequence[Trace]) -> str:
    if not traces:
        return "No ion differs between the classes."
    if all(len(trace.axis) == 1 for trace in traces):
        return "Dots are samples, and lines are class medians."
    return "Lines are class medians, bands the middle half of the samples, and the grey strip the marker."


def plot_markers(explanation: Explanation, rows: Sequence[MarkerRow], target: Path) -> None:
    traces = explanation.traces(min(len(rows), _MOST_PLOTTED))
    across = 3 if len(traces) in (5, 6, 9) else max(1, min(4, len(traces)))
    down = max(1, -(-len(traces) // across))
    with picture(target, 3.7 * across, 2.7 * down + 0.3) as figure:
        figure.supxlabel(key_to(traces), size=8.5, color="#5f6368", wrap=True)
        for number, (row, trace) in enumerate(zip(rows, traces, strict=False), 1):
            draw_marker(figure.add_subplot(down, across, number), row, trace, explanation.levels.classes)
