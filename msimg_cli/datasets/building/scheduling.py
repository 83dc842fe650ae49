"""Which files are binned together, and on what kind of worker."""

from collections.abc import Sequence
from dataclasses import dataclass

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.system.parallel import Workers, on_cluster

_PROCESSES_FROM_BYTES = 150_000_000  # starting them takes about as long as binning this much on one core
_THREADS_FROM_FILE_BYTES = 2_000_000  # smaller files are mostly markup, which holds the GIL
_TEXT_ON_THREADS = 100  # times as much: text is binned mostly outside the GIL
_FILE_OVERHEAD_BYTES = 50_000
_BATCH_BYTES = 5_000_000


@dataclass(frozen=True)
class Task:
    file: RawFile
    name: str  # changes whenever the file does
    size: int  # the bytes to read
    is_text: bool


def batches_of(tasks: Sequence[Task], binning: Binning) -> list[list[Task]]:
    batches: list[list[Task]] = []
    room = 0
    overhead = max(_FILE_OVERHEAD_BYTES, binning.n_bins if binning.mode == "spectra" else 0)
    for task in tasks:
        if room <= 0 or (on_cluster() and binning.mode != "spectra"):
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(task)
        room -= task.size + overhead
    return batches


def workers_for(tasks: Sequence[Task]) -> Workers:
    work = sum((t.size + _FILE_OVERHEAD_BYTES) / (_TEXT_ON_THREADS if t.is_text else 1) for t in tasks)
    if on_cluster() or work > _PROCESSES_FROM_BYTES:
        return "processes"
    is_large = (t.size * (_TEXT_ON_THREADS if t.is_text else 1) > _THREADS_FROM_FILE_BYTES for t in tasks)
    return "threads" if any(is_large) else "none"
