"""Building a dataset from inputs, or adding to one. Either way it is made in a draft folder."""

import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building import cohort_checks
from msimg_cli.datasets.building.axes import BinRequest, choose_mz_axis, complete_axes, continued
from msimg_cli.datasets.building.binned import Facts
from msimg_cli.datasets.building.extract import (
    Piece,
    holds_rows,
    in_pieces,
    pieces_of,
    pixel_at,
    rows_of,
    samples_at,
)
from msimg_cli.datasets.building.growth import Growth
from msimg_cli.datasets.building.inspection import inspect_inputs
from msimg_cli.datasets.building.shards import Outcomes, Shard, facts_of, whole_path, write_shards
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.datasets.inputs.resolve import Origins
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source
from msimg_cli.datasets.layout import DATASET_FOLDER, SHARDS, Entry, write_description, write_entries
from msimg_cli.datasets.samples import Sample
from msimg_cli.system import console, limits
from msimg_cli.system.errors import MsimgError, ReportedError
from msimg_cli.system.outputs import output_folder, recover_folder

Failure = tuple[Sample, str]

_PARTICULARS = re.compile(r"(?<!\w)'[^']*'|\"[^\"]*\"|\S*[\d.]\S+|\d")  # values, numbers and file names
_MOST_LINES = 2  # for one cause
_UNKNOWN = Origins()


@dataclass(frozen=True)
class BuildResult:
    binning: Binning
    entries: Sequence[Entry]
    n_new: int  # samples that had to be binned
    failures: Sequence[Failure]  # each has been reported on stderr
    found: dict[Path, np.ndarray]  # for each table that lacks features: a bool for each feature


def _entries_of(piece: Piece, shard: Shard, origins: Origins) -> Iterator[Entry]:
    file, whole = whole_path(piece), shard.facts
    if isinstance(piece, RawFile):  # once, and not for each of its pixels
        piece = replace(piece, sample=replace(piece.sample, file=file))
    for part in shard.parts:
        own = zip(samples_at(piece, part.facts.places), part.facts.digests, part.facts.places, strict=True)
        for row, (sample, digest, place) in enumerate(own, part.first_row):
            if isinstance(piece, Dataset):
                stored = piece.entries[place[0] if holds_rows(piece) else 0]
                yield replace(stored, sample=sample, shard=part.name, row=row, digest=digest)
                continue
            name = piece.sample.id if isinstance(piece, RawFile) and not piece.pixels else sample.id
            header = whole.acquired_at, whole.instrument, whole.n_scans, pixel_at(place), whole.spot
            origin = origins.sheets.get(name, ""), origins.given_labels.get(name, "")
            placed = sample if sample.file == file else replace(sample, file=file)
            yield Entry(placed, part.name, row, digest, *header, *origin)


def _entries(outcomes: Outcomes, origins: Origins) -> list[Entry]:
    done = ((piece, shard) for piece, shard in outcomes if isinstance(shard, Shard) and shard.facts.digests)
    return [entry for piece, shard in done for entry in _entries_of(piece, shard, origins)]


def _failures(outcomes: Outcomes) -> list[Failure]:
    failures = []
    not_all_weak = {
        piece.path for piece, shard in outcomes if isinstance(shard, Shard) and shard.facts.digests
    }
    for piece, shard in outcomes:
        rows = rows_of(piece)
        if isinstance(shard, str):
            failures += [(row, shard) for row in rows]
        elif shard.facts.refused or piece.path in not_all_weak:
            failures += [
                (rows[row], f"{piece.path}: {rows[row].id}: {why}") for row, why in shard.facts.refused
            ]
        else:
            failures += [
                (row, f"{piece.path}: no spectrum has a total ion count above --min-tic") for row in rows
            ]
    return failures


def _reported(failures: list[Failure]) -> list[Failure]:
    """Print them. Those with one cause share a line."""
    by_cause: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for sample, message in failures:
        by_cause[_PARTICULARS.sub("", message.rpartition(": ")[2])].setdefault(message, sample.id)
    for alike in by_cause.values():
        lines, (_, *others) = list(alike), alike.values()
        if len(lines) > _MOST_LINES:
            lines = [
                f"{lines[0]} ({len(lines):,} samples fail like this; the others are {console.some(others)})"
            ]
        for line in lines:
            console.error(line)
    return failures


def _open_ended(binning: Binning, request: BinRequest) -> Binning:
    """Until all runs are read, an axis whose end was not asked for has none, so that none is binned twice."""
    binning = replace(binning, polarity=request.polarity or 0, n_rows=1, rt_min_s=0.0, row_period_s=1.0)
    if binning.mode != "runs" or request.mz_range or request.n_bins:
        return binning
    end = binning.mz_min + limits.MAX_RUN_BINS * binning.bin_size_da
    return replace(binning, mz_max=end, n_bins=limits.MAX_RUN_BINS)


