"""Just enough of the protobuf wire format to edit an ONNX graph where the onnx package is not installed."""

from collections.abc import Iterator
from typing import Any

_VARINT, _LENGTH = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def _read_varint(content: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while content[at] & 0x80:
        value, shift, at = value | (content[at] & 0x7F) << shift, shift + 7, at + 1
    return value | content[at] << shift, at + 1


def fields(message: memoryview) -> Iterator[tuple[int, Any, memoryview]]:
    """Each field's number, its value (an integer or a view of bytes), and a view of the whole field."""
    at = 0
    while at < len(message):
        start = at
        tag, at = _read_varint(message, at)
        value: Any
        if tag & 7 == _VARINT:
            value, at = _read_varint(message, at)
        else:
            size, at = _read_varint(message, at) if tag & 7 == _LENGTH else (_FIXED_BYTES[tag & 7], at)
            value, at = message[at : at + size], at + size
        yield tag >> 3, value, message[start:at]


def values(message: memoryview, number: int) -> list[Any]:
    return [value for found, value, _ in fields(message) if found == number]


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def heading(number: int, size: int) -> bytes:
    """What stands before the `size` bytes of a field."""
    return _varint(number << 3 | _LENGTH) + _varint(size)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    return heading(number, len(value)) + value
