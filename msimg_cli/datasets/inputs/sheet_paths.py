"""Finding the file that a cell of a sheet names, although the sheet was typed on another system."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from msimg_cli.readers.choose import is_vendor, stem
from msimg_cli.system.console import note


class _Finder:
    """Looks for names as Windows and macOS show them: in any case or Unicode form, and without endings."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = {}
            for name in next((dirs + files for _, dirs, files in os.walk(folder)), []):
                for spelling in {_loose(name), _loose(stem(Path(name)))}:
                    self._listings[folder].setdefault(spelling, []).append(name)
        return self._listings[folder]

    def find(self, folder: Path, parts: Sequence[str]) -> Path | None:
        for part in parts:
            if not _exists(folder / part):
                listing = self._listing(folder)
                alike = listing.get(_loose(part), [])
                if not alike and is_vendor(
                    Path(part)
                ):  # a repository's sheet names the file before conversion
                    alike = listing.get(_loose(Path(part).stem), [])
                if len(alike) != 1:
                    return None
                part = alike[0]
            folder /= part
        return folder


def _loose(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises on a name that is too long


def locate_files(sheet: Path, cells: Sequence[str]) -> dict[str, Path]:
    """The path for each cell; where nothing is found, one that does not exist."""
    finder, paths, moved = _Finder(), {}, {}
    for cell in dict.fromkeys(cells):
        paths[cell] = sheet.parent / cell
        if _exists(paths[cell]):
            continue
        typed = PureWindowsPath(cell)
        if typed.drive:  # the data left that computer, so look for the end of the path beside the sheet
            paths[cell] = Path(cell)
            ends = (finder.find(sheet.parent, typed.parts[start:]) for start in range(1, len(typed.parts)))
            if found := next(filter(None, ends), None):
                moved[cell] = found
        else:
            relative = Path(os.path.expanduser(typed.as_posix()))  # noqa: PTH111 - Path's raises on ~typo
            paths[cell] = finder.find(sheet.parent, relative.parts) or sheet.parent / relative
    # D:\day1\a.mzML and D:\day2\a.mzML cannot both be the a.mzML beside the sheet.
    claims = Counter(moved.values())
    moved = {cell: path for cell, path in moved.items() if claims[path] == 1}
    for cell, path in list(moved.items())[:1]:
        note(f"{sheet}: {len(moved)} files were found beside the sheet instead, such as {cell} at {path}")
    return paths | moved
