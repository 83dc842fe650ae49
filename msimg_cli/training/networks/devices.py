"""Where a network runs, and in which precision."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import numpy as np
import torch

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.parallel import job_count
from msimg_cli.training.network import Network

CPU = torch.device("cpu")

# torch has one random generator for the whole process, and a Dask worker runs its tasks on threads.
_ONE_FIT_AT_A_TIME = threading.RLock()


def gpu_count(asked: str) -> int:
    """The GPUs that `--device` allows; 0 means the CPU."""
    count = torch.cuda.device_count() if asked != "cpu" and torch.cuda.is_available() else 0
    if asked == "cuda" and not count:
        raise MsimgError(
            "--device cuda: torch finds no CUDA device; it needs an NVIDIA driver and a CUDA build of torch. "
            "Use --device cpu"
        )
    return count


def place(network: Network, device: torch.device) -> Network:
    """Move it there, channels-last: kernels of that layout are the quickest on both CPUs and GPUs."""
    for tensor in network.to(device).parameters():
        if tensor.dim() == 4:
            tensor.data = tensor.data.to(memory_format=torch.channels_last)
    return network


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type in which this hardware multiplies faster than in float32, if there is one."""
    if device.type == "cuda":
        generation = torch.cuda.get_device_capability(device)[0]
        return torch.bfloat16 if generation >= 8 else torch.float16 if generation == 7 else None
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


def send(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Copy to the device without waiting for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


@contextmanager
def free_gpu(names: Sequence[str], folder: Path) -> Iterator[int]:
    """Hold the first of these GPUs that no other fold holds, and give its index. `folder` has the locks."""
    while True:
        for index, name in enumerate(names):
            lock = filelock.FileLock(folder / f"gpu-{name}.lock", timeout=0.05)
            with suppress(filelock.Timeout):
                lock.acquire()
            if lock.is_locked:
                try:
                    yield index
                finally:
                    lock.release()
                return


@contextmanager
def claim(asked: str, folder: Path) -> Iterator[torch.device]:
    """The device for one fit. Fits that give the same `folder` get different GPUs."""
    count = gpu_count(asked)
    with _ONE_FIT_AT_A_TIME:
        torch.set_num_threads(job_count())
        if not count:
            yield CPU
            return
        torch.backends.cudnn.benchmark = True
        # Not by number: on a cluster each worker may see a different GPU as its number 0.
        names = [str(torch.cuda.get_device_properties(index).uuid) for index in range(count)]
        with free_gpu(names, folder) as index, torch.cuda.device(index):
            yield torch.device("cuda", index)
            torch.cuda.empty_cache()
