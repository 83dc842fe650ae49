"""Which files are binned together, and on what kind of worker."""

from collections.abc import Sequence
from dataclasses import dataclass

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.system.parallel import Workers, forks_are_used, on_cluster

# Starting each kind of worker takes about as long as binning this much on one core.
_PROCESSES_FROM_BYTES, _FORKS_FROM_BYTES = 150_000_000, 10_000_000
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
    def work(text_discount: int) -> float:
        return sum((t.size + _FILE_OVERHEAD_BYTES) / (text_discount if t.is_text else 1) for t in tasks)

    repays_forks = forks_are_used() and work(1) > _FORKS_FROM_BYTES
    if on_cluster() or repays_forks or work(_TEXT_ON_THREADS) > _PROCESSES_FROM_BYTES:
        return "forks"
    is_large = (t.size * (_TEXT_ON_THREADS if t.is_text else 1) > _THREADS_FROM_FILE_BYTES for t in tasks)
    return "threads" if any(is_large) else "none"
