"""A first look at the inputs: runs or spectra, profiles or centroids, how wide and how finely resolved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msimg_cli.datasets.binning import Binning, Mode
from msimg_cli.datasets.building.extract import Piece
from msimg_cli.datasets.inputs.sources import RawFile, WideTable
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import Scans
from msimg_cli.system.errors import MsimgError

MANY_SCANS = 10
_INSPECTED_SPECTRA = 12
_LEAST_PROFILE_POINTS = 20
STRAY_RATIO = 1.5  # a few points are strays if their m/z is this many times that of all others


@dataclass(frozen=True)
class Inspection:
    mode: Mode
    mz_extent: tuple[float, float]
    profile: bool = False
    spacing_da: float = 0.0  # between the points of a profile
    unit_resolution: bool = False
    own: Binning | None = None  # if the inputs are tables that share one axis
    stored: Binning | None = None  # if they are datasets that share one


def _evenness(steps: np.ndarray) -> float:
    """The share of the steps between points that are about as long as the next."""
    return float(np.mean(np.abs(np.diff(steps)) <= 0.25 * steps[1:]))


def looks_like_profile(mz: np.ndarray, intensity: np.ndarray) -> bool:
    """A profile's points are evenly spaced, locally. So are centroids at whole masses, which are jagged."""
    steps = np.diff(np.unique(mz))
    if len(steps) + 1 < _LEAST_PROFILE_POINTS or _evenness(steps) < 0.6:
        return False
    if abs(np.median(steps) - 1) > 0.01 or np.median(np.abs(mz - np.rint(mz))) > 0.05:
        return True
    heights = np.sqrt(np.abs(intensity, dtype=np.float64))
    rises, around = np.diff(heights), heights[:-2] + heights[1:-1] + heights[2:]
    # A broad envelope hides the jags from the variance, but they still turn at about every other point.
    turns = (rises[1:] * rises[:-1] < 0)[around >= np.quantile(around, 0.9)]
    return bool(np.mean(rises**2) <= 0.5 * np.var(heights) and turns.mean() < 0.38)


