"""Delimited text as rows, which are split into cells only when that is asked for."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msimg_cli.system.errors import MsimgError

SPACES = " "  # as a delimiter, any run of white space
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"

_NEAR_THE_START, _START_CHARACTERS = 20, 1000
_QUOTED = re.compile(r'"[^"]*"')
_SPACED = re.compile(r'\d\.? +[-+.\d][-+.,\deE]*\s*$|\w" "\w')  # numbers, or text that R has quoted


class Row:
    """One record of a table. `number` is its line in the file, or its row in the worksheet."""

    def __init__(self, number: int, text: str, delimiter: str) -> None:
        self.number, self.text, self.delimiter = number, text, delimiter

    def _split(self, text: str) -> list[str]:
        if '"' not in text:
            return text.split(None if self.delimiter == SPACES else self.delimiter)
        try:
            return next(csv.reader([text], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error:
            raise unclosed_quote(self.number) from None

    @cached_property
    def cells(self) -> list[str]:
        """The cells up to the last filled one, without the spaces around them."""
        cells = [cell.strip(PADDING) for cell in self._split(self.text)]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    @cached_property
    def first(self) -> str:
        return self.cell(0)

    def cell(self, position: int | None) -> str:
        """One cell; empty for None or past the end. One near the start needs no splitting of the rest."""
        if position is None:
            return ""
        if position < _NEAR_THE_START and self.delimiter != SPACES and "cells" not in vars(self):
            parts = self.text[:_START_CHARACTERS].split(self.delimiter, position + 1)[:-1]
            if len(parts) > position and not any(part.count('"') % 2 for part in parts):
                return "".join(self._split(parts[position])).strip(PADDING)
        return self.cells[position] if position < len(self.cells) else ""

    @cached_property
    def span(self) -> int:
        """The number of cells, empty ones at the end included."""
        if self.delimiter == SPACES:
            return len(self.cells)
        return _unquoted(self.text).count(self.delimiter) + 1

    @cached_property
    def width(self) -> int:
        """The number of cells up to the last filled one."""
        if self.delimiter == SPACES or self.text.rstrip(PADDING + self.delimiter).endswith('""'):
            return len(self.cells)
        filled = len(self.text.rstrip(PADDING + self.delimiter))
        return self.span - self.text.count(self.delimiter, filled)

    def at(self, positions: Sequence[int]) -> list[str]:
        """The cells at `positions`; those past the end of the row are empty."""
        cells = self.cells
        return [cells[position] if position < len(cells) else "" for position in positions]

    def around(self, block: range, span: int) -> tuple[list[str], str] | None:
        """The cells outside `block`, and the unsplit text of those in it, if the row is `span` cells wide.

        The caller checks that by counting the cells in the text. None if quotes are in the way.
        """
        if self.delimiter == SPACES:
            return None
        *before, rest = self.text.split(self.delimiter, block.start)
        inside, *after = rest.rsplit(self.delimiter, span - block.stop)
        if len(before) + len(after) + len(block) != span:
            return None
        if '"' in inside or any(cell.count('"') % 2 for cell in before + after):
            return None
        return ["".join(self._split(cell)).strip(PADDING) for cell in before + after], inside


def _unquoted(text: str) -> str:
    return _QUOTED.sub("q", text) if '"' in text else text


def unclosed_quote(number: int) -> MsimgError:
    return MsimgError(f"line {number} opens a quotation mark that is not closed; close or remove it")


def likely_delimiters(lines: Sequence[str]) -> list[str]:
    """First the one that cuts most lines into equally many cells. A comma loses ties: it may be decimal."""
    lines = [line for line in lines if line.strip()]

    def agreement(delimiter: str) -> int:
        counts = Counter(_unquoted(line).count(delimiter) for line in lines if delimiter in line)
        return max((n for count, n in counts.items() if count), default=0)

    scores = {delimiter: agreement(delimiter) for delimiter in "\t;"}
    scores[SPACES] = sum(bool(_SPACED.search(line[-100:])) for line in lines)
    scores[","] = agreement(",")
    return sorted(filter(scores.get, scores), key=scores.__getitem__, reverse=True) or [","]


def split_rows(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not empty. A quoted cell may hold line breaks."""
    opens = re.compile(f'(?:^|{delimiter}) *"(?:[^"]|"")*+$')
    blank = re.compile(f'(?:[{PADDING}{delimiter}]|"")*+(?:```.*\\s*)?')
    numbered = enumerate(lines, 1)
    for number, text in numbered:
        if '"' in text and text.count('"') % 2 and opens.search(text):
            parts = [text]
            while len(parts) == 1 or parts[-1].count('"') % 2 == 0:
                parts.append(next(numbered, (0, ""))[1])
                if not parts[-1] or len(parts) > 100:
                    raise unclosed_quote(number)
            # A quotation mark that opens a later cell must not pass for the end of this one.
            if not re.match(f'(?:[^"]|"")*+"\\s*(?:{delimiter}|$)', parts[-1]):
                raise unclosed_quote(number)
            text = "".join(parts)
        if not blank.fullmatch(text):
            yield Row(number, text.rstrip("\r\n"), delimiter)
