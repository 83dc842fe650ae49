"""Binning the scans of one file into a run, one spectrum, or a spectrum for each scan."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.accumulate import sparse_rows
from msimg_cli.datasets.building.binned import Binned, Digest, Facts
from msimg_cli.datasets.building.rebin import each_scan, sampled_mz_sums, summed_scans
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.datasets.raw_mz import IN_BIN, SUMS, in_bin_type
from msimg_cli.datasets.run import scan_period
from msimg_cli.readers.scans import POLARITY_NAMES, UNKNOWN_POLARITY, Header, Scans
from msimg_cli.system import limits
from msimg_cli.system.arrays import Arrays
from msimg_cli.system.errors import MsimgError

_PART_CELLS = 1 << 22  # of single scans, binned at a time
_RUN_CELLS = 1 << 23  # room for most runs


@dataclass
class _Selection:
    """Chooses the scans to bin as they stream past, and keeps what a message or the shard needs of them."""

    source: RawFile
    binning: Binning
    digest: Digest = field(default_factory=Digest)
    header: Header = field(default_factory=Header)
    polarities: set[int] = field(default_factory=set)
    mz_extent: tuple[float, float] = (np.inf, -np.inf)
    n_read: int = 0
    n_of_polarity: int = 0
    n_in_time: int = 0
    n_taken: int = 0
    notice: str = ""
    first_plane: int | None = None

    def __post_init__(self) -> None:
        if self.binning.feature_names:
            raise self.refusal("the dataset or model is of a feature table, so it takes only such tables")

    def refusal(self, cause: str) -> MsimgError:
        return MsimgError(f"{self.source.path}: {cause}")

    def finite(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise self.refusal("its intensities are not finite at float32; the file is probably damaged")
        return values

    @property
    def polarity(self) -> int:
        return self.binning.polarity or self.source.polarity

    @property
    def profile(self) -> bool:
        return self.binning.profile if self.header.profile is None else self.header.profile

    def _of_polarity(self, scans: Scans) -> np.ndarray:
        if self.source.polarity not in (UNKNOWN_POLARITY, self.polarity):
            raise self.refusal(
                f"the sheet asks for {POLARITY_NAMES[self.source.polarity]} scans, "
                f"and the dataset or model is of {POLARITY_NAMES[self.polarity]} ones"
            )
        keep = scans.polarity != -self.polarity if self.polarity else np.ones(len(scans), bool)
        self.polarities |= set(scans.polarity[keep].tolist()) - {UNKNOWN_POLARITY}
        if len(self.polarities) > 1:
            raise self.refusal(
                "holds both positive and negative scans, which are never summed; "
                "choose with `bin --polarity` or a polarity column in the sheet"
            )
        return keep

    def _in_time(self, scans: Scans) -> np.ndarray:
        needs_time = self.binning.rt_range_s or (self.binning.mode, self.binning.rows) == ("runs", "time")
        if needs_time and np.isnan(scans.rt_seconds).any():
            raise self.refusal("has scans with no time; bin it --as spectra or --rows scans, without --rt")
        keep = np.ones(len(scans), bool)
        if self.binning.rt_range_s:
            low, high = self.binning.rt_range_s
            keep = (scans.rt_seconds >= low) & (scans.rt_seconds <= high)
        if self.source.pixels is not None:
            if scans.pixels is None:
                raise self.refusal("the sheet gives x and y, and this file has no pixels")
            keep &= [tuple(place) in self.source.pixels for place in self.pixels_of(scans)]
        return keep

    def pixels_of(self, scans: Scans) -> list[list[int]]:
        """Each scan's [x, y], with z if the sheet gives it or the pixel is not in the first plane."""
        assert scans.pixels is not None
        planes = np.ones(len(scans), np.int64) if scans.planes is None else scans.planes
        if self.first_plane is None and len(scans):
            self.first_plane = int(planes[0])
        named = len(next(iter(self.source.pixels or [()])))
        if named < 3 and (planes == self.first_plane).all():
            return list(scans.pixels.tolist())
        if named == 2:
            raise self.refusal("has several planes; choose one with --channel, or give the sheet a z column")
        places = np.column_stack([scans.pixels, planes]).tolist()
        return [place if named or place[2] != self.first_plane else place[:2] for place in places]

    def blocks(self, read: Iterable[Scans]) -> Iterator[tuple[Scans, np.ndarray]]:
        """The chosen scans of each block, and their numbers in the file, from 1."""
        for scans in read:
            if scans.ambiguity:
                raise self.refusal(scans.ambiguity)
            numbers = self.n_read + 1 + np.arange(len(scans))
            self.header, self.n_read = scans.header, self.n_read + len(scans)
            self.notice = scans.notice or self.notice
            keep = self._of_polarity(scans)
            scans, numbers = scans.select(keep), numbers[keep]
            self.n_of_polarity += len(scans)
            if self.binning.mode != "scans":  # there each scan has its own
                self.digest.add(scans.mz, scans.intensity)
            keep = self._in_time(scans)
            self.n_in_time += int(keep.sum())
            if self.binning.min_tic is not None:
                keep &= scans.total_ion_counts() > self.binning.min_tic
            scans, numbers = scans.select(keep), numbers[keep]
            self.n_taken += len(scans)
            low, high = scans.mz_extent
            self.mz_extent = min(low, self.mz_extent[0]), max(high, self.mz_extent[1])
            if self.n_taken > limits.MAX_RUN_ROWS and self.binning.mode == "runs":
                raise self.refusal(
                    f"has over {limits.MAX_RUN_ROWS:,} scans, the limit; narrow them with --rt"
                )
            if len(scans):
                yield scans, numbers

    def binned(self, arrays: Arrays, sums: np.ndarray | int = 0, **own: Any) -> Binned:
        """With the facts of the file so far, and those that are the mode's `own`."""
        if isinstance(sums, np.ndarray):
            arrays[SUMS] = sums.clip(-1e38, 1e38).astype(np.float32)
        common: dict[str, Any] = {
            "digests": [self.digest.text()],
            "places": [[]],
            "mz_extent": list(self.mz_extent),
            "left_out": self.n_in_time - self.n_taken,
            "n_scans": self.n_taken,
            "polarity": next(iter(self.polarities), self.polarity),
            "acquired_at": self.header.acquired_at,
            "instrument": self.header.instrument,
            "spot": self.header.spot,
            "notice": self.notice,
        }
        return Binned(arrays, Facts(**common | own))

    def why_empty(self) -> str:
        binning, (low, high) = self.binning, self.mz_extent
        if not self.n_read:
            return "holds no MS1 scan"
        if not self.n_of_polarity:
            return f"holds no {POLARITY_NAMES[self.polarity]} scan, which is the polarity in use"
        if not self.n_in_time and binning.rt_range_s:
            return "holds no MS1 scan between {:g} and {:g} s".format(*binning.rt_range_s)
        if not self.n_in_time:
            return "holds none of the pixels that the sheet names"
        if not self.n_taken:
            return f"no scan has a total ion count above {binning.min_tic:g}"
        if low > high:
            return "its MS1 scans hold no points"
        if high < binning.mz_min or low >= binning.mz_max:
            return f"its m/z, {low:g} to {high:g}, lie outside {binning.mz_min:g} to {binning.mz_max:g}"
        return "holds no signal in the m/z range in use"


