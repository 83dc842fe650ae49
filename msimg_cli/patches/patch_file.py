"""patches.json: the chosen places, and which samples were and were not looked at to choose them."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.steps.chain import Preparation
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_versioned

FORMAT, FORMAT_VERSION = "msimg-patches", 2


def _window(binning: Binning, row: int, column: int, size: int) -> Json:
    top, left = row - size // 2, column - size // 2
    bounds = *binning.mz_window(left, left + size), *binning.rt_window(top, top + size)
    return {
        name: round(v, 6)
        for name, v in zip(("mz_min", "mz_max", "rt_min_s", "rt_max_s"), bounds, strict=True)
    }


def describe_patches(
    preparation: Preparation, settings: PatchSettings, training: Dataset, test: Dataset
) -> Json:
    stored = preparation.to_json()
    places: dict[str, Any] = stored.pop("settings")
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "method": preparation.name,
        **places,
        "patches": [
            _window(training.binning, row, column, places["patch_size"]) for row, column in places["centers"]
        ],
        "settings": asdict(settings),
        "uses_labels": settings.rank_by == "contrast",
        "test_samples": test.ids,
        "set_aside": [entry.digest for entry in test.entries],
        "chosen_by": [entry.digest for entry in training.entries],
        "binning": training.binning.to_json(),
        "preparation": stored,
    }


def read_patches(path: Path, dataset: Dataset) -> tuple[Dataset, Json]:
    """`dataset` on the axes that the places lie on, and the file with its places put into `preparation`."""
    stored = read_versioned(path, FORMAT, FORMAT_VERSION)
    try:
        centers, size = np.array(stored["centers"]), stored["patch_size"]
        if centers.dtype.kind != "i" or centers.shape[1:] != (2,) or not isinstance(size, int):
            raise ValueError("centers must be pairs of whole numbers, and patch_size one")
        PatchSettings(len(centers), size)
        places = {key: stored[key] for key in ("centers", "patch_size", "scores")}
        kept = {key: stored[key] for key in ("uses_labels", "set_aside", "chosen_by")}
        preparation, binning = (
            stored["preparation"] | {"settings": places},
            Binning.from_json(stored["binning"]),
        )
    except (KeyError, TypeError, ValueError, MsimgError) as failure:
        raise MsimgError(f"{path}: damaged ({failure!r}); run `msimg select-patches` again") from None
    if not dataset.fits(binning):
        raise MsimgError(
            f"{path}: was chosen on other axes than those of {dataset.path}; "
            "select patches on this dataset, or add its runs to the other one"
        )
    return dataset.on_axes(binning), kept | {"preparation": preparation}
