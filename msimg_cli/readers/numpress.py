"""MS-Numpress through pynumpress, which aborts the process on a damaged array: so each is checked first."""

import re
import struct

import numpy as np
import pynumpress

from msimg_cli.readers.blocks import Bytes
from msimg_cli.readers.faults import BadScanError

# An integer is one half-byte that says how many more follow. A zero may pad the last byte.
_FOLLOWING = dict(zip("0123456789abcdef", [8, 7, 6, 5, 4, 3, 2, 1, 0, 7, 6, 5, 4, 3, 2, 1], strict=True))
_INTEGERS = re.compile(f"(?:{'|'.join(head + '.' * more for head, more in _FOLLOWING.items())})*+0?")


def decode_numpress(stored: Bytes, method: str) -> bytes:
    """The bytes of the float64 values. All but `pic` start with an 8-byte scale."""
    if method != "pic" and len(stored) == 8:
        return b""
    if method == "linear" and len(stored) == 12:  # a single value, which pynumpress refuses
        (scale,), value = struct.unpack_from(">d", stored), int.from_bytes(stored[8:], "little")
        return struct.pack("<d", value / scale)
    if method == "slof":
        sound = len(stored) > 8 and len(stored) % 2 == 0
    else:
        start = 16 if method == "linear" else 0
        sound = len(stored) >= start and _INTEGERS.fullmatch(stored[start:].hex()) is not None
    if not sound:
        raise BadScanError("a numpress array is damaged")
    values = getattr(pynumpress, f"decode_{method}")(np.frombuffer(stored, np.uint8))
    return np.asarray(values, "<f8").tobytes()
