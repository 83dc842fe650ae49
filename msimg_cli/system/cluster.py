"""Dask as joblib's back end."""

from collections.abc import Iterable, Iterator
from typing import Any

import joblib
from distributed import Client, KilledWorker
from joblib._dask import DaskDistributedBackend
from joblib.parallel import SequentialBackend

from msimg_cli.system.errors import MsimgError, WorkStoppedError


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        """joblib would work on this machine while there is one worker, and give up while there is none."""
        return 2

    def get_nested_backend(self) -> tuple[Any, int]:
        return SequentialBackend(nesting_level=1), 1


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as failure:
            raise MsimgError(f"{address}: no Dask scheduler answers there ({failure})") from None

    def run(self, tasks: Iterable[Any]) -> Iterator[Any]:
        """The results of joblib's delayed `tasks`, in order. They wait at the scheduler for workers."""
        backend = _Backend(client=self.client)
        try:
            yield from joblib.Parallel(-1, backend, "generator", batch_size=1, pre_dispatch="all")(tasks)
        except KilledWorker:
            raise WorkStoppedError(
                "one task killed several Dask workers, most often from lack of memory; "
                "give them more, and run the command again to resume"
            ) from None
