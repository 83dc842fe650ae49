"""Parsing many plain numbers at once."""

import numpy as np

from msimg_cli.tables.rows import SPACES

# Arrow parses five times as fast as NumPy, and to the same values, but only much text repays its import.
_ARROW_AFTER_CHARACTERS = 4 << 20
_characters_parsed = 0


def parse_block(text: str, delimiter: str, mark: str | None, width: int) -> np.ndarray | None:
    """Lines of `width` numbers as float64 (lines, width), or None if any cell needs a closer look.

    Where `width` is over 2, the caller has counted the cells of each line.
    """
    global _characters_parsed
    if (
        not text.isascii()
        or not text
        or text.isspace()
        or (mark == "," and ("." in text or delimiter == ","))
    ):
        return None
    if mark == ",":
        text = text.replace(",", ".")
    _characters_parsed += len(text)
    try:
        aligned = delimiter == SPACES and ("  " in text or text.startswith(" ") or " \n" in text)
        if _characters_parsed > _ARROW_AFTER_CHARACTERS and not aligned:
            return _with_arrow(text.encode(), delimiter, width)
        separator = None if delimiter == SPACES else delimiter
        block = np.loadtxt(text.split("\n"), delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return block if block.shape[1] == width else None


def _with_arrow(content: bytes, delimiter: str, width: int) -> np.ndarray:
    import pyarrow
    from pyarrow import csv

    names = ["a", "b"] if width == 2 else ["a"]
    if width > 2:  # Arrow pays for every column, so a wide table is read as a single one
        content = content.translate(bytes.maketrans(delimiter.encode(), b"\n"))
    table = csv.read_csv(
        pyarrow.py_buffer(content),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        csv.ParseOptions(delimiter=delimiter, quote_char=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.float64()), null_values=[]),
    )
    # The buffers are read directly because `to_numpy` would import pandas.
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table]
    values = [np.frombuffer(column.buffers()[1], np.float64, len(column)) for column in columns]
    return np.array(values).T if width == 2 else values[0].reshape(-1, width)
