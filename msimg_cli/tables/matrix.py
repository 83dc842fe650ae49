"""Reading the columns of numbers in a table, a batch of rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.tables.numbers import decimal_mark, parse_block, proven_mark, read_number
from msimg_cli.tables.rows import Row

_BATCH_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class Batch:
    rows: list[Row]
    texts: list[list[str]]  # each row's cells outside the numeric columns
    values: np.ndarray  # float32; MISSING or UNREADABLE where a cell is no number
    counted: bool  # each row is known to have as many cells as the header


class NumberColumns:
    """Reads the cells at `positions` of rows that are `span` wide. The first rows settle the decimal mark."""

    def __init__(self, positions: Sequence[int], span: int, hint: str | None) -> None:
        """`hint` is the decimal mark of the m/z, if they prove one."""
        self.positions, self.span, self.hint = positions, span, hint
        self.others = sorted(set(range(span)) - set(positions))
        self.mark: str | None = None
        self.proven: str | None = None

    def read(self, rows: Iterable[Row]) -> Iterator[Batch]:
        for batch in _batches(rows):
            yield self._as_one_block(batch) or self._cell_by_cell(batch)

    def _as_one_block(self, rows: list[Row]) -> Batch | None:
        """Parse the numbers without splitting them, if they stand side by side and have no quotes."""
        block, delimiter = range(self.positions[0], self.positions[-1] + 1), rows[0].delimiter
        if len(block) > len(self.positions):
            return None
        parts = [part for row in rows if (part := row.around(block, self.span))]
        numbers = "\n".join(numbers for _, numbers in parts)
        if self.mark is None and parts and (delimiter != "," or "." in numbers):
            self._settle_mark(numbers.replace(delimiter, "\t"), delimiter)
        values = parse_block(numbers, delimiter, self.mark, len(block))
        if values is None or len(values) != len(rows):
            return None
        return Batch(rows, [texts for texts, _ in parts], _narrow(values), counted=True)

    def _cell_by_cell(self, rows: list[Row]) -> Batch:
        cells = [row.at(self.positions) for row in rows]
        numbers = "\n".join(map("\t".join, cells))
        if self.mark is None:
            self._settle_mark(numbers, rows[0].delimiter)
        values = parse_block(numbers, "\t", self.mark, len(self.positions))
        if values is None or len(values) != len(rows):
            values = np.array([[read_number(cell, self.mark) for cell in line] for line in cells])
        return Batch(rows, [row.at(self.others) for row in rows], _narrow(values), counted=False)

    def _settle_mark(self, numbers: str, delimiter: str) -> None:
        self.mark, self.proven = decimal_mark(numbers, delimiter, self.hint), proven_mark(numbers[:10_000])


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    waiting: list[Row] = []
    size = 0
    for row in rows:
        waiting.append(row)
        size += len(row.text)
        if size > _BATCH_CHARACTERS:
            yield waiting
            waiting, size = [], 0
    if waiting:
        yield waiting


def _narrow(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