def _usual_times(times: np.ndarray) -> np.ndarray:
    """Which times to believe: not the few that lie many run lengths away from the rest."""
    ordered, few = np.sort(times), 1 + len(times) // 50
    if len(times) < 5 or ordered[few] == ordered[-1 - few]:
        return np.ones(len(times), bool)
    first, last = ordered[few], ordered[-1 - few]
    return (times >= first - 5 * (last - first)) & (times <= last + 5 * (last - first))


@np.errstate(over="ignore")
def _as_run(selection: _Selection, read: Iterable[Scans]) -> Binned:
    # One large array takes far fewer page faults than many small ones, and its unused end costs nothing.
    types: dict[str, type] = {
        "columns": np.int32,
        "values": np.float32,
        IN_BIN: in_bin_type(selection.binning),
    }
    cells: Arrays = {name: np.empty(_RUN_CELLS, dtype) for name, dtype in types.items()}
    counts, seconds, end = [], [], 0
    for scans, _ in selection.blocks(read):
        in_rows, *new = sparse_rows(scans, selection.binning)
        start, end = end, end + len(selection.finite(new[1]))
        for name, array in zip(types, new, strict=True):
            if end > len(cells[name]):
                full, cells[name] = cells[name], np.empty(2 * end, array.dtype)
                cells[name][:start] = full[:start]
                del full
            cells[name][start:end] = array
        counts.append(in_rows)
        seconds.append(scans.rt_seconds)
    if not end:
        raise selection.refusal(selection.why_empty())
    is_short = 4 * end < _RUN_CELLS  # then it must not keep all that room
    cells = {name: array[:end].copy() if is_short else array[:end] for name, array in cells.items()}
    times = np.concatenate(seconds)
    timed = times[np.isfinite(times)]
    usual = _usual_times(timed)
    return selection.binned(
        {"offsets": np.append(0, np.concatenate(counts).cumsum()), **cells, "rt_seconds": times},
        rt_extent_s=[float(timed[usual].min()), float(timed[usual].max())] if len(timed) else [],
        scan_period_s=scan_period(times),
        stray_times=timed[~usual].tolist(),
    )


