"""The files of a dataset folder.

Shards are named for their content and never change, and dataset.json is written once. Replacing
samples.csv is therefore the one step by which a dataset grows.
"""

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.samples import Sample
from msimg_cli.system.csv_files import from_text_cell, write_csv
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import FolderKind

FORMAT, FORMAT_VERSION = "msimg-dataset", 1
SHARDS, SAMPLES = "shards", "samples.csv"
DATASET_FOLDER = FolderKind(
    "dataset", "dataset.json", FORMAT.encode(), frozenset({"dataset.json", SAMPLES, SHARDS})
)

_SHEET_COLUMNS = ("sample", "label", "group", "batch", "split", "file")
_OWN_COLUMNS = ("_acquired_at", "_instrument", "_scans", "_shard", "_row", "_digest")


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


def shard_path(folder: Path, name: str) -> Path:
    return folder / SHARDS / f"{name}.safetensors"


def write_description(folder: Path, kind: str, binning: Binning, patches: Json | None = None) -> None:
    description = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": kind}
    extra = {"patches": patches} if patches else {}
    write_json(folder / DATASET_FOLDER.marker, {**description, "binning": binning.to_json(), **extra})


def write_entries(folder: Path, entries: Sequence[Entry]) -> None:
    """Make `entries` the dataset's samples, then drop the shards that none of them uses."""
    others = dict.fromkeys(name for entry in entries for name in entry.sample.columns)
    columns = [*_SHEET_COLUMNS, *(name for name in others if name not in _OWN_COLUMNS)]
    rows = (
        [
            *map(entry.sample.column, columns),
            # The letter keeps a spreadsheet from reading digits around an "e" as a number.
            *(entry.acquired_at, entry.instrument, entry.n_scans, entry.shard, entry.row, f"x{entry.digest}"),
        ]
        for entry in entries
    )
    write_csv(folder / SAMPLES, chain([[*columns, *_OWN_COLUMNS]], rows))
    used = {f"{entry.shard}.safetensors" for entry in entries}
    for shard in (folder / SHARDS).iterdir():
        if shard.name not in used and (shard.suffix == ".safetensors" or shard.name.startswith(".tmp")):
            with suppress(OSError):  # Windows keeps a file that another command has mapped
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
            if not shard.isalnum():
                raise ValueError(f"shard {shard!r}")
            sample = Sample(name, label, group, batch, split, path, cells)
            entries.append(
                Entry(sample, shard, int(position), digest[1:], acquired_at, instrument, int(n_scans))
            )
    return entries
