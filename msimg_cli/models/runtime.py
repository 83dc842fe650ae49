"""ONNX Runtime, set up so that it sends nothing anywhere and never leaves CUDA in silence."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from typing import Any

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.parallel import job_count

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_LEAST_BATCH_CELLS, _MOST_BATCH_CELLS = 1 << 16, 1 << 21
_SMALL_GRAPH_BYTES = 1 << 20  # below this, starting threads costs more than they save

_Runner = Callable[[Sequence[Any]], np.ndarray]


def _start(content: bytes, device: str) -> _Runner:
    """A function from a few samples' inputs to their probabilities."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1 if len(content) < _SMALL_GRAPH_BYTES else job_count()
    # Idle threads must not spin: files are being read on the same cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A graph can name files of weights, which would be looked for in the working folder.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    # TensorFloat-32 keeps three digits, so probabilities would differ from the CPU's.
    providers = [(_CUDA, {"use_tf32": "0"}), _CPU] if device == "cuda" else [_CPU]
    no_cuda = MsimgError(
        "--device cuda: ONNX Runtime cannot use CUDA here; it needs an NVIDIA driver and: "
        'pip uninstall onnxruntime, then pip install "onnxruntime-gpu[cuda,cudnn]" (CUDA 13, cuDNN 9). '
        "Or use --device cpu"
    )
    with redirect_stdout(sys.stderr) if device == "cuda" else nullcontext():  # it reports trouble on stdout
        if device == "cuda":
            if _CUDA not in onnxruntime.get_available_providers():
                raise no_cuda
            onnxruntime.set_default_logger_severity(4)
            onnxruntime.preload_dlls()
        try:
            session = onnxruntime.InferenceSession(content, options, providers, enable_fallback=0)
        except Exception as failure:
            if device == "cuda":
                raise no_cuda from failure
            raise MsimgError(f"the model's ONNX graph does not load: {failure}") from failure
    if device == "cuda" and session.get_providers()[0] != _CUDA:
        raise no_cuda
    name = session.get_inputs()[0].name

    def run(features: Sequence[Any]) -> np.ndarray:
        batch = np.asarray(features[0])[None] if len(features) == 1 else features  # a large one is not copied
        return session.run(None, {name: np.ascontiguousarray(batch, np.float32)})[0]

    return run


class Graph:
    """One ONNX graph from a float32 batch to probabilities. Several threads may run it at once."""

    def __init__(self, content: bytes, device: str = "cpu") -> None:
        self._run = _start(content, device)
        # A small batch stays in a CPU's cache. A large one pays where the weights cannot.
        cells = len(content) // 16 if device == "cpu" else _MOST_BATCH_CELLS
        self._batch_cells = min(max(cells, _LEAST_BATCH_CELLS), _MOST_BATCH_CELLS)

    def run(self, features: Sequence[Any]) -> np.ndarray:
        """float64 (samples, classes)."""
        step = max(1, self._batch_cells // math.prod(features[0].shape))
        batches = (features[start : start + step] for start in range(0, len(features), step))
        return np.concatenate([self._run(batch) for batch in batches], dtype=np.float64)
