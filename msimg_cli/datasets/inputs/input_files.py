"""What each INPUT argument holds: files for the readers, sheets, wide tables and datasets."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path
from typing import Literal

from msimg_cli.datasets.inputs.bundles import is_zip
from msimg_cli.datasets.inputs.discovery import expand, is_fid, walk
from msimg_cli.datasets.inputs.naming import BRUKER_FOLDERS
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.readers.choose import companions, is_raw, is_vendor, stem
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.plain import UnknownTableError
from msimg_cli.tables.quick_spectra import plain_start
from msimg_cli.tables.recognition import SeveralSpectraError, open_table
from msimg_cli.tables.sample_columns import DoubtfulTableError
from msimg_cli.tables.table import Sheet, Spectrum, is_table
from msimg_cli.tables.text import is_text, read_start
from msimg_cli.tables.workbook import is_workbook

_PROSE = re.compile(r"readme|licen[cs]e|notes?\b|changelog|citation|description|log\b", re.IGNORECASE)
_COMPANION = re.compile(r".*\.ibd|acqus?", re.IGNORECASE)


@dataclass(frozen=True)
class InputFile:
    """`unknown` is text that is no table we know; it goes to its reader, which says what is wrong."""

    path: Path
    kind: Literal["raw", "unknown", "sheet", "wide", "dataset", "nothing"]
    root: Path | None = None  # the folder that it was found under
    cause: str = ""  # of `nothing`
    numeric: frozenset[str] = frozenset()  # of a `sheet`: the columns that could be compounds instead
    is_bundle: bool = False  # of a `sheet`: it holds the peak lists that it names

    @property
    def label(self) -> str:
        """The name of its folder under the root."""
        folders = self.path.parts[len(self.root.parts) : -1] if self.root else ()
        own = BRUKER_FOLDERS - 1 if is_fid(self.path) and folders[-2:-1] and folders[-2].isdigit() else 0
        return folders[0] if len(folders) > own else ""


def identity(path: Path | str) -> str:
    """The same for every spelling of a path. Two links to one file stay two samples."""
    return os.path.normcase(os.path.abspath(path))  # noqa: PTH100


def find_input_files(arguments: Sequence[str], features: Sequence[str] = ()) -> list[InputFile]:
    """Each file once, where it is first named. `features` are those of the model or dataset, if any."""
    unique: dict[str, InputFile] = {}
    for file in (file for argument in arguments for file in _files_of(argument)):
        first = unique.setdefault(name := identity(file.path), file)
        if first is not file and not first.label and file.label:
            unique[name] = file
    files = list(unique.values())
    if any(_COMPANION.fullmatch(file.path.name) for file in files):  # a shell's * matches them too
        covered = {companion for file in files for companion in companions(file.path)}
        files = [file for file in files if file.path not in covered]
    return _rooted(_with_compound_tables(files, set(features)))


def _with_compound_tables(files: list[InputFile], features: set[str]) -> list[InputFile]:
    """Ids beside columns of numbers are a sheet if another input has the intensities, and else compounds."""
    has_samples, tables = any(file.kind in ("wide", "raw") or file.is_bundle for file in files), set()
    for file in sorted((file for file in files if file.numeric), key=lambda file: -len(file.numeric)):
        if len(file.numeric) > 1 and (
            not has_samples or 2 * len(file.numeric & features) > len(file.numeric)
        ):
            features, has_samples = features | file.numeric, True
            tables.add(file.path)
    return [replace(file, kind="wide") if file.path in tables else file for file in files]


def _files_of(argument: str) -> Iterator[InputFile]:
    path = Path(argument)
    if not argument.strip():
        raise MsimgError("an INPUT is empty; name a file or a folder")
    if os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        yield from _given(path)
    elif (expanded := expand(argument)) is None:
        slashed = Path(argument.replace("\\", "/"))
        yield from _given(slashed) if os.path.exists(slashed) else [InputFile(path, "raw")]  # noqa: PTH110
    else:
        base, matches = expanded
        folders = [match for match in matches if match.is_dir() and not is_vendor(match)]
        loose = list(filterfalse(set(folders).__contains__, matches))
        known = [match for match in loose if is_raw(match) or is_table(match) or is_vendor(match)]
        # An ending that no reader has is meant for --reader, unless the glob caught it by the way.
        files = _sifted(known if known or folders else loose, base, tables_too=not folders)
        files += (file for folder in folders for file in _given(folder))
        yield from files or [InputFile(path, "nothing", cause="no spectra match this pattern; check it")]


def _given(path: Path) -> list[InputFile]:
    if not path.is_dir() or is_vendor(path):
        return [_identified(path, None)]
    if (path / DATASET_FOLDER.marker).is_file():
        return [InputFile(path, "dataset")]
    files = _sifted(list(walk(path)), path, tables_too=True)
    return files or [InputFile(path, "nothing", cause="no spectra in this folder; check the path")]


def _identified(path: Path, root: Path | None) -> InputFile:
    """Only the start of a text file is looked at, so that each spectrum is parsed once, by its reader."""
    if is_zip(path):
        return InputFile(path, "sheet", root, is_bundle=True)
    try:
        if plain_start(read_start(path)) if is_text(path) else not is_workbook(path):
            return InputFile(path, "raw", root)
        with open_table(path) as found:
            layout = found.layout
    except SeveralSpectraError:
        return InputFile(path, "sheet", root, is_bundle=True)
    except UnknownTableError:
        return InputFile(path, "unknown", root)
    except (MsimgError, OSError) as failure:
        has_reader = is_raw(path) and not isinstance(failure, DoubtfulTableError)
        return InputFile(path, "raw" if has_reader or isinstance(failure, OSError) else "wide", root)
    if isinstance(layout, Sheet):
        return InputFile(path, "sheet", root, numeric=layout.numeric)
    return InputFile(path, "raw" if isinstance(layout, Spectrum) else "wide", root)


def _sifted(paths: Sequence[Path], root: Path, tables_too: bool) -> list[InputFile]:
    """The samples among files that nobody named one by one. Tables count only where there is nothing else."""
    files = [_identified(path, root) for path in paths]
    if originals := set(filter(is_vendor, paths)):  # no fault where they have been converted
        converted = {(path.parent, stem(path)) for path in paths if path not in originals}
        replaced = {path for path in originals if (path.parent, path.stem) in converted}
        files = [file for file in files if file.path not in replaced]
    if all(file.kind == "raw" for file in files):
        return files

    def sort(file: InputFile) -> tuple[str, int]:
        return file.path.suffix.lower(), len(file.path.parts)

    # Text that lies where the spectra lie, and ends like them, is a damaged spectrum and must be reported.
    usual = {sort(file) for file in files if file.kind == "raw"}
    alone = all(file.kind == "unknown" for file in files)
    stray = {
        file.path
        for file in files
        if file.kind == "unknown" and (_PROSE.match(file.path.name) or not (alone or sort(file) in usual))
    }
    if stray:
        note(f"passed over, as no spectra: {some(sorted(stray))}")
    if usual or not tables_too:
        for file in files:
            if file.kind in ("sheet", "wide"):
                noun = "a sample sheet" if file.kind == "sheet" else "a table of spectra"
                warn(f"{file.path} is {noun} and was not used; to use it, give it as INPUT")
                stray.add(file.path)
    return [file for file in files if file.path not in stray]


def _rooted(files: list[InputFile]) -> list[InputFile]:
    """Label files by their folders where a shell has expanded `cohort/*` or `cohort/*/*.mzML` for us."""
    loose = [file for file in files if file.kind in ("raw", "unknown")]
    tops = {top.absolute() for top in {file.root or file.path.parent for file in loose}}
    if len(tops) < 2 or len({top.parent for top in tops}) > 1:
        return files
    if any(file.label or is_fid(file.path) for file in loose):
        return files
    return [
        replace(file, root=(file.root or file.path.parent).parent)
        if file.kind in ("raw", "unknown")
        else file
        for file in files
    ]