def _is_unit_resolution(scans: Scans) -> bool:
    """Such instruments either round m/z to twentieths or coarser, or let the base peak wander."""
    twentieths = scans.mz[:: max(1, len(scans.mz) // 2000)] * 20
    if len(np.unique(twentieths)) >= 50 and np.abs(twentieths - np.rint(twentieths)).max() < 0.005:
        return True
    first_scans = map(scans.scan, range(min(len(scans), 300)))
    moves = np.abs(np.diff([mz[intensity.argmax()] for mz, intensity in first_scans if len(mz)]))
    same_ion = moves[moves < 0.5]
    return len(same_ion) >= max(MANY_SCANS, len(moves) / 4) and bool(np.median(same_ion) > 0.02)


def _top_without_strays(mz: np.ndarray) -> float:
    few = 2 + len(mz) // 10_000
    if len(mz) < 4 * few:
        return float(mz.max(initial=0))
    top = np.sort(np.partition(mz, -few - 1)[-few - 1 :])
    return float(top[np.append(top[1:] > STRAY_RATIO * top[:-1], True).argmax()])


def highest_usual_mz(file: RawFile, reader: str | None, channel: str | None) -> float:
    """The file's highest m/z but for stray points. It reads the whole file."""
    return max(_top_without_strays(scans.mz) for scans in read_scans(file.path, reader, channel))


def _of_points(mode: Mode, mz: np.ndarray, intensity: np.ndarray, profile: bool | None) -> Inspection:
    if profile is None:
        profile = looks_like_profile(mz, intensity)
    steps = np.diff(np.unique(mz))
    spacing = float(np.median(steps)) if profile and len(steps) else 0.0
    return Inspection(mode, (float(mz.min()), float(mz.max())), profile, spacing)


def _of_file(file: RawFile, reader: str | None, channel: str | None) -> Inspection | None:
    """Reads only as far as it must."""
    times: set[float] = set()
    found = None
    for scans in read_scans(file.path, reader, channel):
        if scans.pixels is None:
            times |= set(scans.rt_seconds[np.isfinite(scans.rt_seconds)].tolist())
        if found is None and len(scans.mz):
            fullest = scans.scan(int(np.argmax(np.diff(scans.offsets))))
            found = replace(
                _of_points("scans" if file.pixels else "spectra", *fullest, scans.header.profile),
                mz_extent=(max(0, scans.mz_extent[0]), _top_without_strays(scans.mz)),
                unit_resolution=len(scans) >= MANY_SCANS and _is_unit_resolution(scans),
            )
        if found and len(times) >= MANY_SCANS:
            return replace(found, mode="runs")
        if found and not times:
            break
    return found


def inspect_piece(piece: Piece, reader: str | None, channel: str | None) -> Inspection | None:
    if isinstance(piece, RawFile):
        try:
            return _of_file(piece, reader, channel)
        except MsimgError:  # reported when it is binned
            return None
    if isinstance(piece, WideTable):
        mean = np.nan_to_num(np.asarray(piece.intensities[:100])).mean(axis=0)
        found = _of_points("spectra", piece.mz, mean, False if piece.feature_names else None)
        return replace(found, own=piece.binning)
    stored = piece.binning
    extent = float(stored.mz_centers[0]), float(stored.mz_centers[-1])
    found = Inspection(stored.mode, extent, stored.profile, stored.bin_size_da * stored.profile)
    if stored.mz_points:
        return replace(found, own=stored)
    return replace(found, stored=stored, profile=stored.profile and stored.mode != "runs")


def _inspections(pieces: Sequence[Piece], reader: str | None, channel: str | None) -> Iterator[Inspection]:
    """Of every table and dataset, and of a few files from all over the list."""
    stride, files_left, seen = max(1, len(pieces) // _INSPECTED_SPECTRA), _INSPECTED_SPECTRA, set()
    for index in sorted(range(len(pieces)), key=lambda index: index % stride):
        piece = pieces[index]
        is_file = isinstance(piece, RawFile)
        if (files_left > 0 if is_file else piece.path not in seen) and (
            found := inspect_piece(piece, reader, channel)
        ):
            seen.add(piece.path)
            if is_file:
                files_left -= (
                    _INSPECTED_SPECTRA if found.mode != "spectra" or piece.path.stat().st_size > 1e7 else 1
                )
            yield found


def _are_peaks(found: Inspection) -> bool:
    """Whether a table's columns are separate features, which another table of the kind has elsewhere."""
    if found.own is None or found.own.has_features:
        return found.own is not None
    steps = np.diff(found.own.mz_centers)
    return not found.profile and len(steps) >= _LEAST_PROFILE_POINTS and _evenness(steps) < 0.6


def inspect_inputs(pieces: Sequence[Piece], reader: str | None, channel: str | None) -> Inspection:
    """If nothing can be read, any answer serves: binning will then report each input's cause."""
    found = list(_inspections(pieces, reader, channel)) or [Inspection("spectra", (0, 1))]
    first = next((one for one in found if one.mode == "runs"), found[0])
    own = first.own if all(one.own for one in found) else None
    if own and any(one.own and one.own.feature_names for one in found):
        own = replace(own, may_lack_values=True)
    elif own and all(one.own and _has_points_of(one.own, own) for one in found):
        own = replace(own, may_lack_values=_are_peaks(first))
    else:
        own = None
    return replace(
        first,
        mz_extent=(min(one.mz_extent[0] for one in found), max(one.mz_extent[1] for one in found)),
        profile=sum(one.profile for one in found) * 2 > len(found),
        own=own,
        stored=first.stored if all(one.stored == first.stored for one in found) else None,
    )


def _has_points_of(axis: Binning, other: Binning) -> bool:
    return axis.n_bins == other.n_bins and np.allclose(axis.mz_centers, other.mz_centers, rtol=1e-6, atol=0)
