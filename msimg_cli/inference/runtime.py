"""ONNX Runtime, set up so that it sends nothing anywhere and never leaves CUDA in silence."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from msimg_cli.errors import MsimgError
from msimg_cli.parallel import job_count

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_BATCH_CELLS = 1 << 21
_SMALL_GRAPH_BYTES = 1 << 20  # below this, starting threads costs more than they save


class Graph:
    """One ONNX graph from a float32 batch to probabilities."""

    def __init__(self, content: bytes, device: str = "cpu") -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1 if len(content) < _SMALL_GRAPH_BYTES else job_count()
        # Idle threads must not spin: files are being read on the same cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = [_CUDA, _CPU] if device == "cuda" else [_CPU]
        no_cuda = MsimgError(
            "--device cuda: ONNX Runtime cannot use CUDA here; it needs an NVIDIA driver, "
            "CUDA and cuDNN. Use --device cpu"
        )
        with redirect_stdout(sys.stderr):  # it reports trouble with CUDA on stdout
            if device == "cuda":
                if _CUDA not in onnxruntime.get_available_providers():
                    raise no_cuda
                onnxruntime.set_default_logger_severity(4)
                onnxruntime.preload_dlls()
            try:
                self._session = onnxruntime.InferenceSession(content, options, providers, enable_fallback=0)
            except Exception as failure:
                if device == "cuda":
                    raise no_cuda from failure
                raise MsimgError(f"the model's ONNX graph does not load: {failure}") from failure
        if self._session.get_providers()[0] != providers[0]:
            raise no_cuda
        self._input = self._session.get_inputs()[0].name

    def run(self, features: Sequence[Any]) -> np.ndarray:
        """float64 (samples, classes)."""
        step = max(1, _BATCH_CELLS // int(np.prod(features[0].shape)))
        parts = []
        for start in range(0, len(features), step):
            rows = [np.asarray(feature, np.float32) for feature in features[start : start + step]]
            batch = rows[0][None] if len(rows) == 1 else np.stack(rows)
            parts.append(self._session.run(None, {self._input: batch})[0])
        return np.concatenate(parts, dtype=np.float64)
