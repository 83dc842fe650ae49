"""Predictions as lines of CSV or JSON."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.csv_files import write_csv_rows
from msimg_cli.system.json_files import json_text

Format = Literal["csv", "jsonl"]
_COLUMNS = ("sample", "file", "label", "confidence", "status")
_NUMBER_COLUMNS = ("sample", "file", "value", "lower", "upper", "status")


def _rounded(cell: object) -> object:
    return float(f"{cell:.7g}") if isinstance(cell, float) else cell


def _csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    write_csv_rows(text, rows)
    return text.getvalue()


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

    def header(self) -> str:
        return _csv_text([self.columns]) if self.format == "csv" else ""

    def line(self, prediction: Prediction) -> str:
        before, after = (attrgetter(*names)(prediction) for names in self._fields)
        cells = list(map(_rounded, (*before, *map(prediction.probabilities.get, self.classes), *after)))
        if self.format == "csv":
            return _csv_text([cells])
        cause = {"message": prediction.message} if prediction.message else {}
        return json_text(dict(zip(self.columns, cells, strict=True)) | cause, indent=None) + "\n"
