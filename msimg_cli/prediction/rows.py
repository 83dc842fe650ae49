"""Predictions as lines of CSV or JSON."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, Literal

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.csv_files import as_text_cell
from msimg_cli.system.json_files import json_text

Format = Literal["csv", "jsonl"]
_COLUMNS = ("sample", "file", "label", "confidence", "status")
_NUMBER_COLUMNS = ("sample", "file", "value", "lower", "upper", "status")
_LINES = csv.writer(SimpleNamespace(write=str), lineterminator="\n")  # so `writerow` returns the line


def _csv_line(cells: Iterable[object]) -> str:
    return _LINES.writerow([as_text_cell(cell) if isinstance(cell, str) else cell for cell in cells])


@dataclass(frozen=True)
class Rows:
    classes: Sequence[str]  # none for a model that predicts a number
    format: Format = "csv"
    per_scan: bool = False  # whether rows may be pixels

    @cached_property
    def _fields(self) -> tuple[Sequence[str], Sequence[str]]:
        """Those of a `Prediction` that come before its probabilities, and those that come after."""
        place = ("x", "y", "spot") if self.per_scan else ("spot",)
        after = "reason", "acquired_at", "model", *place, "batch_used"
        return _COLUMNS if self.classes else _NUMBER_COLUMNS, after

    @cached_property
    def columns(self) -> list[str]:
        before, after = self._fields
        return [*before, *(f"p_{name}" for name in self.classes), *after]

    @cached_property
    def _getters(self) -> list[Callable[[Prediction], Any]]:
        return [attrgetter(*names) for names in self._fields]

    def header(self) -> str:
        return _csv_line(self.columns) if self.format == "csv" else ""

    def line(self, prediction: Prediction) -> str:
        before, after = self._getters
        exact = *before(prediction), *map(prediction.probabilities.get, self.classes), *after(prediction)
        cells = [float(f"{cell:.7g}") if isinstance(cell, float) else cell for cell in exact]
        if self.format == "csv":
            return _csv_line(cells)
        cause = {"message": prediction.message} if prediction.message else {}
        return json_text(dict(zip(self.columns, cells, strict=True)) | cause, indent=None) + "\n"
