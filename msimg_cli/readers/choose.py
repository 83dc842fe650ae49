"""Which reader a file gets, and the checks that every reader's output passes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from msimg_cli import plugins
from msimg_cli.readers.vendors import vendor_advice
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

if TYPE_CHECKING:
    from msimg_cli.readers.scans import Scans

__all__ = ["companions", "is_raw", "read_scans", "stem", "vendor_advice"]

_UNSIGNED = "it holds both polarities, and some scans do not say which is theirs; convert it again"


def _split(path: Path) -> tuple[str, str | None]:
    """A file's name without its known endings, and the reader that they call for."""
    name = path.name[:-3] if path.name.lower().endswith(".gz") else path.name
    if name.lower() == "fid":
        return name, "fid"
    base, _, ending = name.rpartition(".")
    if base and ending.lower() in plugins.installed("readers"):
        return base, ending.lower()
    return name, None


def is_raw(path: Path) -> bool:
    """Whether a reader is named for this file's ending. The file is not opened."""
    return _split(path)[1] is not None


def stem(path: Path) -> str:
    """`a.1.mzML.gz` gives `a.1`."""
    return _split(path)[0]


def companions(path: Path) -> list[Path]:
    """The other files, where they exist, that hold part of this one's content."""
    base, reader = _split(path)
    names = {"imzml": [f"{base}.ibd", f"{base}.IBD"], "fid": ["acqu", "acqus", "ACQU", "ACQUS"]}
    folder = str(path).removesuffix(path.name)
    for name in names.get(reader or "", []):
        if os.path.isfile(folder + name):  # noqa: PTH113 - a third of a Path's cost
            return [path.with_name(name)]
    return []


def read_scans(path: Path, reader: str | None = None) -> Iterator[Scans]:
    """A file's MS1 scans, in blocks. Every failure is a `MsimgError` whose text starts with the path.

    A fault late in the file is raised late, and only the last block need carry an `ambiguity`:
    nothing is to be trusted until the iterator has ended.
    """
    polarities: set[int] = set()
    try:
        for block in plugins.load("readers", _reader_name(path, reader))(path):
            _check(block)
            polarities.update(block.polarity.tolist())
            yield replace(block, ambiguity=block.ambiguity or _UNSIGNED) if len(polarities) == 3 else block
    except MsimgError as failure:
        if str(failure).startswith(f"{path}:"):
            raise
        raise type(failure)(f"{path}: {failure}") from failure
    except Exception as failure:  # libraries and plugins meet a damaged file with any exception at all
        raise MsimgError(f"{path}: {_cause(failure)}") from failure


def _reader_name(path: Path, asked: str | None) -> str:
    size = path.stat().st_size
    name = asked or _split(path)[1]
    if name is None and (advice := vendor_advice(path)):
        raise MsimgError(advice)
    if asked is None and path.is_dir():
        raise MsimgError("is a folder; name a file in it")
    if name is None:
        endings = ", ".join(known for known in plugins.installed("readers") if known != "pymzml")
        raise MsimgError(f"no reader knows this ending (known: {endings}); rename the file or pass --reader")
    if size == 0 and path.is_file():
        raise MsimgError("the file is empty; copy or export it again")
    return name


def _check(block: Scans) -> None:
    import numpy as np

    if not len(block.mz) == len(block.intensity) == block.offsets[-1]:
        raise MsimgError("its m/z and intensity arrays differ in length; export the file again")
    largest_mz = max(block.mz_extent[1], -block.mz_extent[0]) if len(block.mz) else 0
    for noun, values in (("an m/z value", largest_mz), ("an intensity", block.intensity)):
        if not np.isfinite(values).all():
            raise MsimgError(f"{noun} is not a finite number (NaN or infinity); export the file again")
    if largest_mz > limits.MAX_MZ:  # it would stretch the axis of a whole cohort
        limit = f"the limit of {limits.MAX_MZ:,}"
        raise MsimgError(f"an m/z value of {largest_mz:.3g} is over {limit}; copy or export the file again")
    if np.isinf(block.rt_seconds).any():
        raise MsimgError("a scan's time is not a finite number; export the file again")


def _cause(failure: Exception) -> str:
    if isinstance(failure, FileNotFoundError):
        return "no such file; check the path"
    if isinstance(failure, OSError) and failure.strerror and failure.errno:
        return f"cannot be read ({failure.strerror.splitlines()[0]})"
    if isinstance(failure, MemoryError):
        return "there is not enough memory to read it"
    detail = " ".join(str(failure).split())[:120] or type(failure).__name__
    return f"the file is damaged or not in the format that its name says ({detail}); copy or export it again"
