"""What shows only when the binned inputs are seen together: strays, misfits and mixed polarities."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median_low

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.axes import BinRequest, choose_mz_axis
from msimg_cli.datasets.building.bin_tables import features_in
from msimg_cli.datasets.building.binned import Facts
from msimg_cli.datasets.building.extract import Piece, run_on_grid
from msimg_cli.datasets.building.inspection import STRAY_RATIO, Inspection, highest_usual_mz, inspect_piece
from msimg_cli.datasets.building.shards import Outcomes, Shard
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.datasets.layout import shard_path
from msimg_cli.readers.scans import NEGATIVE, POSITIVE
from msimg_cli.system import console
from msimg_cli.system.arrays import read_arrays
from msimg_cli.system.errors import MsimgError

_HARMLESS_STRETCH = 4  # a stray point may lengthen the axis this many times, if the bins stay as fine
_PLAUSIBLE_RUN_LENGTHS = 100  # how far a run's scans may lie from those of the others
_LEAST_FEATURES = 0.8  # of a dataset's, in each of its tables


def _shards(outcomes: Outcomes) -> list[tuple[Piece, Shard]]:
    return [(piece, shard) for piece, shard in outcomes if isinstance(shard, Shard)]


def _highest_usual_mz(tops: list[tuple[float, Piece | None]], request: BinRequest, usual: float) -> float:
    """The highest m/z but for stray points. The few files that reach far beyond `usual` are read again."""
    ranked, few = sorted(tops, key=lambda top: -top[0]), max(1, min(len(tops) // 2, 2 + len(tops) // 5))
    for rank, (top, piece) in enumerate(ranked):
        if top <= STRAY_RATIO * usual or rank >= few or not isinstance(piece, RawFile):
            return max(top, usual * (rank > 0))
        usual = max(usual, highest_usual_mz(piece, request.reader, request.channel))
    return usual


def covering_axis(
    outcomes: Outcomes, kept: Sequence[Facts], request: BinRequest, seen: Inspection, guess: Binning
) -> Binning:
    """The m/z axis for the inputs, as binned on `guess`, and for the earlier samples that are `kept`."""
    grid, last = guess if kept else None, float(guess.mz_centers[-1]) if guess.mz_points else guess.mz_max
    extents: list[tuple[float, float, Piece | None]] = [
        (max(facts.mz_extent[0], guess.mz_min), min(facts.mz_extent[1], last - 1e-9), None) for facts in kept
    ]
    for piece, shard in outcomes:
        if isinstance(shard, Shard):
            extents.append((shard.facts.mz_extent[0], shard.facts.mz_extent[1], piece))
        elif not request.mz_range and (missed := inspect_piece(piece, request.reader, request.channel)):
            low, high = missed.mz_extent  # it may have failed only for lying outside the guess
            if not (guess.mz_min <= low < guess.mz_max or guess.mz_min <= high < guess.mz_max):
                extents.append((low, high, None))
    if request.mz_range or not extents:
        return choose_mz_axis(request, seen, grid)
    low, top = max(0, min(extent[0] for extent in extents)), max(extent[1] for extent in extents)
    usual = _highest_usual_mz([extent[1:] for extent in extents], request, seen.mz_extent[1])
    binning = choose_mz_axis(request, replace(seen, mz_extent=(low, usual)), grid)
    if usual < top <= _HARMLESS_STRETCH * usual:
        with suppress(MsimgError):
            whole = choose_mz_axis(request, replace(seen, mz_extent=(low, top)), grid)
            return whole if whole.bin_size_da == binning.bin_size_da else binning
    return binning


def with_plausible_times(outcomes: Outcomes, kept: Sequence[Facts]) -> Outcomes:
    """A run whose scans lie very far from the others' fails, so that it cannot stretch their time grid."""
    runs = [
        facts for facts in (*kept, *(shard.facts for _, shard in _shards(outcomes))) if facts.scan_period_s
    ]
    if not runs:
        return outcomes
    start, end = (median_low(facts.rt_extent_s[side] for facts in runs) for side in (0, 1))
    reach = _PLAUSIBLE_RUN_LENGTHS * median_low(float(np.ptp(facts.rt_extent_s)) for facts in runs)

    def judged(piece: Piece, shard: Shard | str) -> Shard | str:
        first, last = (isinstance(shard, Shard) and shard.facts.rt_extent_s) or (start, end)
        if start - reach <= first and last <= end + reach:
            return shard
        return (
            f"{piece.path}: its scans run from {first:g} to {last:g} s, and those of the other runs from "
            f"{start:g} to {end:g} s; check its time unit, or choose a range with --rt"
        )

    return [(piece, judged(piece, shard)) for piece, shard in outcomes]


