"""Binning inputs into shards, on all cores, and skipping the files whose shard is already there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import xxhash

from msimg_cli.datasets.binned import Facts
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.extract import Piece, bin_piece
from msimg_cli.datasets.layout import shard_path
from msimg_cli.datasets.samples import RawFile
from msimg_cli.errors import MsimgError
from msimg_cli.parallel import Workers, on_cluster, spread
from msimg_cli.readers.choose import companions
from msimg_cli.storage import read_arrays, write_arrays

# Starting worker processes takes about as long as binning this much on one core.
_PROCESSES_FROM_BYTES = 60_000_000
_FILE_OVERHEAD_BYTES = 50_000
_BATCH_BYTES = 5_000_000


@dataclass(frozen=True)
class Shard:
    name: str
    facts: Facts
    is_new: bool


def _name(binning: Binning, *identity: object) -> str:
    """A folder has one set of settings, but the m/z axis may move while it is first being built."""
    # The columns of a run do not depend on where its axis ends.
    axis = binning.mz_min, binning.bin_size_da, binning.mode == "runs" or binning.n_bins
    return "s" + xxhash.xxh3_64_hexdigest(repr((axis, identity)).encode(errors="backslashreplace"))


def _look_at(file: RawFile, binning: Binning) -> tuple[str, int]:
    """The name of the file's shard, which changes whenever the file does, and the bytes to read."""
    stats = [path.stat() for path in (file.path, *companions(file.path)) if path.exists()]
    stamps = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
    name = _name(binning, str(file.path.absolute()), stamps, file.polarity, sorted(file.pixels or ()))
    return name, sum(stat.st_size for stat in stats) * (4 if file.path.suffix.lower() == ".gz" else 1)


def _stored(folder: Path, name: str) -> Shard | None:
    try:
        return Shard(name, Facts(**read_arrays(shard_path(folder, name))[1]), is_new=False)
    except (FileNotFoundError, MsimgError):
        return None


def _write(folder: Path, binning: Binning, piece: Piece, name: str = "") -> Shard | str:
    try:
        binned = bin_piece(piece, binning)
    except MsimgError as failure:
        return str(failure)
    name = name or _name(binning, binned.facts.digests)
    is_new = _stored(folder, name) is None
    if is_new:
        write_arrays(shard_path(folder, name), binned.arrays, vars(binned.facts))
    return Shard(name, binned.facts, is_new)


def _write_batch(folder: Path, binning: Binning, batch: list[tuple[Piece, str]]) -> list[Shard | str]:
    return [_write(folder, binning, piece, name) for piece, name in batch]


def write_shards(folder: Path, binning: Binning, pieces: Sequence[Piece]) -> list[Shard | str]:
    """A shard for each piece or, for one that cannot be binned, a line that says why."""
    results: dict[int, Shard | str] = {}
    batches: list[list[tuple[int, str]]] = []
    total, room = 0, 0
    for index, piece in enumerate(pieces):
        if not isinstance(piece, RawFile):
            results[index] = _write(folder, binning, piece)
            continue
        name, size = _look_at(piece, binning)
        stored = _stored(folder, name)
        if stored:
            results[index] = stored
            continue
        if room <= 0 or on_cluster():
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append((index, name))
        total, room = total + size + _FILE_OVERHEAD_BYTES, room - size - _FILE_OVERHEAD_BYTES
    workers: Workers = "processes" if total > _PROCESSES_FROM_BYTES or on_cluster() else "threads"
    work = [[(pieces[index], name) for index, name in batch] for batch in batches]
    written = spread(partial(_write_batch, folder.absolute(), binning), work, workers, "binning")
    for batch, shards in zip(batches, written, strict=True):
        results |= {index: shard for (index, _), shard in zip(batch, shards, strict=True)}
    return [results[index] for index in range(len(pieces))]
