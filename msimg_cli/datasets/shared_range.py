"""The m/z and time range that a dataset's samples share.

Beyond its recorded range a sample is padded with zeros. If the range differs between classes, a model would
take the edge for a marker.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError

_MOST_SAMPLES = {"spectra": 1000, "runs": 100}
_EDGE_POINTS = 20
_RUN_SLACK = 2  # rows or columns by which runs of one method differ


def _filled(dataset: Dataset) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each sample the outermost columns with signal, rising, and for runs the rows with scans."""
    binning, columns, rows = dataset.binning, [], []
    if dataset.kind == "spectra":
        spectra = (spectrum for block in dataset.blocks() for spectrum in block.samples)
        return [_outermost(np.flatnonzero(spectrum != 0)) for spectrum in spectra], []
    for scans, rt_seconds in map(dataset.scans, dataset.entries):
        filled = np.flatnonzero(np.diff(scans.offsets))
        ends = np.append(scans.offsets[filled], scans.offsets[filled + 1] - 1)
        columns.append(_outermost(np.unique(scans.columns[ends])))
        if binning.rows == "time":
            own = np.rint((rt_seconds - binning.rt_min_s) / binning.row_period_s)
            own = own[(own >= 0) & (own < binning.n_rows)]
            rows.append(
                _outermost(np.arange(int(own.min(initial=binning.n_rows)), int(own.max(initial=0)) + 1))
            )
    return columns, rows


def _outermost(places: np.ndarray) -> np.ndarray:
    few = len(places) <= 2 * _EDGE_POINTS
    return places if few else np.append(places[:_EDGE_POINTS], places[-_EDGE_POINTS:])


def _last_shared(filled: Sequence[np.ndarray], labels: np.ndarray, slack: int) -> float:
    """The last place that every class was recorded at, or infinity if none ends before the others."""
    edges = [places[-_EDGE_POINTS:] if len(places) else np.zeros(1) for places in filled]
    last = np.array([edge[-1] for edge in edges], float)
    inner = np.array([edge[len(edge) // 2] for edge in edges], float)
    gap = np.array([np.diff(edge).max() if len(edge) == _EDGE_POINTS else np.inf for edge in edges])
    classes = [own for name in set(labels) if (own := labels == name).sum() > 2] or [labels == labels]

    def furthest(values: np.ndarray) -> float:
        """Of any class, but for its stray tenth."""
        return float(max(np.sort(values[own])[-1 - max(1, own.sum() // 10)] for own in classes))

    # Sparse peaks end anywhere. They show a shorter range only if other samples have many peaks beyond.
    is_short = np.where(gap <= 2, last + slack < furthest(last), last + 3 * gap < furthest(inner))
    ends = [-furthest(np.where(is_short, -last, -np.inf))]
    for own in classes:  # together, the sparse peaks of a class show its end more sharply
        edge = np.unique(np.concatenate(list(compress(edges, own))))[-_EDGE_POINTS:]
        if len(edge) == _EDGE_POINTS and edge[-1] + slack + 3 * np.diff(edge).max() < furthest(inner):
            ends.append(edge[-1])
    return float(min(ends))


def _shared(filled: Sequence[np.ndarray], labels: np.ndarray, size: int, slack: int) -> slice:
    if not filled:
        return slice(0, size)
    # The outermost bin of a range is only partly covered.
    first = 1 - _last_shared([-places[::-1] for places in filled], labels, slack)
    return slice(int(max(first, 0)), int(min(_last_shared(filled, labels, slack), size)))


def shared_axes(dataset: Dataset) -> Binning:
    """The dataset's axes, cut to the range over which all classes were recorded. Strays do not count."""
    binning = dataset.binning
    if dataset.kind == "tensors" or binning.has_features or len(dataset) < 4:
        return binning
    drawn = dataset.subset(balanced_draw(dataset, _MOST_SAMPLES[dataset.kind]))
    labels, slack = np.array(drawn.labels), _RUN_SLACK * (dataset.kind == "runs")
    sizes = binning.n_bins, binning.n_rows
    columns, rows = (
        _shared(own, labels, size, slack) for own, size in zip(_filled(drawn), sizes, strict=True)
    )
    if columns.start >= columns.stop or rows.start >= rows.stop:
        raise MsimgError(f"{dataset.path}: its samples were recorded over ranges that do not overlap")
    shared = binning.cropped(columns, rows)
    cuts = [f"m/z {shared.mz_min:g} to {shared.mz_max:g}"] * (shared.n_bins < binning.n_bins)
    cuts += ["{:.0f} to {:.0f} s".format(*shared.rt_window(0, shared.n_rows))] * (
        shared.n_rows < binning.n_rows
    )
    if cuts:
        note(f"using {' and '.join(cuts)}, the range over which all samples were recorded")
    return shared
