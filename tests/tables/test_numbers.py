import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables import blocks
from msimg_cli.tables.decimals import parse_decimals
from msimg_cli.tables.numbers import UNREADABLE, decimal_mark, read_number


@pytest.mark.parametrize(
    ("text", "delimiter", "hint", "mark"),
    [
        ("12\t7", ";", None, None),
        ("1,5", "\t", None, ","),
        ("0,123", "\t", None, ","),
        ("1234,567", "\t", None, ","),
        ("1,234E+03", "\t", None, ","),
        ("1.234,567", "\t", None, ","),
        ("1.234.567", ";", None, ","),
        ("1,234.567", "\t", None, "."),
        ("1,234\t0.5", "\t", None, "."),
        ("100.125", ";", None, "."),
        ("100,125", ";", None, ","),
        ("100,125", "\t", ",", ","),
        ("12,000", "\t", ".", "."),
    ],
)
def test_decimal_mark(text, delimiter, hint, mark):
    assert decimal_mark(text, delimiter, hint) == mark


@pytest.mark.parametrize(
    ("text", "delimiter", "hint"),
    [("1,234", "\t", None), ("1.234", ";", ","), ("999;1.000", ";", None), ("1,234", ";", ".")],
)
def test_a_mark_that_may_group_thousands_is_refused(text, delimiter, hint):
    with pytest.raises(MsimgError, match=r"1[.,]\d{3} is ambiguous"):
        decimal_mark(text, delimiter, hint)


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("-1,5e3", ",", -1500),
        ("1.234,5", ",", 1234.5),
        ("1\xa0234,5", ",", 1234.5),
        ("-1,234.5", ".", -1234.5),
        ("1'234.5", ".", 1234.5),
        ("1.5", ",", UNREADABLE),
        ("1,5", ".", UNREADABLE),
        ("0.123", ",", UNREADABLE),
        ("#DIV/0!", ".", UNREADABLE),
    ],
)
def test_read_number(cell, mark, value):
    assert read_number(cell, mark) == value


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "NaN"])
def test_missing_values(cell):
    assert math.isnan(read_number(cell, "."))


@pytest.fixture(params=[0, math.inf], ids=["compiled", "numpy"])
def either_parser(request, monkeypatch):
    monkeypatch.setattr(blocks, "_COMPILED_AFTER_CHARACTERS", request.param)


@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6),
    width=st.sampled_from([1, 2, 3]),
    delimiter=st.sampled_from(",;\t "),
)
def test_blocks_are_parsed_exactly(either_parser, values, width, delimiter):
    matrix = np.reshape(values, (-1, width))
    text = "\n".join(delimiter.join(map(repr, row)) for row in matrix.tolist())
    np.testing.assert_array_equal(blocks.parse_block(text, delimiter, ".", width), matrix)


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:+.3E}", "{:.0f}", " {:.4f} "])
def test_the_compiled_parser_rounds_as_python_does(style):
    random = np.random.default_rng(0)
    cells = list(
        map(style.format, (random.normal(size=20_000) * 10 ** random.uniform(-30, 12, 20_000)).tolist())
    )
    parsed = parse_decimals(";".join(cells).replace(".", ",") + "\r\n", ";", ",", len(cells))
    assert parsed.tolist() == [list(map(float, cells))]


@settings(max_examples=400)
@given(
    st.text("0019.e-+ ,,NA\n", max_size=12)
    | st.sampled_from(["9007199254740993", "1" * 20, "1e400", "1e-400"])
)
def test_the_compiled_parser_is_right_or_gives_up(text):
    for width in (1, 2):
        if (parsed := parse_decimals(text, ",", ".", width)) is not None:
            lines = filter(str.strip, text.split("\n"))
            cells = [[cell.strip() for cell in line.split(",")] for line in lines]
            expected = [[math.nan if cell in ("", "NA") else float(cell) for cell in row] for row in cells]
            np.testing.assert_array_equal(parsed, expected)


def test_the_compiled_parser_reads_missing_values():
    parsed = parse_decimals(",1,NA\nNA,2,\n,,\n", ",", ".", 3)
    np.testing.assert_array_equal(parsed, [[math.nan, 1, math.nan], [math.nan, 2, math.nan], [math.nan] * 3])


@pytest.mark.parametrize(
    ("text", "mark", "width"),
    [
        ("1;-;3", ".", 3),
        ("1;x;3", ".", 3),
        ("1;2;3\n4", ".", 2),
        ("1,5;2.5", ",", 2),
        ("1,5;2", ".", 2),
        ("1;2\n3;4;5;6", ".", 3),
    ],
)
def test_a_block_with_an_odd_cell_is_left_for_a_closer_look(either_parser, text, mark, width):
    assert blocks.parse_block(text, ";", mark, width) is None
