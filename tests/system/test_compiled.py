"""numba's cache only saves time: whatever has happened to it, the answer is the same."""

import runpy
import shutil

import numba
import pytest

PROGRAM = """
from msimg_cli.system.compiled import compiled

@compiled
def square(x):
    return x * x

@compiled
def hypotenuse(a, b):
    if a < 0:
        raise ValueError("negative")
    return (square(a) + square(b)) ** 0.5
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Each call is as a new command, which has only the cache. Gives the function and the cache's files."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "kernels.py").write_text(PROGRAM)

    def started():
        function = runpy.run_path(str(tmp_path / "kernels.py"), run_name="__main__")["hypotenuse"]
        with numba.core.event.install_recorder("numba:compile") as compilations:
            assert function(3, 4) == 5
        return function, bool(compilations.buffer)

    started()
    return started


@pytest.mark.parametrize(("ending", "damage"), [("nbi", b""), ("nbc", b"\x80\x05\x8c\x02\xff\xfe")])
def test_a_damaged_cache_is_mended(start, tmp_path, ending, damage):
    (path,) = tmp_path.glob(f"__pycache__/*.{ending}")
    path.write_bytes(damage)
    assert [start()[1] for _ in range(3)] == [True, True, False]


def test_a_cache_that_can_be_neither_read_nor_written_is_done_without(start, tmp_path):
    (path,) = tmp_path.glob("__pycache__/*.nbi")
    path.unlink()
    path.mkdir()  # permissions would not stop root
    assert start()[1]


def test_an_installation_with_no_folder_for_a_cache_works(start, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert start()[1] and start()[1]


def test_a_functions_own_failure_leaves_the_cache_alone(start):
    with pytest.raises(ValueError, match="negative"):
        start()[0](-1, 2)
    assert not start()[1]
