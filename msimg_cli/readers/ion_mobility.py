"""Summing over ion mobility, which msimg has no axis for."""

from dataclasses import replace

import numpy as np

from msimg_cli.readers.scans import Scans


def summed_frames(block: Scans) -> Scans:
    """One scan for each frame. Its drift bins are scans that share a time, or points that share an m/z."""
    starts = np.ones(len(block), bool)
    if block.pixels is None:
        starts[1:] = (block.rt_seconds[1:] != block.rt_seconds[:-1]) | (np.diff(block.polarity) != 0)
    offsets = np.append(block.offsets[:-1][starts], block.offsets[-1])
    mz, intensity = block.mz, block.intensity
    if block.header.profile is not False and len(mz):  # the area of a profile needs one height at each m/z
        frames = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        order = np.lexsort((mz, frames))
        mz = mz[order]
        firsts = np.flatnonzero(np.append(True, (np.diff(mz) != 0) | (np.diff(frames) != 0)))
        mz, intensity = mz[firsts], np.add.reduceat(intensity[order], firsts, dtype=np.float64)
        offsets = np.searchsorted(firsts, offsets)
    return replace(block.select(starts), mz=mz, intensity=intensity, offsets=offsets)