def _bin_on_chosen_axes(
    folder: Path, pieces: Sequence[Piece], request: BinRequest, growth: Growth | None, known: list[Failure]
) -> tuple[Binning, Outcomes, list[Facts], list[Entry]]:
    """Bin on the axis that a few files suggest, and again if all of them together call for another.

    It also gives the facts and the entries of the earlier samples that stay.
    """
    seen = inspect_inputs(pieces, request.reader, request.channel)
    guess = growth.earlier.binning if growth else choose_mz_axis(request, seen)
    outcomes, kept = write_shards(folder, _open_ended(guess, request), pieces), list[Entry]()
    if growth:
        failed = [sample for sample, _ in known + _failures(outcomes)]
        kept = growth.merge(_entries(outcomes, growth.origins), failed)[1]
    kept_facts = facts_of(growth.earlier.path, kept) if growth and kept else []
    binning = cohort_checks.covering_axis(outcomes, kept_facts, request, seen, guess)
    if _open_ended(binning, request) != _open_ended(guess, request):
        outcomes = write_shards(folder, _open_ended(binning, request), pieces)
        if growth and kept:
            earlier = in_pieces(replace(growth.earlier, entries=kept))
            moved = write_shards(folder, _open_ended(binning, request), earlier)
            if lost := _failures(moved):
                raise growth.refusal(lost[0][1])
            kept = _entries(moved, _UNKNOWN)
    return binning, outcomes, kept_facts, kept


def _link_shards(dataset: Dataset, folder: Path) -> None:
    for shard in (dataset.path / SHARDS).glob("[!.]*.safetensors"):
        if not (link := folder / SHARDS / shard.name).exists():
            try:
                os.link(shard, link)
            except OSError:  # a file system without hard links
                shutil.copyfile(shard, link)


def _check_samples(entries: Sequence[Entry]) -> None:
    repeated = [name for name, count in Counter(entry.sample.id for entry in entries).items() if count > 1]
    if repeated:
        raise MsimgError(f"more than one sample is named {console.some(repeated)}; rename them in the sheet")
    twins = defaultdict(list)
    for entry in entries:
        twins[entry.digest].append(entry.sample.id)
    if sets := [" = ".join(names[:3]) for names in twins.values() if len(names) > 1]:
        console.warn(f"identical samples, kept on one side of every split: {console.some(sets)}")


def _build(
    folder: Path,
    pieces: Sequence[Piece],
    typed: BinRequest,
    origins: Origins,
    growth: Growth | None,
    known: list[Failure],
) -> BuildResult:
    request = continued(typed, growth.earlier) if growth else typed
    (folder / SHARDS).mkdir(exist_ok=True)
    if growth:
        _link_shards(growth.earlier, folder)
    if binning := request.binning:
        outcomes = cohort_checks.on_time_grid(folder, write_shards(folder, binning, pieces), binning)
        kept_facts, kept = list[Facts](), list[Entry]()
    else:
        binning, outcomes, kept_facts, kept = _bin_on_chosen_axes(folder, pieces, request, growth, known)
        outcomes = cohort_checks.with_plausible_times(outcomes, kept_facts)
    outcomes, found = cohort_checks.with_enough_features(outcomes, binning, is_models=bool(request.binning))
    failures = [*known, *_reported(_failures(outcomes))]
    done = [(piece, shard) for piece, shard in outcomes if isinstance(shard, Shard) and shard.facts.digests]
    if not done:
        raise ReportedError(failures[0][1])
    if not request.binning:
        cohort_checks.check_polarities(done, kept_facts)
        binning = complete_axes(binning, [*kept_facts, *(shard.facts for _, shard in done)])
    entries = _entries(outcomes, origins)
    if growth:
        entries = growth.merge(entries, [sample for sample, _ in failures])[0]
        gone = set(growth.earlier.ids) - {entry.sample.id for entry in [*kept, *entries]}
        if request.labelling.exclude and gone:
            console.note(f"no longer in the dataset: {console.some(sorted(gone))}")
    if growth and kept:
        console.note(
            f"kept {len(kept):,} earlier samples that these inputs do not give; --force starts afresh"
        )
        entries = growth.in_order([*kept, *entries])
    cohort_checks.tell_what_is_left_out(outcomes, binning, typed)
    _check_samples(entries)
    write_description(folder, "runs" if binning.mode == "runs" else "spectra", binning, asked=request.asked)
    write_entries(folder, entries)
    n_new = sum(len(part.facts.digests) for _, shard in done for part in shard.parts if part.is_new)
    return BuildResult(binning, entries, n_new, failures, found)


def build_dataset(
    sources: Sequence[Source],
    target: Path,
    request: BinRequest,
    force: bool,
    origins: Origins = _UNKNOWN,
    keep_absent: bool = False,
) -> BuildResult:
    """Inputs that fail are reported, and the rest are done. If none is left, nothing is written."""
    known = _reported([(source.sample, source.message) for source in sources if isinstance(source, BadInput)])
    pieces = [piece for source in sources if not isinstance(source, BadInput) for piece in pieces_of(source)]
    if not pieces:
        raise ReportedError(known[0][1]) if known else MsimgError("the inputs hold no sample")
    recover_folder(target, DATASET_FOLDER)
    grows = DATASET_FOLDER.holds(target) and not force
    job = repr((replace(request, labelling=Labelling()), list(map(whole_path, pieces)), grows))
    with output_folder(target, DATASET_FOLDER, force or grows, ascii(job)) as folder:
        growth = Growth(open_dataset(target), origins, request.labelling, keep_absent) if grows else None
        return _build(folder, pieces, request, origins, growth, known)
