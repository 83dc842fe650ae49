"""Pictures of a raw file and of a dataset, for `msimg info --plot`."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.errors import MsimgError
from msimg_cli.evaluation.fingerprints import fingerprints
from msimg_cli.explanation.points import Grid, Points, points_of
from msimg_cli.explanation.survey import balanced_draw
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import POLARITY_NAMES
from msimg_cli.reports.embedding import principal_components
from msimg_cli.reports.figures import colour, legend, picture, shape, short, stacked, thousands
from msimg_cli.reports.score_plots import draw_map

MAP_PIXELS = 320, 700  # fewer than the picture gives it, or the resampling would drop single ions
_LINE_POINTS = 4000
_MOST_SAMPLES = {"spectra": 600, "runs": 100, "tensors": 200}
_MOST_STACKED = 24

Extent = tuple[float, float, float, float]  # m/z from and to, then seconds from and to


def ink(image: np.ndarray, darkest: float = 99.8) -> np.ndarray:
    """From 0 to 1, on a root scale that shows weak ions beside strong ones. `darkest` is a percentile."""
    top = np.percentile(image[image > 0], darkest) if (image > 0).any() else 1
    return np.clip(image / top, 0, 1) ** 0.45


def draw_image(axes: Axes, image: np.ndarray, extent: Extent, **style: Any) -> AxesImage:
    """`image` is time × m/z."""
    axes.set(xlabel="m/z", ylabel="retention time (s)")
    return axes.imshow(image, aspect="auto", interpolation="nearest", origin="lower", extent=extent, **style)


def grid_extent(grid: Grid, binning: Binning) -> Extent:
    start = binning.rt_min_s - binning.row_period_s / 2
    end = start + grid.shape[0] * grid.row_step * binning.row_period_s
    return binning.mz_min, binning.mz_min + grid.shape[1] * grid.column_step * binning.bin_size_da, start, end


def summed_image(grid: Grid, points: Points, weights: np.ndarray) -> np.ndarray:
    return np.bincount(grid.cells(points), weights, math.prod(grid.shape)).reshape(grid.shape)


def _places(values: np.ndarray, low: float, high: float, n: int) -> np.ndarray:
    return np.clip((values - low) * (n / (high - low or 1)), 0, n - 1).astype(np.int64)


def plot_raw_file(path: Path, reader: str | None, target: Path) -> None:
    """The file is read twice, first for its extent, so that memory does not grow with it."""
    ends: list[float] = []
    scans, pixels, profile = [], [], False
    for block in read_scans(path, reader):
        ends += block.mz_extent if len(block.mz) else ()
        scans.append(np.array([block.rt_seconds, block.polarity, block.total_ion_counts()]))
        pixels += [] if block.pixels is None else [block.pixels]
        profile = block.header.profile is not False
    if not ends:
        raise MsimgError(f"{path}: holds no MS1 signal to plot")
    seconds, polarity, totals = np.concatenate(scans, axis=1)
    timed = not pixels and bool(np.isfinite(seconds).all() and np.ptp(seconds) > 0)
    extent: Extent = (min(ends), max(ends), seconds.min(), seconds.max())
    height, width = min(MAP_PIXELS[0], max(len(seconds) // 2, 1)), MAP_PIXELS[1]
    image = np.zeros(height * width)
    tallest: dict[int, np.ndarray] = defaultdict(lambda: np.full(_LINE_POINTS, -np.inf))
    for block in read_scans(path, reader):
        for sign in np.unique(block.polarity).tolist():
            own = block.select(block.polarity == sign)
            np.maximum.at(
                tallest[sign], _places(own.mz, *extent[:2], _LINE_POINTS), own.intensity.astype(float)
            )
        if timed:
            rows = np.repeat(_places(block.rt_seconds, *extent[2:], height), np.diff(block.offsets))
            image += np.bincount(
                rows * width + _places(block.mz, *extent[:2], width), block.intensity, len(image)
            )

    panels = 1 + (len(totals) > 1) + timed
    with picture(target, 9, 1 + 2.6 * panels) as figure:
        figure.suptitle(short(path.name, 80))
        axes = figure.subplots(panels, squeeze=False, height_ratios=[1, 2 if pixels else 1, 2][:panels])[:, 0]
        mz, handles = np.linspace(*extent[:2], _LINE_POINTS), []
        for number, (sign, heights) in enumerate(tallest.items()):
            seen, style = np.isfinite(heights), {"color": colour(number), "linewidth": 0.7}
            if profile:
                handles += axes[0].plot(mz[seen], heights[seen], **style)
            else:
                handles.append(axes[0].vlines(mz[seen], 0, heights[seen], **style))
            if len(totals) > 1 and not pixels:
                places = seconds if timed else np.arange(1, len(totals) + 1)
                order = np.flatnonzero(polarity == sign)[np.argsort(places[polarity == sign])]
                axes[1].plot(places[order], totals[order], **style)
                axes[1].set(title="Total ion count", xlabel="retention time (s)" if timed else "scan")
                thousands(axes[1])
        axes[0].set(title="Spectrum" if len(totals) == 1 else "Greatest intensity in any scan", xlabel="m/z")
        thousands(axes[0])
        if len(tallest) > 1:
            legend(axes[0], handles, [POLARITY_NAMES.get(sign, "polarity not given") for sign in tallest])
        if pixels and len(totals) > 1:
            _draw_section(axes[1], np.concatenate(pixels), totals)
        if timed:
            scans_in_row = np.bincount(_places(seconds, *extent[2:], height), minlength=height)
            means = image.reshape(height, width) / np.maximum(scans_in_row, 1)[:, None]
            draw_image(axes[2], ink(means, 99), extent, cmap="Blues")
            axes[2].set_title("Ion map")


def _draw_section(axes: Axes, pixels: np.ndarray, totals: np.ndarray) -> None:
    first, last = pixels.min(axis=0), pixels.max(axis=0)
    places = (pixels - first) // (int((last - first).max()) // 2000 + 1)
    section = np.full(places.max(axis=0)[::-1] + 1, np.nan)
    section[places[:, 1], places[:, 0]] = totals
    extent = (first[0] - 0.5, last[0] + 0.5, last[1] + 0.5, first[1] - 0.5)
    axes.figure.colorbar(axes.imshow(section, extent=extent), ax=axes, pad=0.02)
    axes.set(title="Total ion count", xlabel="x", ylabel="y")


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
            line = drawn.load(index)
        totals[index] = line.sum()
        lines[own] += line / (np.abs(line).sum() or 1)
    scores, shares = principal_components(fingerprints(map(drawn.load, range(len(drawn)))), 2)
    extent, axis = grid_extent(grid, binning), binning.mz_centers
    if timed:
        rows_in_line = np.bincount(np.arange(binning.n_rows) // grid.row_step)  # the last may have fewer
        axis = np.linspace(*extent[2:], 2 * len(rows_in_line) + 1)[1::2]
        lines /= rows_in_line

    heights = [max(2.6, 0.27 * min(len(classes), _MOST_STACKED)), 3.4 + (len(classes) > 12), *[4.2] * timed]
    with picture(target, 11, sum(heights)) as figure:
        which = f"{len(dataset)}" if len(drawn) == len(dataset) else f"{len(drawn)} of {len(dataset)}"
        figure.suptitle(f"{short(dataset.path.name, 60)} ({dataset.kind}: {which})")
        top, middle, *bottom = stacked(figure, heights)
        _draw_stacked(top.add_subplot(), axis, lines[:_MOST_STACKED], classes, timed)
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
        if timed:
            draw_image(bottom[0].add_subplot(title="Mean run"), ink(image), extent, cmap="Blues")


def _draw_stacked(axes: Axes, axis: np.ndarray, lines: np.ndarray, classes: list[str], timed: bool) -> None:
    """One line above another, since twenty on the same axis would hide each other."""
    for number, line in enumerate(lines):
        axes.plot(axis, 0.95 * line / (np.abs(line).max() or 1) - number, color=colour(number), linewidth=0.7)
    axes.set_yticks(-np.arange(len(lines)), [short(name or "no label") for name in classes[: len(lines)]])
    title = "Mean total ion chromatogram" if timed else "Mean spectrum"
    title += f" of the first {len(lines)} of {len(classes)} classes" * (len(lines) < len(classes))
    axes.set(title=title, xlabel="retention time (s)" if timed else "m/z", xmargin=0)
    axes.set_ylim(min(axes.dataLim.y0, 1 - len(lines)) - 0.05, 1)
