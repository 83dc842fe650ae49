import os
import resource
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from builders.networks import random_stack
from msimg_cli.steps.features import keep
from msimg_cli.system.array_cache import ArrayCache


@pytest.mark.parametrize("as_on_windows", [False, True])
def test_arrays_come_back_as_they_went_in_on_any_thread(little_memory, monkeypatch, as_on_windows):
    little_memory(100)
    if as_on_windows:
        monkeypatch.delattr(os, "preadv")
    grid = np.arange(60).reshape(6, 10)
    arrays = [grid[:1].astype("f4"), grid.T, grid[:0], np.array(2.5), grid[::2, ::3].astype("f2")] * 40
    cache = ArrayCache(arrays)
    with ThreadPoolExecutor(4) as pool:
        for got, expected in zip(pool.map(cache.__getitem__, range(200)), arrays, strict=True):
            assert_array_equal(got, expected, strict=True)
    assert_array_equal(cache.rows(1, 3, 7), grid.T[3:7])


def test_stacks_of_patches_are_kept_too(little_memory):
    little_memory(100)
    stacks = [random_stack((2, 9, 9), seed, share) for seed, share in enumerate([0.5, 0, 1, 0.2])]
    assert_array_equal(list(keep(stacks)[1:]), stacks[1:])


def test_a_full_temporary_folder_is_named_with_the_remedy():
    def small_files_only():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    code = "import msimg_cli.system.array_cache as s; s.IN_MEMORY_BYTES = 0; s.ArrayCache([s.np.ones(99)])"
    ended = subprocess.run(
        [sys.executable, "-c", code], preexec_fn=small_files_only, capture_output=True, text=True
    )
    assert f"set TMPDIR to a folder with more room: {tempfile.gettempdir()!r}" in ended.stderr
    assert "Exception ignored" not in ended.stderr
