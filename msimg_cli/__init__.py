"""From raw mass-spectrometry files to a classifier. The Python API is described in docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from msimg_cli.system.errors import MsimgError

if TYPE_CHECKING:
    from msimg_cli.datasets.api import bin_files
    from msimg_cli.datasets.dataset import Dataset, open_dataset
    from msimg_cli.prediction.api import Predictor, load_model
    from msimg_cli.prediction.prediction import Prediction
    from msimg_cli.training.api import train
    from msimg_cli.training.estimators import AutoClassifier, AutoRegressor

__version__ = "0.2.0"
__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "Dataset",
    "MsimgError",
    "Prediction",
    "Predictor",
    "bin_files",
    "load_model",
    "open_dataset",
    "train",
]

# Imported on first use, so that `msimg --help` does not wait for NumPy.
_HOMES = {
    "AutoClassifier": "training.estimators",
    "AutoRegressor": "training.estimators",
    "Dataset": "datasets.dataset",
    "Prediction": "prediction.prediction",
    "Predictor": "prediction.api",
    "bin_files": "datasets.api",
    "load_model": "prediction.api",
    "open_dataset": "datasets.dataset",
    "train": "training.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
