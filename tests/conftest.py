"""Fixtures that many tests share. Builders of test input are in `builders/`."""

import os
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

# Tests run on two processes; more threads than cores only slow them.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from builders.models import spectra_model
from msimg_cli import cli
from msimg_cli.datasets.building import extract
from msimg_cli.system import array_cache, parallel, tiles
from msimg_cli.tables import matrix
from msimg_cli.training import matrices

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """Work stays in the test's own process, unless the test passes --jobs."""
    monkeypatch.setattr(parallel, "_pool", parallel._Pool())
    monkeypatch.setenv("MSIMG_JOBS", "1")


@pytest.fixture(autouse=True)
def report_only_where_tested(request, monkeypatch):
    if not request.node.get_closest_marker("report"):
        monkeypatch.setenv("MSIMG_NO_REPORT", "1")


@pytest.fixture
def msimg(capsys):
    """Run a command line in this process, and check its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        outcome = Outcome(cli.run([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def installed_command():
    """The `msimg` executable, for tests that need a process of its own."""
    return str(Path(sys.executable).with_name("msimg"))


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("MSIMG_TEST_DATA")
    if not folder:
        pytest.skip("MSIMG_TEST_DATA does not name the folder of public data")
    return Path(folder)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return spectra_model(tmp_path_factory)


@pytest.fixture
def own_model(model, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(model, tmp_path / "model")


@pytest.fixture
def little_memory(monkeypatch):
    """Call it, and small data is treated as large data is: cached, mapped, and taken in many parts."""

    def shrink(limit=2000):
        monkeypatch.setattr(array_cache, "IN_MEMORY_BYTES", limit)
        monkeypatch.setattr(matrices, "BLOCK_CELLS", limit // 4)
        monkeypatch.setattr(extract, "_PIECE_BYTES", limit)
        monkeypatch.setattr(tiles, "_TILE_BYTES", limit)
        monkeypatch.setattr(matrix, "_BATCH_CHARACTERS", limit // 2)

    return shrink