def on_time_grid(folder: Path, outcomes: Outcomes, binning: Binning) -> Outcomes:
    """A run with no signal on a model's time grid fails."""
    checked = list(outcomes)
    for index, (piece, shard) in enumerate(outcomes):
        if isinstance(shard, Shard) and binning.mode == "runs":
            try:
                run_on_grid(piece, read_arrays(shard_path(folder, shard.name))[0], binning)
            except MsimgError as failure:
                checked[index] = piece, str(failure)
    return checked


def with_enough_features(
    outcomes: Outcomes, binning: Binning, is_models: bool
) -> tuple[Outcomes, dict[Path, np.ndarray]]:
    """In a dataset, a table that lacks many features fails. A model decides for itself, by their weight."""
    tables = {piece.path: piece for piece, _ in _shards(outcomes) if not isinstance(piece, RawFile)}
    found, refusals = {}, {}
    for path, table in tables.items():
        if (match := features_in(table, binning)) is None:
            continue
        if not match.found.all():
            found[path] = match.found
        if is_models:
            continue
        if match.found.mean() < _LEAST_FEATURES:
            refusals[path] = f"{path}: only {match.summary}; export all samples in one table, or bin it alone"
        elif (
            path in found
            or match.n_by_position
            or (table.binning.n_bins > binning.n_bins and len(tables) > 1)
        ):
            console.warn(f"{path}: has other features than the dataset, which keeps its own: {match.summary}")
    return [(piece, refusals.get(piece.path, shard)) for piece, shard in outcomes], found


def check_polarities(done: Sequence[tuple[Piece, Shard]], kept: Sequence[Facts]) -> None:
    """Positive and negative ions share a dataset only if a sheet's polarity column asks for that."""
    polarities = [facts.polarity for facts in (*kept, *(shard.facts for _, shard in done))]
    if not {POSITIVE, NEGATIVE} <= set(polarities):
        return
    counts = f"{polarities.count(POSITIVE):,} positive and {polarities.count(NEGATIVE):,} negative"
    rarer = min((NEGATIVE, POSITIVE), key=polarities.count)
    if all(getattr(piece, "polarity", 0) for piece, shard in done if shard.facts.polarity):
        console.warn(f"the sheet puts {counts} samples into one dataset; they hold different ions")
        return
    names = console.some(piece.path.name for piece, shard in done if shard.facts.polarity == rarer)
    raise MsimgError(
        f"the samples are of both polarities, {counts}{f' ({names})' * bool(names)}; "
        "make a dataset of each with --polarity"
    )


def tell_what_is_left_out(outcomes: Outcomes, binning: Binning, request: BinRequest) -> None:
    shards = _shards(outcomes)
    if left_out := sum(shard.facts.left_out for _, shard in shards):
        console.note(f"left out {left_out:,} scans or spectra that were empty or not above --min-tic")
    for notice, count in Counter(shard.facts.notice for _, shard in shards if shard.facts.notice).items():
        first = next(piece.path for piece, shard in shards if shard.facts.notice == notice)
        console.warn(f"{first}{f' and {count - 1:,} more' * (count > 1)}: {notice}")
    if request.binning:
        return
    new = [(piece.path.name, shard.facts) for piece, shard in shards if shard.is_new]
    cut = [
        name
        for name, facts in new
        if facts.mz_extent[0] < binning.mz_min or facts.mz_extent[1] >= binning.mz_max
    ]
    if cut and not (request.mz_range or binning.has_features):
        console.warn(
            f"{console.some(dict.fromkeys(cut))}: left out the points outside m/z {binning.mz_min:g} to "
            f"{binning.mz_max:g}; --mz with --force sets another range"
        )
    strays = [f"{name} at {facts.stray_times[0]:g} s" for name, facts in new if facts.stray_times]
    if strays and binning.rows == "time":
        console.warn(f"left out scans whose time is far from that of the rest: {console.some(strays)}")
