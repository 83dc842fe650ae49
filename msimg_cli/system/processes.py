"""Worker processes on this machine."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import TypeVar

import joblib

from msimg_cli.system.errors import WorkStoppedError

R = TypeVar("R")


def _end_with(parent: int) -> None:
    if sys.platform == "win32":  # there getppid never changes, and may name the launcher of a venv
        from msimg_cli.system.windows import wait_for_process

        wait_for_process(parent)
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
    os._exit(1)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive a parent that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def on_processes(tasks: Iterable[Callable[[], R]], jobs: int, threads_each: int) -> Iterator[R]:
    """The results of `tasks`, in order."""
    with joblib.parallel_config(
        "loky", inner_max_num_threads=threads_each, initializer=_start_worker, initargs=(os.getpid(),)
    ):
        pool = joblib.Parallel(n_jobs=jobs, return_as="generator", max_nbytes=None)
    try:
        yield from pool(joblib.delayed(task)() for task in tasks)
    except BrokenExecutor:
        raise WorkStoppedError(
            "a worker process died, most often from lack of memory; "
            "run the command again to resume, with fewer --jobs"
        ) from None
