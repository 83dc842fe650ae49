"""Reading back a file of rows that `predict` wrote, and telling it from any other file."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.csv_files import from_text_cell

_FIELDS = {field.name for field in fields(Prediction)}
_FIRST_COLUMNS = (
    "sample,file,label,confidence,status,p_",
    "sample,file,value,lower,upper,status,",
)


def _check_columns(columns: Iterable[str]) -> None:
    """A file to which somebody has added a column is theirs."""
    names = list(columns)
    if not ",".join(names).startswith(_FIRST_COLUMNS):
        raise ValueError("other columns")
    if not all(name in _FIELDS or name.startswith("p_") for name in names):
        raise ValueError("more columns")


def read_rows(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Each row by column, from CSV or JSON lines. Raises `ValueError` at a line that is not `predict`'s."""
    rest = iter(lines)
    first = next(rest, "")
    try:
        if first.startswith("{"):
            for row in map(json.loads, filter(str.strip, chain([first], rest))):
                _check_columns(row.keys())
                yield row
        elif first:
            table = filter(None, csv.reader(chain([first], rest)))
            _check_columns(columns := [from_text_cell(name) for name in next(table, [])])
            yield from (dict(zip(columns, map(from_text_cell, cells), strict=True)) for cells in table)
    except (AttributeError, csv.Error) as failure:
        raise ValueError(failure) from None


def is_file_of_rows(path: Path) -> bool:
    """Whether `predict` wrote all of it. A watcher that was killed may have left half a last line."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            first = file.readline(1 << 20)
            for _ in read_rows(chain([first], (line for line in file if line.endswith("\n")))):
                pass
        except ValueError:
            return False
    return bool(first)
