"""Arrays in safetensors files. No pickle is ever written or loaded."""

import errno
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from msimg_cli.system.array_file import ArrayFile
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, json_text
from msimg_cli.system.outputs import atomic_file
from msimg_cli.system.tiles import TiledMatrix

Arrays = dict[str, np.ndarray]

_DTYPES = {"F": "f", "I": "i", "U": "u"}


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], facts: Json | None = None) -> None:
    """Write a safetensors file, with `facts` as JSON in its header."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    # safetensors would silently scramble an array that is not C-contiguous.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {"facts": json_text(facts, indent=None)} if facts else None
    with atomic_file(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode
        try:
            save_file(contiguous, draft, metadata)
        except SafetensorError as failure:
            raise OSError(errno.EIO, str(failure), str(path)) from None
        draft.chmod(mode)  # safetensors writes files that only their owner may read


def write_tiled(path: Path, name: str, matrix: TiledMatrix, facts: Json) -> None:
    """`write_arrays` for one matrix, a block at a time, which safetensors cannot do."""
    entry = {"dtype": "F32", "shape": matrix.shape, "data_offsets": [0, 4 * math.prod(matrix.shape)]}
    header = json_text({"__metadata__": {"facts": json_text(facts, None)}, name: entry}, None).encode()
    header += b" " * (-len(header) % 8)
    with atomic_file(path) as draft, draft.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(block.data for block in matrix.blocks())


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError):
        raise _damaged(path) from None


def _damaged(path: Path) -> MsimgError:
    return MsimgError(f"{path}: damaged or cut short; copy or build it again")


def _mapped(path: Path) -> tuple[dict[str, tuple[int, np.ndarray]], str]:
    """Each array with its offset in the file, and the text of the facts."""
    content = np.memmap(path, np.uint8, "r").view(np.ndarray)
    start = 8 + int(content[:8].view("<u8")[0])
    header = json.loads(content[8:start].tobytes())
    metadata = header.pop("__metadata__", None) or {}
    arrays = {}
    for name, entry in header.items():
        code = entry["dtype"]
        dtype = "?" if code == "BOOL" else f"<{_DTYPES[code[0]]}{int(code[1:]) // 8}"
        first, last = (start + offset for offset in entry["data_offsets"])
        arrays[name] = first, content[first:last].view(dtype).reshape(entry["shape"])
    return arrays, metadata.get("facts", "{}")


def read_arrays(path: Path, with_facts: bool = True) -> tuple[Arrays, Json]:
    """The arrays of a safetensors file as read-only maps, which cost nothing until used, and its facts."""
    with _undamaged(path):
        placed, facts = _mapped(path)
        return {name: array for name, (_, array) in placed.items()}, json.loads(facts) if with_facts else {}


def row_reader(path: Path, name: str) -> Callable[[int], np.ndarray]:
    """What gives any row of one matrix in a safetensors file. It holds the file open."""
    with _undamaged(path):
        offset, matrix = _mapped(path)[0][name]
        (n_rows, width), dtype = matrix.shape, matrix.dtype
    file = ArrayFile(path.open("rb"))

    def row(number: int) -> np.ndarray:
        if not 0 <= number < n_rows:
            raise _damaged(path)
        try:
            return file.read(offset + number * width * dtype.itemsize, (width,), dtype)
        except EOFError:
            raise _damaged(path) from None

    return row


def copied(arrays: Arrays) -> Arrays:
    """Arrays that no longer hold their file open, which on Windows would pin its folder."""
    return {name: array.copy() for name, array in arrays.items()}
