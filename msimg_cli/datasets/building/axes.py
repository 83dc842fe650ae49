"""Choosing a new dataset's axes: what the user asked for, and otherwise what suits the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from msimg_cli.datasets.binning import Binning, Mode, Rows, most_bins
from msimg_cli.datasets.building.binned import Facts
from msimg_cli.datasets.building.inspection import Inspection
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.readers.scans import POLARITY_NAMES
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

RUN_BIN_DA, SPECTRUM_BIN_DA, UNIT_BIN_DA = 0.01, 0.1, 1.0
_USUAL_SPECTRUM_BINS = 20_000
_UNIT_EDGE_DA = -0.3  # ions lie at, or a little above, whole masses
_OPTIONS = {
    "mode": "--as",
    "mz_range": "--mz",
    "bin_size_da": "--bin-size",
    "n_bins": "--bins",
    "rt_range_s": "--rt",
    **{
        name: "--" + name.replace("_", "-")
        for name in ("rows", "polarity", "min_tic", "profile", "reader", "channel")
    },
}


@dataclass(frozen=True)
class BinRequest:
    """None leaves the choice to the data, or to the dataset that is being added to."""

    mode: Mode | None = None
    mz_range: tuple[float, float] | None = None
    bin_size_da: float | None = None
    n_bins: int | None = None
    rt_range_s: tuple[float, float] | None = None
    rows: Rows | None = None
    polarity: int | None = None
    min_tic: float | None = None
    profile: bool | None = None
    reader: str | None = None
    channel: str | None = None
    labelling: Labelling = field(default_factory=Labelling)
    binning: Binning | None = None  # a model's axes, in place of all the choices above

    @property
    def asked(self) -> list[str]:
        """Those choices that more data could otherwise change."""
        return [name for name in ("mz_range", "bin_size_da", "n_bins", "polarity") if getattr(self, name)]


def _round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20..., in any decade."""
    decade = math.floor(math.log10(value))
    return next(v for v in (float(f"{m}e{decade}") for m in (1, 2, 5, 10)) if v >= value * (1 - 1e-6))


def _round_range(low: float, high: float) -> tuple[float, float]:
    """Round bounds around the data, so that one more file seldom moves them."""
    step = 10.0 ** math.floor(math.log10(max(1, (high - low) / 20)))
    return math.floor(low / step) * step, (math.floor(high / step) + 1) * step


def _bin_size(mode: Mode, seen: Inspection, span: float) -> float:
    if mode == "runs":
        return UNIT_BIN_DA if seen.unit_resolution else _round_up(max(RUN_BIN_DA, seen.spacing_da))
    return _round_up(max(SPECTRUM_BIN_DA, seen.spacing_da, span / _USUAL_SPECTRUM_BINS))


def _own_axis(base: Binning, own: Binning, wanted: tuple[float, float] | None) -> Binning:
    mz = own.mz_centers
    if wanted and not own.has_mz:
        raise MsimgError("--mz needs the m/z of every feature, and the table does not give them")
    part = slice(*np.searchsorted(mz, wanted or (-np.inf, np.inf)))
    if not len(mz[part]):
        raise MsimgError(f"--mz leaves none of the table's columns, which run from {mz[0]:g} to {mz[-1]:g}")
    axis = Binning.of_points(mz[part])
    kept = {name: getattr(axis, name) for name in ("mz_min", "mz_max", "bin_size_da", "n_bins", "mz_points")}
    kept |= {name: getattr(own, name)[part] for name in ("feature_names", "feature_mz", "feature_rt_s")}
    return replace(base, **kept, may_lack_values=own.may_lack_values and not base.profile)


def choose_mz_axis(request: BinRequest, seen: Inspection, grid: Binning | None = None) -> Binning:
    """Everything but the rows of a run, which are known only when all files have been read.

    The bins continue those of `grid`, on which other samples lie already.
    """
    binning = _mz_axis(request, seen, grid)
    if binning.n_bins > (most := most_bins(binning.mode)):
        raise MsimgError(
            f"m/z {binning.mz_min:g} to {binning.mz_max:g} in bins of {binning.bin_size_da:g} Da makes "
            f"{binning.n_bins:,} bins, and the limit is {most:,}; use larger bins or a narrower --mz"
        )
    return binning


