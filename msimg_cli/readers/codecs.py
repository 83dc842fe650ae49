"""From an array as it is stored to its plain bytes. Nothing is unpacked beyond the declared size."""

import re
import struct
from dataclasses import dataclass
from functools import cached_property

import deflate
import numpy as np
import pybase64

from msimg_cli.readers.blocks import BadScanError, Bytes
from msimg_cli.system import limits

NUMPRESS = ("linear", "pic", "slof")
# A numpress integer is one half-byte that says how many more follow. A zero may pad the last byte.
_FOLLOWING = dict(zip("0123456789abcdef", [8, 7, 6, 5, 4, 3, 2, 1, 0, 7, 6, 5, 4, 3, 2, 1], strict=True))
_INTEGERS = f"(?:{'|'.join(head + '.' * more for head, more in _FOLLOWING.items())})*+0?"


@dataclass(frozen=True)
class Encoding:
    dtype: str  # of the decoded values
    compression: str = ""  # "zlib" or "zstd", undone first
    transform: str = ""  # one of NUMPRESS, "shuffle", "dictionary", "delta" or "extrapolation"

    @cached_property
    def width(self) -> int:
        return np.dtype(self.dtype).itemsize

    def size(self, count: int) -> int:
        """The bytes of `count` decoded values, if that is within the limit."""
        size = count * self.width
        if not 0 <= size <= limits.MAX_ARRAY_BYTES:
            limit = f"{limits.MAX_ARRAY_BYTES >> 20:,} MB"
            raise BadScanError(f"it declares {count:,} values, and the limit for one array is {limit}")
        return size

    def decode(self, stored: Bytes, count: int) -> Bytes:
        """Exactly `count` values of `dtype`."""
        size = self.size(count)
        if stored:
            # A transformed array can be longer than its values: by a header, and by an index for each.
            room = size + 4 * count + 16 if self.transform else size + 1
            if self.compression == "zlib":
                try:
                    stored = deflate.zlib_decompress(stored, room)
                except deflate.DeflateError:
                    raise _undecodable("zlib", count) from None
            elif self.compression:
                stored = _unzstd(stored, room, count)
            if self.transform and stored:
                stored = self._restore(stored, count)
        if len(stored) != size:
            raise BadScanError(f"an array holds {len(stored) // self.width:,} values but declares {count:,}")
        return stored

    def _restore(self, stored: Bytes, count: int) -> Bytes:
        if self.transform in NUMPRESS:
            return _unnumpress(stored, self.transform)
        if self.transform == "dictionary":
            return _look_up(stored, self.width, count)
        if self.transform == "shuffle":
            return _unshuffle(stored, self.width).tobytes()
        from msimg_cli.readers.predicted_arrays import undo_prediction

        values = np.frombuffer(stored, self.dtype).copy()
        undo_prediction(values, self.transform == "extrapolation")
        return values.tobytes()


def from_base64(text: bytes) -> bytes:
    try:
        return pybase64.b64decode(text, None, True)
    except ValueError:
        pass
    # Broken into lines, whose ends some XML writers spell as character references.
    if b"&" in text:
        import html

        text = html.unescape(text.decode("latin-1")).encode()
    try:
        return pybase64.b64decode(text.translate(None, b" \t\r\n"), None, True)
    except ValueError:
        raise BadScanError("its base64 text is damaged") from None


def _undecodable(compression: str, count: int) -> BadScanError:
    return BadScanError(f"a {compression} array is damaged, or longer than the {count:,} values declared")


def _unzstd(stored: Bytes, room: int, count: int) -> bytes:
    import zstandard

    try:
        if zstandard.frame_content_size(stored) <= room:
            return zstandard.decompress(stored, room)
    except zstandard.ZstdError:
        pass
    raise _undecodable("zstd", count)


def _unshuffle(stored: Bytes, width: int) -> np.ndarray:
    """Shuffled data holds the first byte of every value, then the second of every value, and so on."""
    planes = np.frombuffer(stored, np.uint8).reshape(width, -1)
    return np.stack(list(planes), axis=1).view(f"<u{width}").ravel()


def _look_up(stored: Bytes, width: int, count: int) -> bytes:
    """Two 64-bit words (where the indices start, how many values differ), the values, the indices."""
    start = int.from_bytes(stored[:8], "little")
    if count == 0:
        return b""
    index_width, rest = divmod(len(stored) - start, count)
    if rest or index_width not in (1, 2, 4, 8):
        raise _undecodable("dictionary-encoded", count)
    return _unshuffle(stored[16:start], width)[_unshuffle(stored[start:], index_width)].tobytes()


def _unnumpress(stored: Bytes, method: str) -> bytes:
    """The bytes of the float64 values. All but `pic` start with an 8-byte scale.

    pynumpress aborts the process on a damaged array, so each is checked first.
    """
    import pynumpress

    if method != "pic" and len(stored) == 8:
        return b""
    if method == "linear" and len(stored) == 12:  # a single value, which pynumpress refuses
        (scale,), value = struct.unpack_from(">d", stored), int.from_bytes(stored[8:], "little")
        return struct.pack("<d", value / scale)
    if method == "slof":
        sound = len(stored) > 8 and len(stored) % 2 == 0
    else:
        start = 16 if method == "linear" else 0
        sound = len(stored) >= start and re.fullmatch(_INTEGERS, stored[start:].hex()) is not None
    if not sound:
        raise BadScanError("a numpress array is damaged")
    values = getattr(pynumpress, f"decode_{method}")(np.frombuffer(stored, np.uint8))
    return np.asarray(values, "<f8").tobytes()
