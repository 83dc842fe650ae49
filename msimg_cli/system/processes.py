"""Worker processes on this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msimg_cli.system.errors import WorkStoppedError

T = TypeVar("T")
R = TypeVar("R")

_inherited: dict[str, Any] = {}  # in a forked worker


def _start_worker(parent: int, inherited: dict[str, Any]) -> None:
    """Leave Ctrl-C to the parent, and do not outlive a parent that is killed."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    _inherited.update(inherited)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def _noticing_deaths() -> Iterator[None]:
    from concurrent.futures import BrokenExecutor

    try:
        yield
    except BrokenExecutor:
        raise WorkStoppedError(
            "a worker process died, most often from lack of memory; "
            "run the command again to resume, with fewer --jobs"
        ) from None


def on_new_processes(tasks: Iterable[Any], jobs: int, threads_each: int | None) -> Iterator[Any]:
    """The results of joblib's delayed `tasks`, in order."""
    import joblib

    with _noticing_deaths():
        with joblib.parallel_config(
            "loky", inner_max_num_threads=threads_each, initializer=_start_worker, initargs=(os.getpid(), {})
        ):
            pool = joblib.Parallel(n_jobs=jobs, return_as="generator", max_nbytes=None)
        yield from pool(tasks)


def can_fork() -> bool:
    """Only on Linux, and only with no other thread, such as a plugin's library may have started."""
    return len(list(Path("/proc/self/task").glob("*"))) == 1


def _on_inherited(index: int) -> Any:
    return _inherited["function"](_inherited["items"][index])


def on_forks(function: Callable[[T], R], items: Sequence[T], jobs: int) -> Iterator[R]:
    """`map(function, items)` on copies of this process, which import nothing and are sent no item.

    They are made by this call, and not on the first result, when a progress bar's thread is running.
    """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    start = os.getpid(), {"function": function, "items": items}
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, start)
    with _noticing_deaths():
        futures = [pool.submit(_on_inherited, index) for index in range(len(items))]
    workers = set(multiprocessing.active_children()) - others

    def results() -> Iterator[R]:
        try:
            with _noticing_deaths():
                yield from (future.result() for future in futures)
        except BaseException:
            for worker in workers:  # or Ctrl-C would wait for the files in hand
                worker.kill()
            raise
        finally:
            pool.shutdown()

    return results()
