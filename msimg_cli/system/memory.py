"""Keeping freed memory for the next array."""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@cache
def keep_all_freed_memory() -> None:
    """For work that takes and frees large arrays over and over, such as the steps of a network.

    glibc hands each large block back to the system, so the next one must fault its pages in anew.
    Other C libraries are left as they are.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
