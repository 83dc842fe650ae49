"""The numbers of a wide table, gathered row by row in memory that stays near their final size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from msimg_cli.tables.blocks import parse_block
from msimg_cli.tables.numbers import decimal_mark, proven_mark, read_number
from msimg_cli.tables.rows import Row

_BATCH_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class Batch:
    rows: list[Row]
    texts: list[list[str]]  # each row's cells outside the numeric columns
    values: np.ndarray  # float32; MISSING or UNREADABLE where a cell is no number


@dataclass
class NumberColumns:
    """Reads the cells at `positions` of rows that are `span` wide. The first rows settle the decimal mark."""

    positions: Sequence[int]
    span: int
    hint: str | None = None  # the decimal mark of the m/z
    mark: str | None = field(default=None, init=False)
    proven: str | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.others = sorted(set(range(self.span)) - set(self.positions))
        self._block = range(self.positions[0], self.positions[-1] + 1)

    def read(self, rows: Iterable[Row]) -> Iterator[Batch]:
        waiting: list[Row] = []
        size = 0
        for row in rows:
            waiting.append(row)
            size += len(row.text)
            if size > _BATCH_CHARACTERS:
                yield self._batch(waiting)
                waiting, size = [], 0
        if waiting:
            yield self._batch(waiting)

    def _batch(self, rows: list[Row]) -> Batch:
        texts, values = self._at_once(rows) or self._row_by_row(rows)
        with np.errstate(over="ignore"):
            return Batch(rows, texts, values.astype(np.float32))

    def _settle(self, text: str, delimiter: str) -> None:
        if self.mark is None:
            self.mark = decimal_mark(text, delimiter, self.hint)
            self.proven = proven_mark(text[:10_000])

    def _at_once(self, rows: list[Row]) -> tuple[list[list[str]], np.ndarray] | None:
        if len(self._block) != len(self.positions):
            return None
        parts = [part for row in rows if (part := row.around(self._block, self.span))]
        if len(parts) < len(rows):
            return None
        text, delimiter = "\n".join(numbers for _, numbers in parts), rows[0].delimiter
        if self.mark is None:
            self._settle(text.replace(",", "\t") if delimiter == "," else text, delimiter)
        values = parse_block(text, delimiter, self.mark, len(self.positions))
        if values is None or len(values) != len(rows):
            return None
        return [texts for texts, _ in parts], values

    def _row_by_row(self, rows: list[Row]) -> tuple[list[list[str]], np.ndarray]:
        cells = [row.at(self.positions) for row in rows]
        if self.mark is None:
            self._settle("\n".join(map("\t".join, cells)), rows[0].delimiter)
        width = len(self.positions)
        values = parse_block("\n".join(map("\t".join, cells)), "\t", self.mark, width)
        if values is None or len(values) != len(rows) or any("\t" in "".join(row) for row in cells):
            values = np.array([[read_number(cell, self.mark) for cell in row] for row in cells])
        return [row.at(self.others) for row in rows], values


class GrowingMatrix:
    """Rows of float32 whose number is not known beforehand."""

    def __init__(self, width: int) -> None:
        self._values = np.empty((0, width), np.float32)
        self._count = 0

    def extend(self, rows: np.ndarray) -> None:
        stop = self._count + len(rows)
        if stop > len(self._values):  # resizing in place lets the system move pages instead of copying them
            self._values.resize((stop + stop // 16, rows.shape[1]), refcheck=False)
        self._values[self._count : stop] = rows
        self._count = stop

    def finish(self) -> np.ndarray:
        self._values.resize((self._count, self._values.shape[1]), refcheck=False)
        return self._values
