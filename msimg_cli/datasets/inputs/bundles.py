"""Many peak lists in one file: a zip with a folder for each class, or a workbook with a worksheet each."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from msimg_cli.datasets.inputs.discovery import is_hidden, natural_order
from msimg_cli.readers.choose import stem
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.limits import MAX_TABLE_BYTES
from msimg_cli.tables.table import Record, is_table
from msimg_cli.tables.workbook import worksheets

_FOLDERS: list[TemporaryDirectory[str]] = []  # they go when the program ends


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def unpacked(path: Path) -> tuple[list[Record], dict[str, str]]:
    """The rows of a sheet for temporary copies of the lists, and the name to show for each copy."""
    _FOLDERS.append(TemporaryDirectory(prefix="msimg-", ignore_cleanup_errors=True))
    copies = dict((_of_zip if is_zip(path) else _of_workbook)(path, Path(_FOLDERS[-1].name)))
    top = 0  # the folders that all share are no classes
    while len({name.parts[top] for name in copies}) == 1 and all(len(n.parts) > top + 1 for n in copies):
        top += 1
    ids = {name: stem(Path(name)) for name in copies}
    counts = Counter(ids.values())
    records = [
        Record(
            str(name),
            {
                "file": str(copy),
                "sample": ids[name] if counts[ids[name]] == 1 else "/".join([*name.parts[top:-1], ids[name]]),
                "label": name.parts[top] if len(name.parts) > top + 1 else "",
            },
        )
        for name, copy in copies.items()
    ]
    return records, {str(copy): f"{path}/{name}" for name, copy in copies.items()}


def _of_zip(path: Path, folder: Path) -> Iterator[tuple[PurePosixPath, Path]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist()}
            names = [name for name in members if is_table(Path(name)) and not any(map(is_hidden, name.parts))]
            if not names:
                raise MsimgError("it holds no peak lists; unzip it, and give the folder")
            if sum(members[name].file_size for name in names) > MAX_TABLE_BYTES:
                raise MsimgError(
                    f"over the limit of {MAX_TABLE_BYTES >> 30} GB; unzip it, and give the folder"
                )
            for name in sorted(names, key=lambda name: natural_order(str(name))):
                yield name, Path(archive.extract(members[name], folder))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as failure:
        raise MsimgError(f"the archive cannot be read ({failure}); unzip it, or copy it again") from None


def _of_workbook(path: Path, folder: Path) -> Iterator[tuple[PurePosixPath, Path]]:
    for number, (name, rows) in enumerate(worksheets(path)):
        if text := "\n".join(row.text for row in rows):
            (copy := folder / f"{number}.tsv").write_text(text, encoding="utf-8")
            yield PurePosixPath(name), copy
