"""`bin` on forked workers. Each test has a process of its own, because pytest's has threads."""

import os
import signal
import subprocess
import sys
import time

import pytest

from builders.processes import contents
from msimg_cli.simulation.cohort import Cohort, write_cohort

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

# Each worker says that it has a file, and does what the first argument says before it bins it.
_COMMAND = """
import os, sys, time
from msimg_cli.system import parallel
from msimg_cli import cli
parallel.without_blas_threads()
from msimg_cli.datasets.building import scheduling
from msimg_cli.datasets.building import shards
scheduling._FORKS_FROM_BYTES = scheduling._BATCH_BYTES = 0
first, bin_piece = sys.argv.pop(1), shards.bin_piece
def announced(*arguments):
    os.write(2, b"worker %d\\n" % os.getpid())
    eval(first)
    return bin_piece(*arguments)
shards.bin_piece = announced
cli.main()
"""


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("raw"), Cohort(n_runs=6, n_scans=40))


def started(first, sheet, target):
    command = [sys.executable, "-c", _COMMAND, first, "bin", sheet, "-o", target, "--jobs", "2"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def test_forks_bin_as_one_process_does(msimg, tmp_path, sheet):
    process = started("time.sleep(0.1)", sheet, tmp_path / "forked")
    workers = set(process.communicate()[1].splitlines()) - {f"worker {process.pid}"}
    assert process.returncode == 0 and len(workers) == 2
    msimg("bin", sheet, "-o", tmp_path / "alone")
    assert contents(tmp_path / "forked") == contents(tmp_path / "alone")


def test_a_dead_fork_is_named_as_the_cause(tmp_path, sheet):
    process = started("os._exit(9)", sheet, tmp_path / "runs")
    said = process.communicate()[1]
    assert process.returncode == 1 and "worker process died" in said and "Traceback" not in said


@pytest.mark.parametrize(
    ("send", "stop", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)]
)
def test_busy_forks_end_with_the_command(msimg, tmp_path, sheet, send, stop, status):
    process = started("time.sleep(600)", sheet, tmp_path / "runs")
    assert all(process.stderr.readline().startswith("worker") for _ in range(2))
    time.sleep(0.2)
    send(process.pid, stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]  # the pipe closes with the last of them
    assert process.returncode == status
    assert "6 samples" in msimg("bin", sheet, "-o", tmp_path / "runs").out


def test_a_process_with_another_thread_is_not_forked():
    code = (
        "import threading; from msimg_cli.system.processes import can_fork; alone = can_fork();"
        "threading.Thread(target=threading.Event().wait, daemon=True).start(); print(alone, can_fork())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]
