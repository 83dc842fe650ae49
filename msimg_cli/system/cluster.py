"""Work on the workers of a Dask scheduler."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from distributed import Client, KilledWorker

from msimg_cli.system.errors import MsimgError, WorkStoppedError

R = TypeVar("R")


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as failure:
            raise MsimgError(f"{address}: no Dask scheduler answers there ({failure})") from None

    def run(self, tasks: Iterable[Callable[[], R]]) -> Iterator[R]:
        """The results of `tasks`, in order. They wait at the scheduler for workers."""
        futures = deque(self.client.submit(task, pure=False) for task in tasks)
        try:
            while futures:
                yield futures.popleft().result()  # a worker keeps a result for as long as we keep its future
        except KilledWorker:
            raise WorkStoppedError(
                "one task killed several Dask workers, most often from lack of memory; "
                "give them more, and run the command again to resume"
            ) from None
        finally:
            self.client.cancel(list(futures))
