"""Commands that are killed, or whose worker or disk fails, and are then run again."""

import os
import resource
import signal
import subprocess

import pytest

from builders.processes import contents, stopped_at_file
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.system import parallel
from msimg_cli.system.errors import WorkStoppedError

STOPS = [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)]


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("raw"), Cohort(n_runs=6, n_scans=40))


@pytest.mark.parametrize(("stop", "status"), STOPS)
def test_bin_resumes(msimg, tmp_path, sheet, stop, status):
    ended = stopped_at_file(4, stop, "bin", sheet, "-o", tmp_path / "runs")
    assert ended.returncode == status and "Traceback" not in ended.stderr
    assert not (tmp_path / "runs").exists()
    assert "3 newly binned" in msimg("bin", sheet, "-o", tmp_path / "runs").out
    msimg("bin", sheet, "-o", tmp_path / "undisturbed")
    assert contents(tmp_path / "runs") == contents(tmp_path / "undisturbed")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["runs", "undisturbed"]


def test_a_dataset_that_is_killed_while_it_grows_is_as_it_was(msimg, tmp_path, sheet):
    target = tmp_path / "runs"
    msimg("bin", *sorted(sheet.parent.glob("*.mzML"))[:2], "-o", target)
    before = contents(target)
    assert stopped_at_file(3, signal.SIGKILL, "bin", sheet, "-o", target).returncode < 0
    assert before.items() <= contents(target).items()
    assert "6 samples as runs, 2 newly binned" in msimg("bin", sheet, "-o", target).out
    assert len(contents(target / "shards")) == 6


@pytest.mark.parametrize(("stop", "status"), STOPS)
def test_build_tensors_resumes(msimg, tmp_path, sheet, stop, status):
    msimg("bin", sheet, "-o", tmp_path / "runs")
    msimg("select-patches", tmp_path / "runs", "-o", tmp_path / "p.json", "--patches", 4, "--patch-size", 16)
    build = "build-tensors", tmp_path / "runs", "--patches", tmp_path / "p.json", "-o"
    assert stopped_at_file(3, stop, *build, tmp_path / "tensors").returncode == status
    assert not (tmp_path / "tensors").exists()
    msimg(*build, tmp_path / "tensors")
    msimg(*build, tmp_path / "undisturbed")
    assert contents(tmp_path / "tensors") == contents(tmp_path / "undisturbed")


def test_a_full_disk_gets_one_line_and_the_old_dataset_stays(msimg, installed_command, tmp_path, sheet):
    msimg("bin", sheet, "-o", tmp_path / "runs")
    before = contents(tmp_path / "runs")
    ended = subprocess.run(
        [installed_command, "bin", sheet, "-o", tmp_path / "runs", "--force", "--bin-size", "0.02"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 1 and ended.stderr.count("\n") == 1 and "too large" in ended.stderr
    assert contents(tmp_path / "runs") == before


def test_a_dead_worker_is_named_as_the_cause():
    parallel.configure(2)
    with pytest.raises(WorkStoppedError, match="worker process died"):
        list(parallel.spread(os._exit, [1, 1], "processes"))