@np.errstate(over="ignore")
def _as_spectrum(selection: _Selection, read: Iterable[Scans]) -> Binned:
    binning = selection.binning
    total = np.zeros(binning.n_bins)
    sums: np.ndarray | int = 0
    for scans, _ in selection.blocks(read):
        total += summed_scans(scans, binning, selection.profile)
        sums += sampled_mz_sums(scans, binning, selection.profile, selection.n_taken)
    if not total.any():
        raise selection.refusal(selection.why_empty())
    return selection.binned({"spectra": selection.finite(total[None].astype(np.float32))}, sums)


def _few_at_a_time(
    selection: _Selection, read: Iterable[Scans], most: int
) -> Iterator[tuple[Scans, list[list[int]]]]:
    """The chosen scans with their places in the file."""
    for block, numbers in selection.blocks(read):
        places = numbers[:, None].tolist() if block.pixels is None else selection.pixels_of(block)
        for start in range(0, len(block), most):
            yield block.select(np.arange(len(block)) // most == start // most), places[start : start + most]


def _as_scans(selection: _Selection, read: Iterable[Scans]) -> Iterator[Binned]:
    """In parts, because an imaging section may be far larger than memory. Empty scans are left out."""
    binning, n_given = selection.binning, 0
    most = max(1, _PART_CELLS // binning.n_bins)
    rows, digests, places = list[np.ndarray](), list[str](), list[list[int]]()
    sums: np.ndarray | int = 0

    def part() -> Binned:
        spectra = selection.finite(np.concatenate(rows) if len(rows) > 1 else rows[0])
        left_out = selection.n_in_time - n_given - len(places)
        return selection.binned({"spectra": spectra}, sums, digests=digests, places=places, left_out=left_out)

    for scans, own in _few_at_a_time(selection, read, most):
        with np.errstate(over="ignore"):
            spectra = each_scan(scans, binning, selection.profile)
            own_digests = Digest.of_each(scans.mz, scans.intensity, scans.offsets)
        if not (filled := spectra.any(axis=1)).any():
            continue
        if 2 * len(places) > most:
            yield part()
            n_given += len(places)
            rows, digests, places, sums = [], [], [], 0
        rows.append(spectra if filled.all() else spectra[filled])
        digests += compress(own_digests, filled.flat)
        places += compress(own, filled.flat)
        sums += sampled_mz_sums(scans, binning, selection.profile, selection.n_taken)
    if not rows:
        raise selection.refusal(selection.why_empty())
    if (absent := len(selection.source.pixels or ()) - selection.n_in_time) > 0:
        raise selection.refusal(f"lacks {absent} of the pixels that the sheet names; check x and y")
    yield part()


def bin_scans(source: RawFile, read: Iterable[Scans], binning: Binning) -> Iterator[Binned]:
    """Bin what was `read` from `source`. A file with no signal is refused, and the message says why.

    Single scans come in several parts, of which the last has the facts of the whole file.
    """
    selection = _Selection(source, binning)
    if binning.mode == "scans":
        yield from _as_scans(selection, read)
    else:
        yield (_as_run if binning.mode == "runs" else _as_spectrum)(selection, read)
