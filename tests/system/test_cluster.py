"""The same commands on a real Dask scheduler on loopback, with two worker processes."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest
from distributed import LocalCluster

from builders.processes import contents
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.system import parallel


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as started:
        yield started


def pipeline(msimg, sheet, folder, *where):
    runs, patches, tensors, model = (folder / name for name in ("runs", "patches.json", "tensors", "model"))
    msimg("bin", sheet, "-o", runs, *where)
    msimg("select-patches", runs, "-o", patches, "--patches", 4, "--patch-size", 16, *where)
    msimg("build-tensors", runs, "--patches", patches, "-o", tensors, *where)
    msimg("train", runs, "-o", model, "--budget", 2, "--folds", 3, *where)
    return contents(runs), patches.read_bytes(), contents(tensors), (model / "predictions.csv").read_bytes()


def test_results_equal_the_local_ones_though_a_worker_is_killed(msimg, tmp_path, monkeypatch, cluster):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, and every path here is relative
    sheet = write_cohort(Path("raw"), Cohort(n_runs=12, n_scans=40))
    killed = []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            for nanny in cluster.workers.values():
                state = cluster.scheduler.workers.get(nanny.worker_address)
                if state and state.processing and not killed:
                    killed.append(nanny.pid)
                    os.kill(nanny.pid, signal.SIGKILL)
            time.sleep(0.005)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    remote = pipeline(msimg, sheet, Path("remote"), "--cluster", cluster.scheduler_address)
    killer.join()
    assert killed and not parallel.on_cluster()
    assert remote == pipeline(msimg, sheet, Path("local"))


def test_work_runs_on_the_cluster_even_with_a_single_worker(cluster):
    cluster.scale(1)
    cluster.sync(cluster._correct_state)
    parallel.configure(None, cluster.scheduler_address)
    try:
        pids = set(parallel.spread_near_data(lambda _: os.getpid(), range(4)))
    finally:
        parallel.disconnect()
    assert pids and os.getpid() not in pids
