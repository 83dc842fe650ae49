"""Predictions on their way out: rows to stdout or a file, which is replaced only if it holds such rows."""

import csv
import errno
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.rows import Rows
from msimg_cli.system import console
from msimg_cli.system.csv_files import from_text_cell
from msimg_cli.system.outputs import output_file

_FIELDS = {field.name for field in fields(Prediction)}
_FIRST_COLUMNS = (
    "sample,file,label,confidence,status,p_",
    "sample,file,value,lower,upper,status,",
)


def to_stdout(line: str) -> None:
    if sys.stdout.isatty() and line:
        line = console.printable(line.removesuffix("\n")) + "\n"
    try:
        print(line, end="", flush=True)
    except OSError as failure:
        if sys.platform == "win32" and failure.errno == errno.EINVAL:  # its word for a closed pipe
            raise BrokenPipeError(errno.EPIPE, "closed pipe") from None
        raise


@contextmanager
def line_writer(output: Path | None, force: bool) -> Iterator[Callable[[str], object]]:
    """A function that takes lines for stdout, or for a file that appears when the block ends well."""
    if output is None:
        yield to_stdout
        return
    with (
        output_file(output, force, is_file_of_rows) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file.write


def write_rows(predictions: Iterable[Prediction], rows: Rows, write: Callable[[str], object]) -> int:
    """Write each row as soon as it is there. Returns how many are errors."""
    failures = 0
    write(rows.header())
    for prediction in predictions:
        if prediction.status == "error":
            console.error(prediction.message)
            failures += 1
        write(rows.line(prediction))
    return failures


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
