"""Parsing many plain numbers at once."""

import numpy as np

from msimg_cli.tables.rows import SPACES

# The compiled parser is ten times as fast as NumPy's and gives the same values, but takes long to load.
_COMPILED_AFTER_CHARACTERS = 24 << 20
_characters = {"parsed": 0, "expected": 0}


def expect_characters(count: int) -> None:
    """Say how much text is to come, so that the quicker parser for that much is used from the start."""
    _characters["expected"] = max(_characters["expected"], count)


def count_slow_characters(count: int) -> None:
    """Text that was read cell by cell, for its empty cells perhaps, brings the compiled parser nearer."""
    _characters["parsed"] += 10 * count


def parse_block(text: str, delimiter: str, mark: str | None, width: int) -> np.ndarray | None:
    """Lines of `width` numbers as float64 (lines, width), or None if any cell needs a closer look."""
    if not text.isascii() or not text or text.isspace() or (mark == "," and delimiter == ","):
        return None
    _characters["parsed"] += len(text)
    if max(_characters.values()) > _COMPILED_AFTER_CHARACTERS:
        from msimg_cli.tables.decimals import parse_decimals

        if (block := parse_decimals(text, delimiter, mark or ".", width)) is not None:
            return block
    if mark == "," and "." in text:
        return None
    lines = (text.replace(",", ".") if mark == "," else text).split("\n")
    try:
        block = np.loadtxt(
            lines, delimiter=None if delimiter == SPACES else delimiter, comments=None, ndmin=2
        )
    except ValueError:
        return None
    return block if block.shape[1] == width else None
