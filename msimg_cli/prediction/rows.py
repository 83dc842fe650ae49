"""Predictions as lines of CSV or JSON."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.csv_files import from_text_cell, write_csv_rows
from msimg_cli.system.json_files import json_text

Format = Literal["csv", "jsonl"]
_COLUMNS = ("sample", "file", "label", "confidence", "status")
SIGNATURES = (",".join(_COLUMNS).encode() + b",p_", b', "status": "')


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else float(f"{probability:.7g}")


def _csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    write_csv_rows(text, rows)
    return text.getvalue()


@dataclass(frozen=True)
class Rows:
    classes: Sequence[str]
    format: Format = "csv"

    @property
    def columns(self) -> list[str]:
        return [*_COLUMNS, *(f"p_{name}" for name in self.classes)]

    def header(self) -> str:
        return _csv_text([self.columns]) if self.format == "csv" else ""

    def line(self, prediction: Prediction) -> str:
        cells = [
            *(prediction.sample, prediction.file, prediction.label),
            *(_rounded(prediction.confidence), prediction.status),
            *(_rounded(prediction.probabilities.get(name)) for name in self.classes),
        ]
        if self.format == "csv":
            return _csv_text([cells])
        cause = {"message": prediction.message} if prediction.message else {}
        return json_text(dict(zip(self.columns, cells, strict=True)) | cause, indent=None) + "\n"

    def files_in(self, text: str) -> list[str]:
        """The `file` of each line. Raises `ValueError` if `text` has another format or other classes."""
        if self.format == "jsonl":
            records = [json.loads(line) for line in text.splitlines() if line]
            if any(list(record)[: len(self.columns)] != self.columns for record in records):
                raise ValueError("other keys")
            return [record["file"] for record in records]
        header, *rows = filter(None, csv.reader(io.StringIO(text, newline="")))
        if header[: len(self.columns)] != self.columns:
            raise ValueError("other columns")
        return [from_text_cell(row[1]) for row in rows if len(row) > 1]
