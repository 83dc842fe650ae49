"""Messages and progress. Both go to stderr, because stdout carries results."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msimg_cli.system.paths import as_typed

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a label or a file name cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def note(message: str) -> None:
    print(printable(as_typed(message)), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    note(f"warning: {message}")


def error(message: str) -> None:
    note(f"error: {message}")


def result(line: str = "") -> None:
    print(printable(as_typed(line)), flush=True)


def table_lines(rows: Sequence[Sequence[object]]) -> list[str]:
    """Rows as left-aligned columns of plain text."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def result_table(rows: Sequence[Sequence[object]]) -> None:
    for line in table_lines(rows):
        result(line)


def some(names: Iterable[object], most: int = 5) -> str:
    """A list for a one-line message: 'a, b and 7 more'."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def progress(items: Iterable[T], total: int, title: str) -> Iterator[T]:
    """Pass `items` through, under a bar if stderr is a terminal."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=escape(printable(title)))
