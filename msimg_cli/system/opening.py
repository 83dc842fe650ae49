"""A file's bytes, gzipped or not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from msimg_cli.system.errors import MsimgError


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    if not is_gzipped(path):
        with path.open("rb") as file:
            yield file
        return
    from isal import igzip, isal_zlib

    try:
        with igzip.open(path, "rb") as unzipped:
            yield unzipped
    except EOFError:
        raise MsimgError("the gzip file is cut short (truncated); copy it again") from None
    except (igzip.BadGzipFile, isal_zlib.error) as failure:  # type: ignore[misc]  # its stub is wrong
        raise MsimgError(f"the gzip file is damaged ({failure}); copy it again") from None
