"""A table's cells, and the layouts in which a dialect says what they mean."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, dropwhile, islice
from pathlib import Path

from msimg_cli.tables.feature_names import Family, Features, find_family
from msimg_cli.tables.names import build_of, find_column, is_corner, is_fact, is_mz_name, key, standard_names
from msimg_cli.tables.numbers import UNREADABLE, is_number, read_number
from msimg_cli.tables.rows import Row
from msimg_cli.tables.text import is_text
from msimg_cli.tables.workbook import is_workbook

_TITLE_ROWS, _LEADING_COLUMNS, _SAMPLED_ROWS = 30, 200, 30
_UNIT = re.compile(
    r"[(\[].*[)\]]|-*|%|s|sec|min|Da|Th|m/z|ppm|a\.u\.|counts|cps|[mµun]M|[mµun]?g(/[md]?[lL])?"
)
_NEARLY_A_NUMBER = re.compile(r"#.*[!?]|[\d.,．]+( ?%| [a-zA-Zµ/]{1,5})?")


def is_table(path: Path) -> bool:
    return is_text(path) or is_workbook(path)


@dataclass(frozen=True)
class Expected:
    """What the other inputs, the options and the model say of a table before it is read."""

    is_listed: Callable[[str], bool] | None = None  # whether a sheet names this sample; None with no sheet
    label_column: str = "label"
    features: frozenset[str] = frozenset()  # the names that the model or dataset has
    may_lack_values: bool = False
    is_no_sheet: bool = False


@dataclass(frozen=True)
class Table:
    """The rows of a file that are not empty: the first few hundred, and the rest to be read once."""

    path: Path
    head: list[Row]
    rest: Iterator[Row]
    expected: Expected = field(default_factory=Expected)

    def rows(self) -> Iterator[Row]:
        return chain(self.head, self.rest)

    def header_at(self, position: int) -> "Header":
        below = list(dropwhile(gives_units, self.head[position + 1 :]))
        return Header(self.head[position], self.head[:position], below, self.rest, self)

    def section(self, rows: Iterable[Row]) -> "Header":
        """A table within the file, from its rows, of which the first is its header."""
        rows = iter(rows)
        return Header(next(rows), [], list(islice(rows, _SAMPLED_ROWS)), rows, self)

    def find_header(self, *keys: str) -> "Header | None":
        """The first row that has a cell for each of `keys`: names in lower case, letters and digits only."""
        found = (n for n, present in enumerate(self._keys) if present.issuperset(keys))
        return next(map(self.header_at, found), None)

    def find_any_header(self, *choices: Sequence[str]) -> "Header | None":
        """What `find_header` gives for the first of several sets of keys that it finds."""
        return next(filter(None, (self.find_header(*keys) for keys in choices)), None)

    def widest_header(self) -> "Header":
        """The first row that is as wide as the table, but for the corner cell that R leaves out."""
        head = self.head
        rows = [
            (n, row) for n, row in enumerate(head) if not row.text.startswith("#") or is_corner(row.first)
        ]
        widths = Counter(row.width for _, row in rows)
        width = max(widths, key=lambda n: (widths[n] * n, n), default=0)
        span = max((row.span for _, row in rows if row.width == width), default=0)
        # A title may have more commas than the table has columns.
        fits = (n for n, row in rows if row.width >= width and (row.width <= span or is_corner(row.first)))
        n = next(fits, 0)
        is_cornerless = n and head[n - 1].width == width - 1 > 1 and not is_corner(head[n].first)
        return self.header_at(n - 1 if is_cornerless and not standard_names(head[n].cells) else n)

    @cached_property
    def _keys(self) -> list[set[str]]:
        starts = (row.cells if len(row.text) < 5000 else _leading(row) for row in self.head[:_TITLE_ROWS])
        return [{key(cell) for cell in cells if not cell[:1].isdigit()} for cells in starts]


def _leading(row: Row) -> list[str]:
    return row.text[:5000].split(row.delimiter, _LEADING_COLUMNS)[:-1]


@dataclass(frozen=True)
class Header:
    """A table as seen from the row that names its columns."""

    row: Row
    above: list[Row]
    below: list[Row]  # only the first rows
    rest: Iterator[Row]
    table: Table

    @cached_property
    def names(self) -> list[str]:
        """The header's cells, with the corner that R's write.table leaves out above its row names."""
        names, width, rows = self.row.at(range(self.row.span)), self.row.width, self.below[:_SAMPLED_ROWS]
        if max((row.width for row in rows), default=0) != width + 1 or not names[0]:
            return names
        if not all(row.span > width for row in rows) or find_column(names, ["sample"]) is not None:
            return names
        if len(names) > width:  # a spreadsheet has filled the row up, or else the last column has no name
            lacks_corner = build_of(names[0]) == build_of(names[1]) and not is_corner(names[0])
        else:
            lacks_corner = not standard_names(names[:1]) or (len(rows) > 1 and is_fact(names[0]))
            lacks_corner &= not is_corner(names[0]) or not is_number(rows[0].first)
        quoted = all(row.text.startswith('"') for row in rows) and len(names) == width
        return ["", *names[:width]] if lacks_corner or quoted else names

    @cached_property
    def family(self) -> Family:
        return find_family(self.names)

    def find(self, *keys: str) -> int | None:
        """The column of the first of `keys` that is there."""
        return find_column(self.names, keys)

    def matching(self, *patterns: str) -> dict[int, str]:
        """The columns whose names match the first of `patterns` that any does, with what its group caught."""
        for pattern in map(re.compile, patterns, [re.IGNORECASE] * len(patterns)):
            if found := {n: m[1] for n, name in enumerate(self.names) if (m := pattern.fullmatch(name))}:
                return found
        return {}

    @cached_property
    def corner(self) -> int:
        """The column that names the rows: the first, unless that has mere numbers and another has the ids."""
        if is_corner(self.names[0]) or is_fact(self.names[0]) or are_words(self.column(0)):
            return 0
        last = self.names.index(self.row.cells[-1])
        headed = (n for n in (*range(min(last, _LEADING_COLUMNS)), last) if is_corner(self.names[n]))
        return next((n for n in headed if is_mz_name(self.names[n]) or are_words(self.column(n))), 0)

    @cached_property
    def _sampled(self) -> list[Row]:
        rows = (row for row in self.below if not (_is_title(row.first) or self._is_remark(row)))
        return list(islice(rows, _SAMPLED_ROWS))

    def column(self, position: int) -> list[str]:
        """The first cells of a column, without those in rows of facts."""
        return [row.cell(position) for row in self._sampled]

    def body(self) -> Iterator[Row]:
        """The rows under the header, without comments or the copies of the header that joined files have."""
        rows = chain(self.below, self.rest)
        return (row for row in rows if row.text != self.row.text and not self._is_remark(row))

    def _is_remark(self, row: Row) -> bool:
        """An id may start with # too, and its row must not be lost for lacking a cell."""
        if row.text.startswith(("# ", "##")):
            return row.width == 1 or row.span != self.row.span
        return row.text.startswith("#") and row.span == 1 < self.row.span and not row.text[1:2].isdigit()


