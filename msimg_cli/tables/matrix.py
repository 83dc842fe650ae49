"""Reading the columns of numbers in a wide table, a batch of rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from msimg_cli.system.parallel import job_count, on_threads
from msimg_cli.tables.blocks import count_slow_characters, parse_block
from msimg_cli.tables.numbers import decimal_mark, proven_mark, read_number
from msimg_cli.tables.rows import Row

_BATCH_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class Batch:
    rows: list[Row]
    texts: list[list[str]]  # each row's cells outside the numeric columns
    values: np.ndarray  # float32; MISSING or UNREADABLE where a cell is no number
    counted: bool  # each row is known to have as many cells as the header


@dataclass(frozen=True)
class _Cut:
    """Rows with their numbers set apart as one text, which is empty where quotes are in the way."""

    rows: list[Row]
    texts: list[list[str]]
    numbers: str
    mark: str | None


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
        """Rows are read in order on this thread, and their numbers are parsed on all."""
        for cut, values in on_threads(self._parse, map(self._cut, _batches(rows)), job_count()):
            if values is None:
                yield self._cell_by_cell(cut.rows, cut.mark)
            else:
                yield Batch(cut.rows, cut.texts, values, counted=True)

    def _cut(self, rows: list[Row]) -> _Cut:
        delimiter, in_one_block = rows[0].delimiter, len(self._block) == len(self.positions)
        parts = [part for row in rows if in_one_block and (part := row.around(self._block, self.span))]
        if len(parts) < len(rows):
            parts = []
        numbers = "\n".join([*(numbers for _, numbers in parts), ""])
        if self.mark is None and not (parts and delimiter == "," and "." not in numbers):
            cells = numbers.replace(delimiter, "\t") if parts else _joined(rows, self.positions)
            self.mark = decimal_mark(cells, delimiter, self.hint)
            self.proven = proven_mark(cells[:10_000])
        return _Cut(rows, [texts for texts, _ in parts], numbers, self.mark)

    def _parse(self, cut: _Cut) -> tuple[_Cut, np.ndarray | None]:
        values = parse_block(cut.numbers, cut.rows[0].delimiter, cut.mark, len(self.positions))
        return cut, _narrow(values) if values is not None and len(values) == len(cut.rows) else None

    def _cell_by_cell(self, rows: list[Row], mark: str | None) -> Batch:
        values = parse_block(_joined(rows, self.positions), "\t", mark, len(self.positions))
        if values is None or len(values) != len(rows):
            count_slow_characters(sum(len(row.text) for row in rows))
            values = np.array([[read_number(cell, mark) for cell in row.at(self.positions)] for row in rows])
        return Batch(rows, [row.at(self.others) for row in rows], _narrow(values), counted=False)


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


def _joined(rows: Sequence[Row], positions: Sequence[int]) -> str:
    return "\n".join("\t".join(row.at(positions)) for row in rows)


def _narrow(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
