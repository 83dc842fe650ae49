"""The picture of a dataset, for `msimg info --plot`."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.evaluation.fingerprints import fingerprints
from msimg_cli.markers.points import Grid, points_of
from msimg_cli.reports.embedding import principal_components
from msimg_cli.reports.figures import colour, picture, shape, short, stacked, thousands
from msimg_cli.reports.ion_maps import MAP_PIXELS, draw_image, grid_extent, ink, summed_image
from msimg_cli.reports.score_plots import draw_map
from msimg_cli.reports.section_plots import draw_sections, rows_of_sections, sections_of

_MOST_SAMPLES = {"spectra": 600, "runs": 100, "tensors": 200}
_MOST_STACKED = 24
_TITLES = {
    "retention time (s)": "Mean total ion chromatogram",
    "m/z": "Mean spectrum",
    "feature": "Mean values",
}


def plot_dataset(dataset: Dataset, target: Path) -> None:
    """Each class's mean, the samples' principal components, and the total intensity of each."""
    drawn = dataset.subset(balanced_draw(dataset, _MOST_SAMPLES[dataset.kind]))
    classes = sorted(set(drawn.labels))
    targets, binning, timed = drawn.targets(classes), dataset.binning, dataset.kind != "spectra"
    grid = Grid.within(MAP_PIXELS, dataset)
    lines = np.zeros((len(classes), grid.shape[0] if timed else binning.n_bins))
    totals, image = np.zeros(len(drawn)), np.zeros((1, 1))
    for index, own in enumerate(targets):
        if timed:
            points = points_of(drawn.load(index), drawn)
            summed = summed_image(grid, points, points.values)
            image, line = image + summed / (summed.sum() or 1), summed.sum(axis=1)
        else:
            line = np.nan_to_num(drawn.load(index))
        totals[index] = line.sum()
        lines[own] += line / (np.abs(line).sum() or 1)
    scores, shares = principal_components(fingerprints(map(drawn.load, range(len(drawn)))), 2)
    extent, axis = grid_extent(grid, binning), binning.mz_centers
    if timed:
        rows_in_line = np.bincount(np.arange(binning.n_rows) // grid.row_step)  # the last may have fewer
        axis = np.linspace(*extent[2:], 2 * len(rows_in_line) + 1)[1::2]
        lines /= rows_in_line

    heights = [max(2.6, 0.27 * min(len(classes), _MOST_STACKED)), 3.4 + (len(classes) > 12), *[4.2] * timed]
    if sections := sections_of(dataset):
        heights.append(3.8 * rows_of_sections(sections))
    with picture(target, 11, sum(heights)) as figure:
        which = f"{len(dataset)}" if len(drawn) == len(dataset) else f"{len(drawn)} of {len(dataset)}"
        figure.suptitle(f"{short(dataset.path.name, 60)} ({dataset.kind}: {which})")
        top, middle, *bottom = stacked(figure, heights)
        xlabel = "retention time (s)" if timed else "m/z" if binning.has_mz else "feature"
        _draw_stacked(top.add_subplot(), axis, lines[:_MOST_STACKED], classes, xlabel)
        by_order, by_likeness = middle.subplots(1, 2)
        position = {name: number for number, name in enumerate(dataset.ids, 1)}
        places = np.array([position[name] for name in drawn.ids])
        for own in range(len(classes)):
            style = {"color": colour(own), "markersize": 4, "markeredgewidth": 0}
            by_order.plot(places[targets == own], totals[targets == own], shape(own), **style)
        by_order.set(title="Total intensity", xlabel="sample, in the dataset's order")
        by_order.set_ylim(bottom=min(0, by_order.get_ylim()[0]))
        thousands(by_order)
        draw_map(by_likeness, scores, drawn.labels)
        first, second = np.append(shares, 0)[:2]
        by_likeness.set(
            title="Principal components", xlabel=f"first, {first:.0%}", ylabel=f"second, {second:.0%}"
        )
        if sections:
            draw_sections(bottom[0], dataset, sections)
        if timed:
            draw_image(bottom[0].add_subplot(title="Mean run"), ink(image), extent, cmap="Blues")


def _draw_stacked(axes: Axes, axis: np.ndarray, lines: np.ndarray, classes: list[str], xlabel: str) -> None:
    """One line above another, since twenty on the same axis would hide each other."""
    for number, line in enumerate(lines):
        axes.plot(axis, 0.95 * line / (np.abs(line).max() or 1) - number, color=colour(number), linewidth=0.7)
    axes.set_yticks(-np.arange(len(lines)), [short(name or "no label") for name in classes[: len(lines)]])
    title = _TITLES[xlabel]
    title += f" of the first {len(lines)} of {len(classes)} classes" * (len(lines) < len(classes))
    axes.set(title=title, xlabel=xlabel, xmargin=0)
    axes.set_ylim(min(axes.dataLim.y0, 1 - len(lines)) - 0.05, 1)
