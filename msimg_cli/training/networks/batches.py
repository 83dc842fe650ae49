"""Prepared samples to batches on a device. Patches travel sparse, and become dense only there."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from msimg_cli.datasets.stack import Stack
from msimg_cli.training.networks.devices import send

_FORWARD_CELLS = 1 << 17  # of input, so that on a CPU the activations stay in its cache
_GPU_FORWARD_CELLS = 1 << 22


def _expand(stacks: Sequence[Stack], device: torch.device, dtype: torch.dtype) -> Tensor:
    patches, height, width = stacks[0].shape
    # torch indexes with no unsigned type. Sides are far below 2**15, so the bits read the same as int16.
    counts = send(np.concatenate([stack.counts for stack in stacks]).view(np.int16), device)
    columns = send(np.concatenate([stack.columns for stack in stacks]).view(np.int16), device)
    values = send(np.concatenate([stack.values for stack in stacks]), device)
    dense = torch.zeros((len(stacks), height, width, patches), dtype=dtype, device=device)
    sample, patch, row = (torch.arange(size, device=device) for size in (len(stacks), patches, height))
    line_starts = (sample[:, None, None] * height + row) * (width * patches) + patch[:, None]
    # Told the output's size, repeat_interleave need not wait for the device to add up the counts.
    cells = line_starts.flatten().repeat_interleave(counts.long(), output_size=len(values))
    # Not `scatter_`, which on a CPU copies a 16-bit tensor to float32 and back.
    dense.view(-1).index_put_((cells.add_(columns, alpha=patches),), values.to(dtype))
    return dense.permute(0, 3, 1, 2)


def load_batch(
    features: Sequence[Any],
    rows: Sequence[int] | np.ndarray,
    device: torch.device,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """A new tensor of these rows; images are channels-last."""
    chosen = [features[row] for row in rows]
    if isinstance(chosen[0], Stack):
        return _expand(chosen, device, dtype)
    batch = send(np.stack(chosen, dtype=np.float32), device).to(dtype)
    return batch.contiguous(memory_format=torch.channels_last) if batch.dim() == 4 else batch


def shuffled(rows: np.ndarray, batch_size: int, random: np.random.Generator) -> list[np.ndarray]:
    """Batches of nearly equal size. None is a single sample, which batch norm cannot normalise."""
    count = max(1, min(-(-len(rows) // batch_size), len(rows) // 2))
    return np.array_split(random.permutation(rows), count)


@torch.no_grad()
def outputs(
    function: Callable[[Tensor], Tensor],
    features: Sequence[Any],
    device: torch.device,
) -> Iterator[Tensor]:
    """`function` of each batch in turn, in true float32, as ONNX Runtime computes it."""
    rows = np.arange(len(features))
    cells = _GPU_FORWARD_CELLS if device.type == "cuda" else _FORWARD_CELLS
    step = max(1, cells // int(np.prod(features[0].shape)))
    for start in range(0, len(rows), step):
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            output = function(load_batch(features, rows[start : start + step], device))
        yield output
