"""Refusing a network that could not be trained or saved, before it is allocated."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import Network, parameter_count

_ONNX_BYTES = 2**31 - 2**20  # protobuf's limit, less room for the graph
_TRAINING_COPIES = 6  # weights, gradients, Adam's two moments, the best epoch and the one that it replaces
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    """In bytes. In a container psutil sees the memory of the host."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no such file, or "max"
        free = min(free, int(_CONTAINER_LIMIT.read_bytes()))
    return int(free)


def check_fits(build: Callable[[], Network], backbone: str) -> None:
    with torch.device("meta"):  # shapes, and no memory
        parameters = parameter_count(build())
    needed, free = 4 * _TRAINING_COPIES * parameters, free_memory()
    if needed > free:
        cause = f"needs {needed / 1e9:.1f} GB of memory to train, and {free / 1e9:.1f} GB is free"
    elif 4 * parameters > _ONNX_BYTES:
        cause = "is past the 2 GB that an ONNX file holds"
    else:
        return
    raise MsimgError(
        f"{backbone} with the paper's head has {parameters / 1e6:,.0f} million parameters on this input, "
        f"which {cause}; use --head compact or fewer bins"
    )
