"""One way to spread work, over threads, processes or a cluster."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from msimg_cli.system.console import progress
from msimg_cli.system.errors import UsageError

T = TypeVar("T")
R = TypeVar("R")

Workers = Literal["threads", "processes", "none"]


@dataclass
class _Pool:
    jobs: int | None = None
    cluster: Any = None


_pool = _Pool()


def configure(jobs: int | None, cluster: str | None = None) -> None:
    """Set, for this process, how many cores work is spread over, and the Dask scheduler if any."""
    _pool.jobs = jobs
    if cluster:
        try:
            from msimg_cli.system.cluster import Cluster
        except ImportError:
            raise UsageError("--cluster needs Dask; install msimg with the extra [cluster]") from None
        _pool.cluster = Cluster(cluster)


def without_blas_threads() -> None:
    """For a command that spreads files over the cores, on all of which idle BLAS threads would spin."""
    if "numpy" not in sys.modules:  # it reads the setting as it loads
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def disconnect() -> None:
    if on_cluster():
        _pool.cluster.client.close()
        _pool.cluster = None


def _jobs_from_environment() -> int:
    text = os.environ.get("MSIMG_JOBS", "")
    return int(text) if text.isdecimal() else 0


def job_count() -> int:
    """The cores that this process may use."""
    if asked := _pool.jobs or _jobs_from_environment():
        return asked
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_cluster() -> bool:
    return _pool.cluster is not None


def _run_with(jobs: int | None, function: Callable[[T], R], item: T) -> R:
    """A Dask worker does not know how many others share its machine, so it takes one core unless told."""
    _pool.jobs = jobs or _jobs_from_environment() or 1
    return function(item)


def on_threads(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """`map(function, items)`, in order. `items` may be lazy."""
    if jobs < 2:
        yield from map(function, items)
        return
    from collections import deque
    from concurrent.futures import Future, ThreadPoolExecutor

    # Only a few results may wait for the consumer, so that memory does not grow with `items`.
    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(jobs) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _on_processes(function: Callable[[T], R], items: Sequence[T], jobs: int) -> Iterator[R]:
    if on_cluster():
        return _pool.cluster.run(partial(_run_with, None, function, item) for item in items)
    from msimg_cli.system.processes import on_processes

    share = max(1, job_count() // jobs)
    return on_processes((partial(_run_with, share, function, item) for item in items), jobs, share)


def spread(
    function: Callable[[T], R], items: Sequence[T], workers: Workers, title: str = "", most: int | None = None
) -> Iterator[R]:
    """`map(function, items)`, in order, on at most `most` workers, under a bar if it has a `title`.

    Threads suit work that releases the GIL. Work meant for processes goes to the cluster if there is one.
    """
    jobs = min(job_count(), len(items), most or len(items))
    results: Iterator[R]
    if workers == "processes" and (jobs > 1 or on_cluster()):
        results = _on_processes(function, items, jobs)
    else:
        results = on_threads(function, items, jobs if workers == "threads" else 1)
    return progress(results, len(items), title) if title else results


def spread_near_data(function: Callable[[T], R], items: Sequence[T], title: str = "") -> Iterator[R]:
    """For work on stored runs, which releases the GIL: threads on one machine, else the cluster."""
    return spread(function, items, "processes" if on_cluster() else "threads", title)
