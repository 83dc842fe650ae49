import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.numbers import UNREADABLE, decimal_mark, parse_block, read_number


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
        ("12.000", ";", ",", ","),
    ],
)
def test_decimal_mark(text, delimiter, hint, mark):
    assert decimal_mark(text, delimiter, hint) == mark


@pytest.mark.parametrize(
    ("text", "delimiter", "hint"),
    [("1,234", "\t", None), ("999;1.000", ";", None), ("1,234", ";", ".")],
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


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "NaN", "n.d.", "<LOD", "< 0.05", "N/F"])
def test_missing_values(cell):
    assert math.isnan(read_number(cell, "."))


@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6),
    width=st.sampled_from([1, 2, 3]),
    delimiter=st.sampled_from(",;\t "),
    style=st.sampled_from(["{!r}", "{:.17e}", "{:+.17E}"]),
)
def test_blocks_are_parsed_exactly(values, width, delimiter, style):
    matrix = np.reshape(values, (-1, width))
    text = "\n".join(delimiter.join(map(style.format, row)) for row in matrix.tolist())
    np.testing.assert_array_equal(parse_block(text, delimiter, ".", width), matrix)


@settings(max_examples=400)
@given(
    st.text('0019.e-+ ,,NA\n[]"', max_size=12)
    | st.sampled_from(["9007199254740993", "1" * 30, "1e400", "1e-400", "true", "{}", "1,null", "1]"])
)
def test_a_block_is_right_or_is_left_for_a_closer_look(text):
    for width in (1, 2):
        if (parsed := parse_block(text, ",", ".", width)) is not None:
            lines = text.split("\n")
            lines = lines if len(lines) == len(parsed) else filter(str.strip, lines)
            expected = [[read_number(cell.strip(), ".") for cell in line.split(",")] for line in lines]
            np.testing.assert_array_equal(parsed, expected)


def test_a_block_may_lack_values():
    parsed = parse_block(";1,5;NA\nNA;NA;2\n;;", ";", ",", 3)
    np.testing.assert_array_equal(
        parsed, [[math.nan, 1.5, math.nan], [math.nan, math.nan, 2], [math.nan] * 3]
    )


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
def test_a_block_with_an_odd_cell_is_left_for_a_closer_look(text, mark, width):
    assert parse_block(text, ";", mark, width) is None
