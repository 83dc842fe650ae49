"""The files that folders and globs stand for."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msimg_cli.datasets.inputs.sources import BadInput, RawFile
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import is_raw, is_vendor, vendor_advice
from msimg_cli.system.paths import real_path, unlimited
from msimg_cli.tables.table import is_table

_OUR_OUTPUTS = (DATASET_FOLDER.marker, "metrics.json")
_WILDCARD = re.compile(r"[*?\[]")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """s2 before s10, and the same on every system."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def is_hidden(name: str) -> bool:
    """Dot files, Excel's lock files and the forks that macOS leaves in a zip archive."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_fid(path: Path) -> bool:
    return path.name.lower() in ("fid", "fid.gz")


def walk(folder: Path) -> Iterator[Path]:
    """What may be a sample under `folder`: a reader's files, tables, and vendors' files and folders."""
    return _walk(folder, (str(real_path(folder)),))


def _walk(folder: Path, trail: tuple[str, ...]) -> Iterator[Path]:
    """`trail` holds the real paths from the top down to `folder`, which show a link back to a parent."""
    with os.scandir(unlimited(folder)) as listing:
        entries = {entry.name: entry for entry in listing if not is_hidden(entry.name)}
    if len(trail) > 1 and any(name in entries for name in _OUR_OUTPUTS):
        return
    names = sorted(entries, key=natural_order)
    spectrum = [name for name in names if name in ("fid", "FID", "fid.gz") and not entries[name].is_dir()]
    for name in spectrum[:1] or names:
        path = folder / name
        if not entries[name].is_dir():
            if is_raw(path) or is_table(path) or is_vendor(path):
                yield path
        elif is_vendor(path):
            yield path
        else:
            # Windows' junctions are links that `is_symlink` does not know.
            linked = entries[name].is_symlink() or os.name == "nt"
            real = str(real_path(path)) if linked else f"{trail[-1]}{os.sep}{name}"
            if real not in trail:
                yield from _walk(path, (*trail, real))


def bruker_spectra(path: Path) -> list[Path]:
    return list(filter(is_fid, walk(path))) if os.path.isdir(path) else []  # noqa: PTH112 - never raises


def expand(pattern: str) -> tuple[Path, list[Path]] | None:
    """A glob's fixed folder and its matches, or None if `pattern` is no glob."""
    parts = Path(pattern if os.name == "nt" else pattern.replace("\\", "/")).expanduser().parts
    fixed = 0
    while fixed < len(parts) and (not _WILDCARD.search(parts[fixed]) or Path(*parts[: fixed + 1]).is_dir()):
        fixed += 1
    if fixed == len(parts):
        return None
    base = Path(*parts[:fixed])
    # *.mzml is to match a.mzML everywhere, as it does on Windows.
    rest = [part if "[" in part else re.sub("[A-Za-z]", _either_case, part) for part in parts[fixed:]]
    found = glob.glob(str(Path(*rest)), root_dir=base, recursive=True)  # noqa: PTH207 - skips dot files
    matches = [
        base / name for name in sorted(set(found), key=natural_order) if not is_hidden(Path(name).name)
    ]
    if parts[-1] == "**" or parts[-2:] == ("**", "*"):  # the files of each folder are among the matches
        matches = [path for path in matches if not path.is_dir() or is_vendor(path)]
    return base, matches


def _either_case(letter: re.Match[str]) -> str:
    return f"[{letter[0].lower()}{letter[0].upper()}]"


def raw_file(path: Path, sample: Sample) -> RawFile | BadInput:
    if not os.path.exists(unlimited(path)):  # noqa: PTH110 - Path.exists raises on too long a name
        return BadInput(sample, f"{path}: no such file; check the path")
    if advice := vendor_advice(path):
        return BadInput(sample, f"{path}: {advice}")
    return RawFile(unlimited(path), sample)
