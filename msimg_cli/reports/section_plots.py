"""An imaging section's total ion image, with the labelled regions over it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.masks import Section
from msimg_cli.reports.figures import colour, legend, short
from msimg_cli.system.errors import MsimgError

_ACROSS, _MOST_SECTIONS = 3, 12
_MOST_SIDE, _MOST_IN_LEGEND = 2000, 12


def draw_section(
    axes: Axes, section: Section, labels: Sequence[str] = (), classes: Sequence[str] = ()
) -> None:
    """`labels` has one for each pixel, or none. A region is a tint with a solid border."""
    first, last = section.pixels.min(axis=0), section.pixels.max(axis=0)
    x, y = ((section.pixels - first) // (int((last - first).max()) // _MOST_SIDE + 1)).T
    totals, regions = np.full((2, y.max() + 1, x.max() + 1), np.nan)
    totals[y, x] = section.totals
    extent = (first[0] - 0.5, last[0] + 0.5, last[1] + 0.5, first[1] - 0.5)
    style: dict[str, Any] = {"extent": extent, "interpolation": "nearest"}
    image = axes.imshow(totals, "gray" if classes else None, vmax=np.quantile(section.totals, 0.995), **style)
    axes.set(title="Total ion count", xlabel="x", ylabel="y")
    if not classes:
        axes.figure.colorbar(image, ax=axes, pad=0.02)
        return
    number_of = {name: number for number, name in enumerate(classes)}
    regions[y, x] = [number_of.get(label, np.nan) for label in labels]
    around, tint = np.pad(regions, 1, constant_values=np.nan), np.zeros((*regions.shape, 4))
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    for number in range(len(classes)):
        tint[regions == number] = to_rgba(colour(number), 0.25)
    tint[np.any(neighbours != regions, axis=0) & np.isfinite(regions), 3] = 0.9
    axes.imshow(tint, **style)
    shown = classes[:_MOST_IN_LEGEND]
    handles = [Patch(color=colour(number)) for number in range(len(shown))]
    legend(axes, handles, shown, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)


def sections_of(dataset: Dataset) -> dict[str, dict[tuple[int, int], str]]:
    """The label of each pixel, by section."""
    sections: dict[str, dict[tuple[int, int], str]] = defaultdict(dict)
    for entry in dataset.entries:
        if entry.pixel:
            sections[entry.sample.file][entry.pixel] = entry.sample.label
    return sections


def rows_of_sections(sections: Sized) -> int:
    return -(-min(len(sections), _MOST_SECTIONS) // _ACROSS)


def _section(dataset: Dataset, file: str) -> Section:
    """All of it if its file is still there, else the pixels that the dataset has."""
    try:
        return Section.read(Path(file), dataset.binning.reader, dataset.binning.channel)
    except MsimgError:
        own = dataset.subset(
            [n for n, entry in enumerate(dataset.entries) if entry.pixel and entry.sample.file == file]
        )
        totals = np.concatenate([block.samples.sum(axis=1) for block in own.blocks()])
        return Section(np.array([entry.pixel for entry in own.entries]), totals, None)


def draw_sections(
    figure: SubFigure, dataset: Dataset, sections: Mapping[str, Mapping[tuple[int, int], str]]
) -> None:
    classes, shown = sorted(set(dataset.labels)), list(sections)[:_MOST_SECTIONS]
    for number, file in enumerate(shown, 1):
        axes = figure.add_subplot(rows_of_sections(sections), min(_ACROSS, len(shown)), number)
        section = _section(dataset, file)
        labels = [sections[file].get((x, y), "\0") for x, y in section.pixels.tolist()]
        draw_section(axes, section, labels, classes if any(classes) else ())
        axes.set_title(f"Total ion count of {short(Path(file).name)}")
