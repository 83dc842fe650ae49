"""predictions.csv: what was said of each sample by a model that had not seen it."""

import csv
from pathlib import Path

import numpy as np

from msimg_cli.evaluation.result import Scored
from msimg_cli.models.model import PREDICTIONS
from msimg_cli.system.csv_files import from_text_cell, write_csv


def write_predictions(path: Path, scored: Scored) -> None:
    if scored.bounds is None:
        header = ["label", "confidence", *(f"p_{name}" for name in scored.classes)]
        confidence = scored.probabilities[np.arange(len(scored.calls)), scored.calls]
        texts = [
            (scored.classes[target], scored.classes[call])
            for target, call in zip(scored.targets, scored.calls, strict=True)
        ]
        numbers = np.column_stack([confidence, scored.probabilities])
    else:
        header, texts = ["value", "lower", "upper"], scored.targets[:, None].tolist()
        numbers = np.column_stack([scored.probabilities, scored.bounds])
    rows = (
        [entry.sample.id, entry.sample.group, fold, *text, *(f"{x:.8g}" for x in own), f"x{entry.digest}"]
        for entry, fold, text, own in zip(
            scored.entries, scored.folds.tolist(), texts, numbers.tolist(), strict=True
        )
    )
    write_csv(path, [["sample", "group", "fold", "truth", *header, "digest"], *rows])


def read_predictions(folder: Path, errors: str = "replace") -> list[dict[str, str]]:
    """The rows of a model's file. A published model has none. `errors` is that of `open`."""
    if not (folder / PREDICTIONS).is_file():
        return []
    with (folder / PREDICTIONS).open(encoding="utf-8-sig", errors=errors, newline="") as file:
        rows = csv.DictReader(file, restval="")
        return [{name: from_text_cell(cell) for name, cell in row.items() if name} for row in rows]
