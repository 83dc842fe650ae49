"""A compiled parser for lines of decimal numbers. It gives exactly the values of `float`, or gives up."""

from fractions import Fraction

import numpy as np

from msimg_cli.system.compiled import compiled

_MOST_POWER = 60
_EXACT_POWER, _EXACT_DIGITS = 22, 15  # up to these, float64 holds a power of ten and an integer exactly
_MOST_DIGITS = 19  # that fit uint64
_SPACE, _TAB, _RETURN, _NEWLINE, _PLUS, _MINUS, _ZERO, _NINE, _E, _N, _A = b" \t\r\n+-09eNA"

# Each power of ten as the sum of two floats, which holds it to 106 bits.
_POWERS = [Fraction(10) ** power for power in range(-_MOST_POWER, _MOST_POWER + 1)]
_HIGH = np.array([float(power) for power in _POWERS])
_LOW = np.array([float(power - Fraction(float(power))) for power in _POWERS])


@compiled
def _halves(value: float) -> tuple[float, float]:
    """Veltkamp's split into two floats of 26 bits, whose products are exact."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


@compiled
def _scaled(digits: np.uint64, power: int) -> float:
    """`digits * 10**power`, correctly rounded; NaN if it lies too near a tie to be sure."""
    tail = digits & np.uint64(0x7FF) if digits >> np.uint64(53) else np.uint64(0)
    head, high, low = float(digits - tail), _HIGH[power + _MOST_POWER], _LOW[power + _MOST_POWER]
    product = head * high
    (a, b), (c, d) = _halves(head), _halves(high)
    rest = (((a * c - product) + a * d + b * c) + b * d) + head * low + float(tail) * high
    doubt = product * 1e-26
    return product + rest if product + (rest - doubt) == product + (rest + doubt) else np.nan


@compiled
def _parse(text: np.ndarray, delimiter: int, mark: int, width: int, values: np.ndarray) -> int:
    """The count of numbers, or -1. No loop runs past the line break with which `text` ends."""
    # Unsigned positions spare the test for a negative index. A function for the digits would cost threefold.
    zero, one, ten = np.uint64(0), np.uint64(1), np.uint64(10)
    at, count, column = zero, zero, 0
    while at < np.uint64(len(text)):
        cell, sign = at, 1.0
        if text[at] < _ZERO:
            while text[at] == _SPACE or text[at] == _RETURN or (text[at] == _TAB and delimiter == _SPACE):
                at += one
            if text[at] == _NEWLINE and column == 0:
                at += one
                continue
            if text[at] == _MINUS or text[at] == _PLUS:
                sign = -1.0 if text[at] == _MINUS else 1.0
                at += one
        start, digits, power = at, zero, 0
        while _ZERO <= text[at] <= _NINE:
            digits = digits * ten + np.uint64(text[at] - _ZERO)
            at += one
        length = np.int64(at - start)
        if text[at] == mark:
            at += one
            while _ZERO <= text[at] <= _NINE:
                digits = digits * ten + np.uint64(text[at] - _ZERO)
                at += one
                power -= 1
            length -= power
        if length == 0:
            if at > cell:
                return -1
            at += np.uint64(2 * (text[at] == _N and text[at + one] == _A))
            sign = np.nan
        elif text[at] | 32 == _E:
            negative, exponent = text[at + one] == _MINUS, 0
            at = first = at + one + np.uint64(negative or text[at + one] == _PLUS)
            while _ZERO <= text[at] <= _NINE:
                exponent = exponent * 10 + text[at] - _ZERO
                at += one
            if not 0 < np.int64(at - first) < 4:
                return -1
            power += -exponent if negative else exponent
        if length <= _EXACT_DIGITS and -_EXACT_POWER <= power <= 0:
            value = np.int64(digits) / _HIGH[_MOST_POWER - power]
        else:
            while length > _MOST_DIGITS and (text[start] == _ZERO or text[start] == mark):
                length -= text[start] == _ZERO
                start += one
            usable = length <= _MOST_DIGITS and abs(power) <= _MOST_POWER
            value = _scaled(digits, power) if usable else np.nan
            if np.isnan(value):
                return -1
        if count == np.uint64(len(values)):
            return -1
        values[count] = sign * value
        count += one
        column += 1
        if text[at] == delimiter and column < width:
            at += one
            continue
        while text[at] == _SPACE or text[at] == _RETURN:
            at += one
        if text[at] != (delimiter if column < width else _NEWLINE):
            return -1
        column = column if column < width else 0
        at += one
    return np.int64(count)  # type: ignore[return-value]


def parse_decimals(text: str, delimiter: str, mark: str, width: int) -> np.ndarray | None:
    """ASCII lines of `width` numbers as float64 (lines, width). An empty or NA cell is NaN."""
    content = np.frombuffer((text if text.endswith("\n") else text + "\n").encode(), np.uint8)
    values = np.empty(len(content) // (2 if width == 2 else 1))  # only a table has cells of no digits
    count = _parse(content, ord(delimiter), ord(mark), width, values)
    return values[:count].reshape(-1, width) if count > 0 else None
