"""Binning many small text spectra as one block, because one by one the overhead would exceed the work."""

from collections.abc import Sequence

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.binned import Binned, Digest, Facts
from msimg_cli.datasets.building.rebin import each_scan, mz_sums
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.datasets.raw_mz import SUMS
from msimg_cli.readers.scans import Scans
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.quick_spectra import read_plain_spectra
from msimg_cli.tables.text import is_text, read_text


def is_whole_text(file: RawFile, binning: Binning) -> bool:
    """Whether `file` is text, and nothing is asked for that would choose among scans."""
    chosen = binning.rt_range_s or binning.min_tic is not None or file.polarity or file.pixels
    if chosen or binning.mode != "spectra" or binning.reader or binning.feature_names:
        return False
    return is_text(file.path)


def bin_texts(files: Sequence[RawFile], binning: Binning) -> list[Binned] | None:
    """What `bin_scans` gives for each of these whole texts, or None if any of them needs a closer look."""
    try:
        points = read_plain_spectra([read_text(file.path) for file in files])
    except (MsimgError, OSError):
        return None
    if points is None:
        return None
    mz, intensity, offsets = points
    scans = Scans(mz, intensity, offsets, np.full(len(files), np.nan), np.zeros(len(files), np.int8))
    with np.errstate(over="ignore"):
        spectra = each_scan(scans, binning, binning.profile)
        digests = Digest.of_each(mz, intensity, offsets)
    if not (spectra.any(axis=1).all() and np.isfinite(spectra).all()):
        return None
    extents = np.column_stack([mz[offsets[:-1]], mz[offsets[1:] - 1]]).tolist()
    binned = [
        Binned({"spectra": spectrum}, Facts([digest], [[]], extent, polarity=binning.polarity))
        for spectrum, digest, extent in zip(spectra[:, None], digests, extents, strict=True)
    ]
    if not binning.mz_points:  # those of all the files, which are added up for the shard anyway
        binned[0].arrays[SUMS] = mz_sums(mz, intensity, binning).astype(np.float32)
    return binned
