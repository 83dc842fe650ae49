"""Keeping freed memory for the next array.

glibc hands each large block back to the system, so that the next one must fault its pages in again. That
takes a seventh of the time of binning, and more of training. Other C libraries are left as they are.
"""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4


def _set(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)


@cache
def keep_freed_blocks() -> None:
    """Enough for the blocks in which files are read."""
    _set({_M_MMAP_THRESHOLD: 16 << 20, _M_TRIM_THRESHOLD: 64 << 20})


@cache
def keep_all_freed_memory() -> None:
    """For a network, which frees all its activations at each step."""
    keep_freed_blocks()  # now, so that a later call cannot undo this one
    _set({_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: 2**31 - 1})
