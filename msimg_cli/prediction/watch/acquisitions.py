"""What lies in a watched folder. An acquisition is a file with its companions, or a vendor's folder."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msimg_cli.datasets.inputs.discovery import is_fid, is_hidden
from msimg_cli.readers.choose import companions, is_raw, is_vendor, stem
from msimg_cli.system.paths import as_typed, unlimited, unlimited_if_long

_NOT_DATA = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".lock", ".log", ".ini", ".db")
_COMPANIONS = (".ibd", ".scan", ".timeseries.data")


@dataclass(frozen=True)
class Acquisition:
    path: Path
    files: tuple[Path, ...]
    version: str  # changes whenever one of the files does

    @property
    def has_end_mark(self) -> bool:
        """Whether it can be read only once it is complete. Half a text spectrum looks like a whole one."""
        name = self.path.name.lower()
        is_thermo = name.endswith(".raw") and [file.name for file in self.files] == [self.path.name]
        return is_thermo or name.removesuffix(".gz").endswith((".mzml", ".mzxml"))

    def name_in(self, folder: Path) -> str:
        """Its path below `folder`, without endings."""
        inner = unlimited(self.path).relative_to(unlimited(folder))
        return (inner.parent / (stem(inner) if is_raw(inner) else inner.stem)).as_posix()


def look_at(path: Path) -> Acquisition:
    """Raises `OSError` if a file goes away meanwhile."""
    usual, path = unlimited_if_long(Path(as_typed(str(path)))), unlimited(path)
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
    else:
        scans = path.with_name(path.name + ".scan")  # SCIEX keeps the spectra beside the .wiff file
        files = [path, *companions(path), *filter(Path.is_file, [scans])]
    facts = [(file.name, found.st_size, found.st_mtime_ns) for file in files for found in [file.stat()]]
    return Acquisition(usual, tuple(files), hashlib.sha256(ascii(facts).encode()).hexdigest()[:16])


def _is_data(path: Path, any_ending: bool) -> bool:
    if any_ending:
        return not path.name.lower().endswith(_NOT_DATA + _COMPANIONS)
    return is_raw(path) or is_vendor(path)


def _paths(folder: Path, any_ending: bool) -> Iterator[Path]:
    """A folder that cannot be listed, or goes away meanwhile, is passed over."""
    for parent, folders, files in os.walk(unlimited(folder)):
        if spectrum := [name for name in files if is_fid(Path(name))]:  # the rest is Bruker's own
            folders[:], files = [], spectrum
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        for name in [name for name in folders if is_vendor(Path(parent, name))]:
            folders.remove(name)
            yield Path(parent, name)
        for name in sorted(files):
            path = Path(parent, name)
            if not is_hidden(name) and _is_data(path, any_ending) and path.is_file():
                yield path


def acquisitions(folder: Path, any_ending: bool) -> Iterator[Acquisition]:
    """With `any_ending`, also files that only a converter can read."""
    for path in _paths(folder, any_ending):
        with suppress(OSError):
            if (found := look_at(path)).files:  # a vendor's folder may stay empty until its turn comes
                yield found
