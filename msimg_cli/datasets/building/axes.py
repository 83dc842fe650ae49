"""Choosing a new dataset's axes: what the user asked for, and otherwise what suits the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from msimg_cli.datasets.binning import Binning, Mode, Rows
from msimg_cli.datasets.building.binned import Facts
from msimg_cli.datasets.building.inspection import Survey
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.readers.scans import POLARITY_NAMES
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

RUN_BIN_DA, SPECTRUM_BIN_DA, UNIT_BIN_DA = 0.01, 0.1, 1.0
_USUAL_SPECTRUM_BINS = 20_000
_UNIT_EDGE_DA = -0.3  # ions lie at, or a little above, whole masses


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
    labelling: Labelling = field(default_factory=Labelling)
    binning: Binning | None = None  # a model's axes, in place of all the choices above


def _round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20..., in any decade."""
    decade = math.floor(math.log10(value))
    return next(v for v in (float(f"{m}e{decade}") for m in (1, 2, 5, 10)) if v >= value * (1 - 1e-6))


def _round_range(low: float, high: float) -> tuple[float, float]:
    """Round bounds around the data, so that one more file seldom moves them."""
    step = 10.0 ** math.floor(math.log10(max(1, (high - low) / 20)))
    return math.floor(low / step) * step, (math.floor(high / step) + 1) * step


def _bin_size(mode: Mode, survey: Survey, span: float) -> float:
    if mode == "runs":
        return UNIT_BIN_DA if survey.unit_resolution else _round_up(max(RUN_BIN_DA, survey.spacing_da))
    return _round_up(max(SPECTRUM_BIN_DA, survey.spacing_da, span / _USUAL_SPECTRUM_BINS))


def _own_axis(
    base: Binning, mz: np.ndarray, names: Sequence[str], wanted: tuple[float, float] | None
) -> Binning:
    keep = (mz >= wanted[0]) & (mz < wanted[1]) if wanted else np.ones(len(mz), bool)
    if not keep.any():
        raise MsimgError(f"--mz leaves none of the table's columns, which run from {mz[0]:g} to {mz[-1]:g}")
    mz = mz[keep]
    steps = np.diff(np.unique(mz)) if mz[-1] > mz[0] else np.ones(1)
    return replace(
        base,
        mz_min=float(mz[0] - steps[0] / 2),
        mz_max=float(mz[-1] + steps[-1] / 2),
        bin_size_da=float(np.median(steps)),
        n_bins=len(mz),
        mz_points=tuple(mz.tolist()),
        feature_names=tuple(name for name, kept in zip(names, keep, strict=False) if kept),
    )


def choose_mz_axis(request: BinRequest, survey: Survey) -> Binning:
    """Everything but the rows of a run, which are known only when all files have been read."""
    mode = request.mode or survey.mode
    base = Binning(
        *(mode, 0, 0, 0, 0),
        profile=survey.profile if request.profile is None else request.profile,
        rows=request.rows or "time",
        rt_range_s=request.rt_range_s,
        polarity=request.polarity or 0,
        min_tic=request.min_tic,
        reader=request.reader,
    )
    if not (request.bin_size_da or request.n_bins):
        if survey.own_mz is not None:
            return _own_axis(base, survey.own_mz, survey.feature_names, request.mz_range)
        if survey.stored and not request.mz_range:
            stored = survey.stored
            request = replace(request, mz_range=(stored.mz_min, stored.mz_max))
        if survey.stored:
            request = replace(request, bin_size_da=survey.stored.bin_size_da)
    low, high = request.mz_range or _round_range(*survey.mz_extent)
    if request.n_bins:
        size, n_bins = (high - low) / request.n_bins, request.n_bins
    else:
        size = request.bin_size_da or _bin_size(mode, survey, high - low)
        if mode == "runs" and survey.unit_resolution and not (request.bin_size_da or request.mz_range):
            low, high = low + _UNIT_EDGE_DA, high + 1 + _UNIT_EDGE_DA
        n_bins = max(1, math.ceil(round(min((high - low) / size, 1e15), 6)))
    most = limits.MAX_RUN_BINS if mode == "runs" else limits.MAX_SPECTRUM_BINS
    if n_bins > most:
        raise MsimgError(
            f"m/z {low:g} to {high:g} in bins of {size:g} Da makes {n_bins:,} bins, and the limit is "
            f"{most:,}; use larger bins or a narrower --mz"
        )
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


def conflicts(request: BinRequest, binning: Binning) -> list[str]:
    """The options that ask for something other than an existing dataset has."""
    has_range = request.mz_range and binning.mz_points and request.mz_range[0] <= binning.mz_points[0]
    kept_range = has_range and request.mz_range and binning.mz_points[-1] < request.mz_range[1]
    pairs = {
        "--as": (request.mode, binning.mode),
        "--mz": (None if kept_range else request.mz_range, (binning.mz_min, binning.mz_max)),
        "--bin-size": (request.bin_size_da, binning.bin_size_da),
        "--bins": (request.n_bins, binning.n_bins),
        "--rt": (request.rt_range_s, binning.rt_range_s),
        "--rows": (request.rows, binning.rows),
        "--polarity": (request.polarity, binning.polarity),
        "--min-tic": (request.min_tic, binning.min_tic),
        "--profile": (request.profile, binning.profile),
        "--reader": (request.reader, binning.reader),
    }
    return [option for option, (asked, has) in pairs.items() if asked is not None and asked != has]


def describe_axes(binning: Binning) -> str:
    if binning.mz_points:
        what = "features" if binning.feature_names else "points"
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
