"""A first look at the inputs: runs or spectra, profiles or centroids, how wide and how finely resolved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msimg_cli.datasets.binning import Binning, Mode
from msimg_cli.datasets.building.extract import Piece
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import RawFile, WideTable
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import Scans
from msimg_cli.system.errors import MsimgError

MANY_SCANS = 10
_SURVEYED_SPECTRA = 12
_LEAST_PROFILE_POINTS = 20


@dataclass(frozen=True)
class Survey:
    mode: Mode
    mz_extent: tuple[float, float]
    profile: bool = False
    spacing_da: float = 0.0  # between the points of a profile
    unit_resolution: bool = False
    own_mz: np.ndarray | None = None  # if the inputs are tables that share one axis
    feature_names: tuple[str, ...] = ()
    stored: Binning | None = None  # if they are datasets that share one


def looks_like_profile(mz: np.ndarray, intensity: np.ndarray) -> bool:
    """A profile's points are evenly spaced, locally. So are centroids at whole masses, which are jagged."""
    steps = np.diff(np.unique(mz))
    if len(steps) + 1 < _LEAST_PROFILE_POINTS or np.mean(np.abs(np.diff(steps)) <= 0.25 * steps[1:]) < 0.6:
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


def _of_points(mode: Mode, mz: np.ndarray, intensity: np.ndarray, profile: bool | None) -> Survey:
    if profile is None:
        profile = looks_like_profile(mz, intensity)
    steps = np.diff(np.unique(mz))
    spacing = float(np.median(steps)) if profile and len(steps) else 0.0
    return Survey(mode, (float(mz.min()), float(mz.max())), profile, spacing)


def _of_file(file: RawFile, reader: str | None) -> Survey | None:
    """Reads only as far as it must."""
    times: set[float] = set()
    found = None
    for scans in read_scans(file.path, reader):
        if scans.pixels is None:
            times |= set(scans.rt_seconds[np.isfinite(scans.rt_seconds)].tolist())
        if found is None and len(scans.mz):
            fullest = scans.scan(int(np.argmax(np.diff(scans.offsets))))
            found = replace(
                _of_points("scans" if file.pixels else "spectra", *fullest, scans.header.profile),
                mz_extent=scans.mz_extent,
                unit_resolution=len(scans) >= MANY_SCANS and _is_unit_resolution(scans),
            )
        if found and len(times) >= MANY_SCANS:
            return replace(found, mode="runs")
        if found and not times:
            break
    return found


def survey_piece(piece: Piece, reader: str | None) -> Survey | None:
    if isinstance(piece, RawFile):
        try:
            return _of_file(piece, reader)
        except MsimgError:  # reported when it is binned
            return None
    if isinstance(piece, WideTable):
        mean = np.asarray(piece.intensities[:100]).mean(axis=0)
        found = _of_points("spectra", piece.mz, mean, False if piece.feature_names else None)
        return replace(found, own_mz=piece.mz, feature_names=piece.feature_names)
    stored = piece.binning
    extent = float(stored.mz_centers[0]), float(stored.mz_centers[-1])
    found = Survey(stored.mode, extent, stored.profile, stored.bin_size_da * stored.profile)
    if stored.mz_points:
        return replace(found, own_mz=stored.mz_centers, feature_names=stored.feature_names)
    return replace(found, stored=stored, profile=stored.profile and stored.mode != "runs")


def _surveys(pieces: Sequence[Piece], reader: str | None) -> Iterator[Survey]:
    """Of every table and dataset, and of a few files from all over the list."""
    stride, files_left = max(1, len(pieces) // _SURVEYED_SPECTRA), _SURVEYED_SPECTRA
    for index in sorted(range(len(pieces)), key=lambda index: index % stride):
        piece = pieces[index]
        if isinstance(piece, WideTable | Dataset) or files_left > 0:
            found = survey_piece(piece, reader)
            if found:
                large = found.mode != "spectra" or (
                    isinstance(piece, RawFile) and piece.path.stat().st_size > 1e7
                )
                files_left -= isinstance(piece, RawFile) * (_SURVEYED_SPECTRA if large else 1)
                yield found


def survey_inputs(pieces: Sequence[Piece], reader: str | None) -> Survey:
    """If nothing can be read, any answer serves: binning will then report each input's cause."""
    found = list(_surveys(pieces, reader)) or [Survey("spectra", (0, 1))]
    first = next((survey for survey in found if survey.mode == "runs"), found[0])
    one_axis = first.own_mz is not None and all(
        survey.own_mz is not None
        and (survey.feature_names or len(survey.own_mz) == len(first.own_mz))
        and (survey.feature_names or np.allclose(survey.own_mz, first.own_mz, rtol=1e-6, atol=0))
        for survey in found
    )
    return replace(
        first,
        mz_extent=(min(s.mz_extent[0] for s in found), max(s.mz_extent[1] for s in found)),
        profile=sum(survey.profile for survey in found) * 2 > len(found),
        own_mz=first.own_mz if one_axis else None,
        stored=first.stored if all(survey.stored == first.stored for survey in found) else None,
    )
