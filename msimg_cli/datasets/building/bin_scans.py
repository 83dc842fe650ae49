"""Binning the scans of one file into a run, one spectrum, or a spectrum for each scan."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.accumulate import sparse_rows
from msimg_cli.datasets.building.binned import Binned, Digest, Facts
from msimg_cli.datasets.building.growing_array import GrowingArray
from msimg_cli.datasets.building.rebin import each_scan, summed_scans
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.datasets.run import scan_period
from msimg_cli.readers.scans import POLARITY_NAMES, UNKNOWN_POLARITY, Header, Scans
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.tiles import Gathering

_Parts = tuple[dict[str, Any], dict[str, Any]]  # the shard's arrays, and the facts that depend on the mode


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
            keep &= [(x, y) in self.source.pixels for x, y in scans.pixels.tolist()]
        return keep

    def blocks(self, read: Iterable[Scans]) -> Iterator[tuple[Scans, np.ndarray]]:
        """The chosen scans of each block, and their numbers in the file, from 1."""
        for scans in read:
            if scans.ambiguity:
                raise self.refusal(scans.ambiguity)
            numbers = self.n_read + 1 + np.arange(len(scans))
            self.header, self.n_read = scans.header, self.n_read + len(scans)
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
            if len(scans):
                yield scans, numbers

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


def _as_run(selection: _Selection, read: Iterable[Scans]) -> _Parts:
    counts, rt_seconds = [], []
    columns, values = GrowingArray(np.int32), GrowingArray(np.float32)
    for scans, _ in selection.blocks(read):
        cells_in_rows, new_columns, new_values = sparse_rows(scans, selection.binning)
        counts.append(cells_in_rows)
        rt_seconds.append(scans.rt_seconds)
        columns.add(new_columns)
        values.add(selection.finite(new_values))
    if not values.size:
        return {}, {}
    times = np.concatenate(rt_seconds)
    arrays = {
        "offsets": np.cumsum(np.concatenate([[0], *counts])),
        "columns": columns.take(),
        "values": values.take(),
        "rt_seconds": times,
    }
    timed = times[np.isfinite(times)]
    return arrays, {
        "rt_extent_s": [float(timed.min()), float(timed.max())] if len(timed) else [],
        "scan_period_s": scan_period(times),
    }


def _as_spectrum(selection: _Selection, read: Iterable[Scans]) -> _Parts:
    total = np.zeros(selection.binning.n_bins)
    for scans, _ in selection.blocks(read):
        total += summed_scans(scans, selection.binning, selection.profile)
    return {"spectra": selection.finite(total[None].astype(np.float32))} if total.any() else {}, {}


def _as_scans(selection: _Selection, read: Iterable[Scans]) -> _Parts:
    digests: list[str] = []
    places, rows = [], Gathering()
    for scans, numbers in selection.blocks(read):
        spectra = each_scan(scans, selection.binning, selection.profile)
        filled = spectra.any(axis=1)
        rows.add(selection.finite(spectra if filled.all() else spectra[filled]))
        digests += compress(Digest.of_each(scans.mz, scans.intensity, scans.offsets), filled.flat)
        places += (numbers[:, None] if scans.pixels is None else scans.pixels)[filled].tolist()
    if not places:
        return {}, {}
    if selection.source.pixels and selection.n_in_time < len(selection.source.pixels):
        absent = len(selection.source.pixels) - selection.n_in_time
        raise selection.refusal(f"lacks {absent} of the pixels that the sheet names; check x and y")
    return {"spectra": rows.finish()}, {
        "digests": digests,
        "places": places,
        "left_out": selection.n_in_time - len(places),
    }


def bin_scans(source: RawFile, read: Iterable[Scans], binning: Binning) -> Binned:
    """Bin what was `read` from `source`. A file with no signal is refused, and the message says why."""
    selection = _Selection(source, binning)
    if binning.feature_names:
        raise selection.refusal("the dataset or model is of a feature table, so it takes only such tables")
    with np.errstate(over="ignore"):
        arrays, own = {"runs": _as_run, "spectra": _as_spectrum, "scans": _as_scans}[binning.mode](
            selection, read
        )
    if not arrays:
        raise selection.refusal(selection.why_empty())
    common: dict[str, Any] = {
        "digests": [selection.digest.text()],
        "places": [[]],
        "mz_extent": list(selection.mz_extent),
        "left_out": selection.n_in_time - selection.n_taken,
        "n_scans": selection.n_taken,
        "polarity": next(iter(selection.polarities), selection.polarity),
        "acquired_at": selection.header.acquired_at,
        "instrument": selection.header.instrument,
    }
    return Binned(arrays, Facts(**common | own))