def gives_units(row: Row) -> bool:
    return bool(_UNIT.fullmatch(row.first)) and row.width > 1 and all(map(_UNIT.fullmatch, row.cells))


def _is_title(cell: str) -> bool:
    return len(cell) > 1 and (is_fact(cell) or is_mz_name(cell))


def are_words(cells: Sequence[str]) -> bool:
    """Whether cells are mostly words. An error such as #REF!, and 12 mV, stand where a number was."""
    others = [cell for cell in cells if not is_number(cell)]
    words = sum(
        read_number(cell, ".") == UNREADABLE for cell in others if not _NEARLY_A_NUMBER.fullmatch(cell)
    )
    return words > len(cells) - len(others)


@dataclass(frozen=True, slots=True)
class Record:
    """What a table says of one sample."""

    place: str  # such as "line 7", for messages
    cells: dict[str, str]  # standard columns are under their standard names, the others as typed

    def renamed(self, old: str, new: str) -> "Record":
        """With the column `old` in place of any that is called `new`."""
        kept = ((name, cell) for name, cell in self.cells.items() if name != new)
        return Record(self.place, {new if name == old else name: cell for name, cell in kept})


@dataclass(frozen=True)
class Spectrum:
    """One spectrum, with a row for each point."""

    start: int  # the position of its first point among the rows


@dataclass(frozen=True)
class Sheet:
    """Facts about samples, and no intensities."""

    read: Callable[[], list[Record]]
    numeric: frozenset[str] = frozenset()  # the names of columns that could be compounds instead
    label: str = "class"


@dataclass(frozen=True)
class SamplesInRows:
    """A row for each sample. The columns that are no `features` hold its id and facts."""

    header: Header
    features: Sequence[int]
    label: str = "class"


@dataclass(frozen=True)
class SamplesInColumns:
    """A row for each feature. Columns are given by their position in `header.names`."""

    header: Header
    samples: Mapping[int, str]  # the id for each column of intensities; none in a mere list of features
    mz: int | None = None
    rt: int | None = None
    name: int | None = None  # names a feature that lacks an m/z or a time
    rt_unit_s: float | None = None  # None if only the column's name or its values can tell
    targeted: bool = False  # the `name` is kept even where the m/z and time are known
    facts: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each with a cell for each sample
    label: str = "class|factors"
    described: Features | None = None  # the m/z and times by name, where the file lists them apart


# In each, `label` is a regular expression for the names of the facts that may be the classes. Where no sample
# has a label, and just one of those facts varies, it gives the labels.
Layout = Spectrum | Sheet | SamplesInRows | SamplesInColumns
