"""The files of a dataset folder. Shards are named for their input and never change."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.samples import Sample
from msimg_cli.system.csv_files import from_text_cell, write_csv
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import FolderKind
from msimg_cli.system.paths import unlimited

FORMAT, FORMAT_VERSION = "msimg-dataset", 2
SHARDS, SAMPLES = "shards", "samples.csv"
_OWN_FILES = frozenset({"dataset.json", SAMPLES, SHARDS})
DATASET_FOLDER = FolderKind("dataset", "dataset.json", FORMAT.encode(), _OWN_FILES, (".safetensors",))

_SHEET_COLUMNS = ("sample", "label", "group", "batch", "split", "file")
_OWN_COLUMNS = ("_acquired_at", "_instrument", "_scans", "_shard", "_row", "_digest")
_OPTIONAL_COLUMNS = ("_pixel", "_spot", "_sheet", "_given_label", "_outlived")  # if any sample has them


@dataclass(frozen=True, slots=True)
class Entry:
    """A sample, what its raw file said, and where its arrays are."""

    sample: Sample
    shard: str
    row: int
    digest: str  # 16 hexadecimal digits
    acquired_at: str = ""
    instrument: str = ""
    n_scans: int = 1  # in its file
    pixel: tuple[int, int] | None = None  # x and y in an imaging section
    spot: str = ""  # on a MALDI plate
    sheet: str = ""  # the sample sheet that described it
    given_label: str = ""  # before --relabel, if that changed it
    outlived: bool = False  # it is kept although its sheet, table or folder no longer gives it


def shard_path(folder: Path, name: str) -> Path:
    return unlimited(folder / SHARDS / f"{name}.safetensors")


def write_description(
    folder: Path, kind: str, binning: Binning, patches: Json | None = None, asked: Sequence[str] = ()
) -> None:
    """`asked` names the choices of the axes that the user made, and that therefore outlast new data."""
    description = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": kind, "asked": list(asked)}
    extra = {"patches": patches} if patches else {}
    write_json(folder / DATASET_FOLDER.marker, {**description, "binning": binning.to_json(), **extra})


def _own_cells(entry: Entry) -> list[object]:
    # The letter keeps a spreadsheet from reading digits around an "e" as a number.
    cells = [entry.acquired_at, entry.instrument, entry.n_scans, entry.shard, entry.row, f"x{entry.digest}"]
    pixel = "{}_{}".format(*entry.pixel) if entry.pixel else ""
    return [*cells, pixel, entry.spot, entry.sheet, entry.given_label, "yes" * entry.outlived]


def write_entries(folder: Path, entries: Sequence[Entry]) -> None:
    """Make `entries` the dataset's samples, then drop the shards that none of them uses."""
    own_columns, own = (*_OWN_COLUMNS, *_OPTIONAL_COLUMNS), list(map(_own_cells, entries))
    in_use = [name in _OWN_COLUMNS or any(row[at] for row in own) for at, name in enumerate(own_columns)]
    others = dict.fromkeys(name for entry in entries for name in entry.sample.columns)
    columns = [*_SHEET_COLUMNS, *(name for name in others if name not in own_columns)]
    rows = (
        [*map(entry.sample.column, columns), *compress(cells, in_use)]
        for entry, cells in zip(entries, own, strict=True)
    )
    write_csv(folder / SAMPLES, chain([[*columns, *compress(own_columns, in_use)]], rows))
    used = {f"{entry.shard}.safetensors" for entry in entries}
    for shard in (folder / SHARDS).iterdir():
        if shard.name not in used and (shard.suffix == ".safetensors" or shard.name.startswith(".tmp")):
            shard.unlink()


def read_entries(folder: Path) -> list[Entry]:
    entries = []
    with (folder / SAMPLES).open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        header = [from_text_cell(name) for name in next(rows, [])]
        if not {*_SHEET_COLUMNS, *_OWN_COLUMNS} <= set(header):
            raise MsimgError(
                f"{folder / SAMPLES}: its columns were changed; edit the sample sheet instead, "
                "and run `msimg bin --force`"
            )
        for row in filter(any, rows):
            cells = dict(zip(header, map(from_text_cell, row), strict=True))
            acquired_at, instrument, n_scans, shard, position, digest = map(cells.pop, _OWN_COLUMNS)
            name, label, group, batch, split, path = map(cells.pop, _SHEET_COLUMNS)
            pixel, spot, sheet, given_label, outlived = (
                cells.pop(column, "") for column in _OPTIONAL_COLUMNS
            )
            if not shard.isalnum() or len(digest) != 17 or int(digest[1:], 16) < 0:
                raise ValueError(f"the shard or digest of {name!r}")
            sample = Sample(name, label, group, batch, split, path, cells)
            x, _, y = pixel.partition("_")
            stored = shard, int(position), digest[1:], acquired_at, instrument, int(n_scans)
            place = (int(x), int(y)) if pixel else None
            entries.append(Entry(sample, *stored, place, spot, sheet, given_label, bool(outlived)))
    return entries
