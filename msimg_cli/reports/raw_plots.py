"""The picture of a raw file, for `msimg info --plot`."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from msimg_cli.datasets.inputs.masks import MaskOptions, Section, mask_labels
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import POLARITY_NAMES
from msimg_cli.reports.figures import colour, legend, picture, short, thousands
from msimg_cli.reports.ion_maps import MAP_PIXELS, Extent, draw_image, ink
from msimg_cli.reports.section_plots import draw_section
from msimg_cli.system.errors import MsimgError

_LINE_POINTS = 4000


def _places(values: np.ndarray, low: float, high: float, n: int) -> np.ndarray:
    return np.clip((values - low) * (n / (high - low or 1)), 0, n - 1).astype(np.int64)


def plot_raw_file(path: Path, reader: str | None, target: Path, mask: MaskOptions | None = None) -> None:
    """The file is read twice, first for its extent, so that memory does not grow with it."""
    ends: list[float] = []
    channel, masked, labels = mask.channel if mask else None, None, []
    if mask and mask.path:
        labels = mask_labels(mask.path, masked := Section.read(path, reader, channel), mask.scale)
    scans, pixels, profile = [], [], False
    for block in read_scans(path, reader, channel):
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
    for block in read_scans(path, reader, channel):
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
    with picture(target, 9, 1 + 2.6 * panels + 2 * bool(pixels)) as figure:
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
            section = masked or Section(np.concatenate(pixels), totals, None)
            draw_section(axes[1], section, labels, sorted(set(labels) - {""}))
        if timed:
            scans_in_row = np.bincount(_places(seconds, *extent[2:], height), minlength=height)
            means = image.reshape(height, width) / np.maximum(scans_in_row, 1)[:, None]
            draw_image(axes[2], ink(means, 99), extent, cmap="Blues")
            axes[2].set_title("Ion map")