def _mz_axis(request: BinRequest, seen: Inspection, grid: Binning | None) -> Binning:
    if grid and (grid.mz_points or request.mz_range or request.n_bins):
        return replace(grid, polarity=request.polarity or 0)
    mode = request.mode or seen.mode
    base = Binning(
        *(mode, 0, 0, 0, 0),
        profile=seen.profile if request.profile is None else request.profile,
        rows=request.rows or "time",
        rt_range_s=request.rt_range_s,
        polarity=request.polarity or 0,
        min_tic=request.min_tic,
        reader=request.reader,
        channel=request.channel,
    )
    if not (request.bin_size_da or request.n_bins or grid):
        if seen.own:
            return _own_axis(base, seen.own, request.mz_range)
        if seen.stored and not request.mz_range:
            stored = seen.stored
            request = replace(request, mz_range=(stored.mz_min, stored.mz_max))
        if seen.stored:
            request = replace(request, bin_size_da=seen.stored.bin_size_da)
    low, high = request.mz_range or _round_range(*seen.mz_extent)
    if request.n_bins:
        size, n_bins = (high - low) / request.n_bins, request.n_bins
    else:
        size = grid.bin_size_da if grid else request.bin_size_da or _bin_size(mode, seen, high - low)
        if mode == "runs" and seen.unit_resolution and not (request.bin_size_da or request.mz_range):
            low, high = low + _UNIT_EDGE_DA, high + 1 + _UNIT_EDGE_DA
        if grid and (steps := round((low - grid.mz_min) / size, 6)) % 1:
            low = grid.mz_min + math.floor(steps) * size
        n_bins = max(1, math.ceil(round(min((high - low) / size, 1e15), 6)))
    return replace(base, mz_min=low, mz_max=high, bin_size_da=size, n_bins=n_bins)


def complete_axes(binning: Binning, facts: Sequence[Facts]) -> Binning:
    """Add what only the whole cohort tells: its polarity, if it has just one, and the time grid."""
    polarities = {fact.polarity for fact in facts} - {0}
    if len(polarities) == 1:
        binning = replace(binning, polarity=polarities.pop())
    if binning.mode != "runs":
        return binning
    times = [time for fact in facts for time in fact.rt_extent_s] or [0.0]
    period = float(np.median([fact.scan_period_s for fact in facts if fact.scan_period_s] or [1.0]))
    n_rows = max(fact.n_scans for fact in facts)
    if binning.rows == "time":
        n_rows = math.floor((max(times) - min(times)) / period + 0.5) + 1
    if n_rows > limits.MAX_RUN_ROWS:
        raise MsimgError(
            f"scans from {min(times):g} to {max(times):g} s, {period:g} s apart, make {n_rows:,} rows, "
            f"and the limit is {limits.MAX_RUN_ROWS:,}; narrow them with --rt"
        )
    return replace(binning, n_rows=n_rows, rt_min_s=min(times), row_period_s=period)


def continued(request: BinRequest, dataset: Dataset) -> BinRequest:
    """The request with the choices that were made for `dataset`. It must not ask for others."""
    binning, wanted = dataset.binning, request.mz_range
    holds_points = (
        wanted
        and binning.mz_points
        and wanted[0] <= binning.mz_points[0] <= binning.mz_points[-1] < wanted[1]
    )
    had = {name: getattr(binning, name) for name in _OPTIONS if name != "mz_range"}
    had["mz_range"] = wanted if holds_points else (binning.mz_min, binning.mz_max)
    clashing = [
        option for name, option in _OPTIONS.items() if getattr(request, name) not in (None, had[name])
    ]
    if dataset.kind == "tensors" or clashing:
        cause = f"was binned with another {' and '.join(clashing)}" if clashing else "holds tensors"
        raise MsimgError(f"{dataset.path}: {cause}; add --force to replace it, or choose another name")
    # Format 1 does not say what was asked for, so its m/z axis stays.
    frozen = ["polarity", *["mz_range", "bin_size_da"] * (not binning.mz_points)]
    asked = {*request.asked, *(frozen if dataset.asked is None else dataset.asked)}
    free = {"mz_range", "bin_size_da", "n_bins", "polarity"} - asked
    return replace(request, **{name: value for name, value in had.items() if name not in free})


def describe_axes(binning: Binning) -> str:
    if not binning.has_mz:
        return f"the table's own {binning.n_bins:,} features"
    if binning.mz_points:
        what = "features" if binning.has_features else "points"
        first, last = binning.mz_points[0], binning.mz_points[-1]
        parts = [f"the table's own {binning.n_bins:,} {what}, {first:g} to {last:g}"]
    else:
        bins = f"{binning.n_bins:,} bins of {binning.bin_size_da:g} Da"
        parts = [f"m/z {binning.mz_min:g} to {binning.mz_max:g} in {bins}"]
    if binning.mode != "runs":
        parts.append("profiles" if binning.profile else "centroids")
    elif binning.rows == "time":
        low, high = binning.rt_window(0, binning.n_rows)
        parts.append(f"{low:.0f} to {high:.0f} s in {binning.n_rows:,} rows of {binning.row_period_s:.3g} s")
    else:
        parts.append(f"a row for each scan, up to {binning.n_rows:,}")
    if binning.polarity:
        parts.append(POLARITY_NAMES[binning.polarity])
    return "; ".join(parts)
