"""Which reader a file gets, or which converter it needs, and the checks that every reader's output passes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from msimg_cli import plugins
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

if TYPE_CHECKING:
    from msimg_cli.readers.scans import Scans

_MSCONVERT = "ProteoWizard's msconvert"
_VENDOR_FILES = {
    ".raw": ("Thermo", f"ThermoRawFileParser or {_MSCONVERT}"),
    **dict.fromkeys([".wiff", ".wiff2", ".t2d"], ("SCIEX", _MSCONVERT)),
    ".lcd": ("Shimadzu", _MSCONVERT),
    ".qgd": ("Shimadzu", "GCMSsolution"),
    **dict.fromkeys([".baf", ".yep", ".tdf", ".tsf"], ("Bruker", _MSCONVERT)),
}
_VENDOR_FOLDERS = {".raw": ("Waters", _MSCONVERT), ".d": ("Agilent or Bruker", _MSCONVERT)}
_UNSIGNED = "it holds both polarities, and some scans do not say which is theirs; convert it again"


@cache
def _reads_vendors() -> bool:
    return "vendor" in plugins.installed("readers") and find_spec("openreadout") is not None


def _vendor(path: Path) -> tuple[str, str] | None:
    ending = path.suffix.lower()
    if ending not in _VENDOR_FILES and ending not in _VENDOR_FOLDERS:
        return None
    return (_VENDOR_FOLDERS if path.is_dir() else _VENDOR_FOLDERS | _VENDOR_FILES).get(ending)


def is_vendor(path: Path) -> bool:
    """Whether its name is that of a vendor's own file or folder. Such a folder is one acquisition."""
    return _vendor(path) is not None


def vendor_advice(path: Path) -> str | None:
    """What to do with a vendor's file or folder that no reader takes; None for any other."""
    if (known := _vendor(path)) is None or is_raw(path):
        return None
    advice = f"convert it to mzML with {known[1]}"
    if path.suffix.lower() == ".raw":
        return f'{known[0]} raw data needs the extra vendor (pip install ".[vendor]"); or {advice}'
    return f"{known[0]} raw data cannot be read directly; {advice}"


def _split(path: Path) -> tuple[str, str | None]:
    """A file's name without its known endings, and the reader that they call for."""
    name = path.name[:-3] if path.name.lower().endswith(".gz") else path.name
    if name.lower() == "fid":
        return name, "fid"
    base, _, ending = name.rpartition(".")
    if base and ending.lower() in plugins.installed("readers"):
        return base, ending.lower()
    if path.suffix.lower() == ".raw" and _reads_vendors():
        return base, "vendor"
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
    if reader == "vendor" and path.is_dir():
        return sorted(filter(Path.is_file, path.iterdir()))
    names = {"imzml": [f"{base}.ibd", f"{base}.IBD"], "fid": ["acqu", "acqus", "ACQU", "ACQUS"]}
    folder = str(path).removesuffix(path.name)
    for name in names.get(reader or "", []):
        if os.path.isfile(folder + name):  # noqa: PTH113 - a third of a Path's cost
            return [path.with_name(name)]
    return []


def read_scans(
    path: Path, reader: str | None = None, channel: str | None = None, centroids: bool = False
) -> Iterator[Scans]:
    """The MS1 scans of one channel of a file, in blocks, summed over ion mobility.

    `channel` is the text of `--channel`; without it the evident one is taken. With `centroids`, a file that
    stores its scans both ways gives those. Every failure is a `MsimgError` whose text starts with the path.
    A fault late in the file is raised late, and only the last block carries an `ambiguity`:
    nothing is to be trusted until the iterator has ended.
    """
    from msimg_cli.readers.channels import ChannelChoice
    from msimg_cli.readers.ion_mobility import summed_frames

    with naming_the_file(path):
        for block in ChannelChoice(channel).blocks(stored_scans(path, reader, centroids)):
            yield summed_frames(block) if block.header.ion_mobility else block


def stored_scans(path: Path, reader: str | None = None, centroids: bool = False) -> Iterator[Scans]:
    """The MS1 scans of every channel, as the file stores them."""
    name, polarities = _reader_name(path, reader), set()
    options = {"centroids": centroids} if name.lower() == "vendor" else {}
    for block in plugins.load("readers", name)(path, **options):
        _check(block)
        polarities.update(block.polarity.tolist())
        yield replace(block, ambiguity=block.ambiguity or _UNSIGNED) if len(polarities) == 3 else block


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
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
    if asked is None and path.is_dir() and not is_vendor(path):
        raise MsimgError("is a folder; name a file in it")
    if name is None:
        endings = ", ".join(sorted(plugins.installed("readers").keys() - {"pymzml", "vendor"}))
        raise MsimgError(f"no reader knows this ending (known: {endings}); rename the file or pass --reader")
    if size == 0 and path.is_file():
        raise MsimgError("the file is empty; copy or export it again")
    return name


def _check(block: Scans) -> None:
    import numpy as np

    if not len(block.mz) == len(block.intensity) == block.offsets[-1]:
        raise MsimgError("its m/z and intensity arrays differ in length; export the file again")
    if block.mz.nbytes > limits.MAX_ARRAY_BYTES and 8 * np.diff(block.offsets).max() > limits.MAX_ARRAY_BYTES:
        raise MsimgError(f"a scan is past the limit of {limits.MAX_ARRAY_BYTES >> 20:,} MB for one array")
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
