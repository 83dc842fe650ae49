"""Building a dataset from inputs, or adding to one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.axes import BinRequest, choose_mz_axis, complete_axes, conflicts
from msimg_cli.datasets.building.binned import Facts
from msimg_cli.datasets.building.extract import (
    Piece,
    binned_samples,
    holds_rows,
    off_grid,
    pieces_of,
    rows_of,
)
from msimg_cli.datasets.building.growth import merged_entries
from msimg_cli.datasets.building.inspection import survey_inputs, survey_piece
from msimg_cli.datasets.building.shards import Shard, whole_path, write_shards
from msimg_cli.datasets.dataset import Dataset, open_dataset, run_of
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source
from msimg_cli.datasets.layout import (
    DATASET_FOLDER,
    SHARDS,
    Entry,
    shard_path,
    write_description,
    write_entries,
)
from msimg_cli.datasets.samples import Sample
from msimg_cli.system import console, limits
from msimg_cli.system.arrays import read_arrays
from msimg_cli.system.errors import MsimgError, ReportedError
from msimg_cli.system.outputs import locked, output_folder, recover_folder

_Done = list[tuple[Piece, Shard]]
Failure = tuple[Sample, str]


@dataclass(frozen=True)
class BuildResult:
    binning: Binning
    entries: Sequence[Entry]
    n_new: int  # samples that had to be binned
    failures: Sequence[Failure]  # each has been reported on stderr


def _entries(piece: Piece, shard: Shard) -> list[Entry]:
    facts, file, entries = shard.facts, whole_path(piece), []
    if isinstance(piece, RawFile) and len(facts.digests) > 1:  # once, and not for each of its pixels
        piece = replace(piece, sample=replace(piece.sample, file=file))
    for row, (sample, digest) in enumerate(zip(binned_samples(piece, facts), facts.digests, strict=True)):
        if isinstance(piece, Dataset):
            stored = piece.entries[facts.places[row][0] if holds_rows(piece) else 0]
            entries.append(replace(stored, sample=sample, shard=shard.name, row=row, digest=digest))
        else:
            header = facts.acquired_at, facts.instrument, facts.n_scans
            placed = sample if sample.file == file else replace(sample, file=file)
            entries.append(Entry(placed, shard.name, shard.first_row + row, digest, *header))
    return entries


def _reported(failures: list[Failure]) -> list[Failure]:
    for message in dict.fromkeys(message for _, message in failures):  # a table's pieces fail alike
        console.error(message)
    return failures


def _sort_out(pieces: Sequence[Piece], shards: Sequence[Shard | str]) -> tuple[_Done, list[Failure]]:
    done, failures = [], []
    not_all_weak = {
        piece.path
        for piece, shard in zip(pieces, shards, strict=True)
        if holds_rows(piece) and isinstance(shard, Shard) and shard.facts.digests
    }
    for piece, shard in zip(pieces, shards, strict=True):
        rows = rows_of(piece)
        if isinstance(shard, str):
            failures += [(row, shard) for row in rows]
            continue
        failures += [(rows[row], f"{piece.path}: {rows[row].id}: {why}") for row, why in shard.facts.refused]
        if shard.facts.digests:
            done.append((piece, shard))
        elif not (shard.facts.refused or piece.path in not_all_weak):
            failures += [
                (row, f"{piece.path}: no spectrum has a total ion count above --min-tic") for row in rows
            ]
    _reported(failures)
    if not done:
        raise ReportedError
    left_out = sum(shard.facts.left_out for shard in shards if isinstance(shard, Shard))
    if left_out:
        console.note(f"left out {left_out:,} scans or spectra that were empty or not above --min-tic")
    return done, failures


def _open_ended(binning: Binning, request: BinRequest) -> Binning:
    """Until all runs are read, an axis whose end was not asked for has none, so that none is binned twice."""
    if binning.mode != "runs" or request.mz_range or request.n_bins:
        return binning
    end = binning.mz_min + limits.MAX_RUN_BINS * binning.bin_size_da
    return replace(binning, mz_max=end, n_bins=limits.MAX_RUN_BINS)


def _bin_on_new_axis(
    folder: Path, pieces: Sequence[Piece], request: BinRequest
) -> tuple[Binning, list[Shard | str]]:
    """Bin on the axis that a few files suggest, and again if all of them together call for another."""
    survey = survey_inputs(pieces, request.reader)
    guess = choose_mz_axis(request, survey)
    shards = write_shards(folder, _open_ended(guess, request), pieces)
    ends: list[float] = []
    for piece, shard in zip(pieces, shards, strict=True):
        if isinstance(shard, Shard):
            ends += shard.facts.mz_extent
        elif not request.mz_range and (missed := survey_piece(piece, request.reader)):
            low, high = missed.mz_extent  # it may have failed only for lying outside the guess
            ends += [low, high] if high < guess.mz_min or low >= guess.mz_max else []
    binning = choose_mz_axis(request, replace(survey, mz_extent=(min(ends), max(ends)))) if ends else guess
    if _open_ended(binning, request) != _open_ended(guess, request):
        shards = write_shards(folder, _open_ended(binning, request), pieces)
    return binning, shards


def _bin_on_frozen_axis(folder: Path, pieces: Sequence[Piece], binning: Binning) -> list[Shard | str]:
    shards = write_shards(folder, binning, pieces)
    for index, (piece, shard) in enumerate(zip(pieces, shards, strict=True)):
        if isinstance(shard, Shard) and shard.is_new and binning.mode == "runs":
            run = run_of(read_arrays(shard_path(folder, shard.name))[0], binning)
            shards[index] = off_grid(piece, shard.facts, binning, run) or shard
    return shards


def _warn_of_cuts(done: _Done, binning: Binning, request: BinRequest) -> None:
    def is_cut(facts: Facts) -> bool:
        low, high = facts.mz_extent
        if not request.mz_range and (low < binning.mz_min or high >= binning.mz_max):
            return True
        if binning.mode != "runs" or binning.rows == "scans":
            return False
        rows = [(time - binning.rt_min_s) / binning.row_period_s for time in facts.rt_extent_s]
        return rows[0] < -0.01 * binning.n_rows - 1 or rows[1] > 1.01 * binning.n_rows

    cut = dict.fromkeys(piece.path for piece, shard in done if shard.is_new and is_cut(shard.facts))
    if names := console.some(path.name for path in cut):
        console.warn(f"{names}: cut to the dataset's m/z and time range; --force chooses it anew")


def _result(
    binning: Binning, entries: list[Entry], done: _Done, failures: list[Failure], folder: Path
) -> BuildResult:
    repeated = [name for name, count in Counter(entry.sample.id for entry in entries).items() if count > 1]
    if repeated:
        raise MsimgError(f"more than one sample is named {console.some(repeated)}; rename them in the sheet")
    write_entries(folder, entries)
    twins = defaultdict(list)
    for entry in entries:
        twins[entry.digest].append(entry.sample.id)
    sets = [" = ".join(names[:3]) for names in twins.values() if len(names) > 1]
    if sets:
        console.warn(f"identical samples, kept on one side of every split: {console.some(sets)}")
    n_new = sum(len(shard.facts.digests) for _, shard in done if shard.is_new)
    return BuildResult(binning, entries, n_new, failures)


def _create(folder: Path, pieces: Sequence[Piece], request: BinRequest) -> BuildResult:
    (folder / SHARDS).mkdir(exist_ok=True)
    if request.binning:
        binning = request.binning
        done, failures = _sort_out(pieces, _bin_on_frozen_axis(folder, pieces, binning))
    else:
        binning, shards = _bin_on_new_axis(folder, pieces, request)
        done, failures = _sort_out(pieces, shards)
        binning = complete_axes(binning, [shard.facts for _, shard in done])
    write_description(folder, "runs" if binning.mode == "runs" else "spectra", binning)
    return _result(binning, [entry for pair in done for entry in _entries(*pair)], done, failures, folder)


def _grow(dataset: Dataset, pieces: Sequence[Piece], request: BinRequest) -> BuildResult:
    clashing = conflicts(request, dataset.binning)
    if dataset.kind == "tensors" or clashing:
        cause = f"was binned with another {' and '.join(clashing)}" if clashing else "holds tensors"
        raise MsimgError(f"{dataset.path}: {cause}; add --force to replace it, or choose another name")
    done, failures = _sort_out(pieces, _bin_on_frozen_axis(dataset.path, pieces, dataset.binning))
    _warn_of_cuts(done, dataset.binning, request)
    given = [entry for pair in done for entry in _entries(*pair)]
    entries = merged_entries(dataset.entries, given, request.labelling)
    return _result(dataset.binning, entries, done, failures, dataset.path)


def build_dataset(sources: Sequence[Source], target: Path, request: BinRequest, force: bool) -> BuildResult:
    """Inputs that fail are reported, and the rest are done. If none is left, nothing is written."""
    known = _reported([(source.sample, source.message) for source in sources if isinstance(source, BadInput)])
    pieces = [piece for source in sources if not isinstance(source, BadInput) for piece in pieces_of(source)]
    if not pieces:
        raise ReportedError if known else MsimgError("the inputs hold no sample")
    recover_folder(target, DATASET_FOLDER)
    if DATASET_FOLDER.holds(target) and not force:
        with locked(target):
            result = _grow(open_dataset(target), pieces, request)
    else:
        job = repr((replace(request, labelling=Labelling()), list(map(whole_path, pieces))))
        with output_folder(target, DATASET_FOLDER, force, ascii(job)) as folder:
            result = _create(folder, pieces, request)
    return replace(result, failures=[*known, *result.failures])
