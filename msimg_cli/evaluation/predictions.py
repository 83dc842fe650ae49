"""predictions.csv: what was said of each sample by a model that had not seen it."""

import csv
from pathlib import Path

from msimg_cli.evaluation.result import Scored
from msimg_cli.models.model import PREDICTIONS
from msimg_cli.system.csv_files import from_text_cell, write_csv


def write_predictions(path: Path, scored: Scored) -> None:
    header = ["sample", "group", "fold", "truth", "label", "confidence"]
    rows = [
        [
            *(entry.sample.id, entry.sample.group, fold, entry.sample.label),
            *(scored.classes[probabilities.argmax()], f"{probabilities.max():.6g}"),
            *(f"{probability:.6g}" for probability in probabilities),
            f"x{entry.digest}",
        ]
        for entry, fold, probabilities in zip(
            scored.entries, scored.folds.tolist(), scored.probabilities, strict=True
        )
    ]
    write_csv(path, [[*header, *(f"p_{name}" for name in scored.classes), "digest"], *rows])


def read_predictions(folder: Path, errors: str = "replace") -> list[dict[str, str]]:
    """The rows of a model's file. A published model has none. `errors` is that of `open`."""
    if not (folder / PREDICTIONS).is_file():
        return []
    with (folder / PREDICTIONS).open(encoding="utf-8-sig", errors=errors, newline="") as file:
        rows = csv.DictReader(file, restval="")
        return [{name: from_text_cell(cell) for name, cell in row.items() if name} for row in rows]
