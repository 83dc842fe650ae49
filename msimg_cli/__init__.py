"""From raw mass-spectrometry files to a classifier. The Python API is described in docs/python.md."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from msimg_cli.system.errors import MsimgError

if TYPE_CHECKING:
    from msimg_cli.datasets.dataset import Dataset, open_dataset
    from msimg_cli.prediction.api import Predictor, load_model
    from msimg_cli.prediction.prediction import Prediction

__version__ = "0.1.0"
__all__ = ["Dataset", "MsimgError", "Prediction", "Predictor", "load_model", "open_dataset"]

# Imported on first use, so that `msimg --help` does not wait for NumPy.
_HOMES = {
    "Dataset": "datasets.dataset",
    "open_dataset": "datasets.dataset",
    "Predictor": "prediction.api",
    "load_model": "prediction.api",
    "Prediction": "prediction.prediction",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
