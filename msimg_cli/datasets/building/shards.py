"""Binning inputs into shards, on all cores, and skipping the files whose shard is already there.

A file has a shard of its own, named for the file as it was. Files of one small spectrum each share a pack,
which is a shard whose facts list those names in the order of its rows. A large file of single scans has
numbered shards for its first parts.
"""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import xxhash

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.bin_texts import bin_texts, is_whole_text
from msimg_cli.datasets.building.binned import Binned, Facts
from msimg_cli.datasets.building.extract import Piece, bin_piece
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.datasets.layout import SHARDS, Entry, shard_path
from msimg_cli.datasets.raw_mz import SUMS
from msimg_cli.readers.choose import companions
from msimg_cli.system.arrays import read_arrays, read_facts, write_arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.parallel import Workers, on_cluster, spread
from msimg_cli.system.paths import as_typed

_LEAST_PACKED = 8
_PACK = "p"
_PROCESSES_FROM_BYTES = 150_000_000  # starting them takes about as long as binning this much on one core
_THREADS_FROM_FILE_BYTES = 2_000_000  # smaller files are mostly markup, which holds the GIL
_FILE_OVERHEAD_BYTES = 50_000
_BATCH_BYTES = 5_000_000


@dataclass(frozen=True)
class Task:
    file: RawFile
    name: str  # changes whenever the file does
    size: int  # the bytes to read
    is_text: bool


@dataclass(frozen=True)
class Shard:
    name: str
    facts: Facts
    is_new: bool
    first_row: int = 0  # above 0 in a pack
    earlier: tuple["Shard", ...] = ()  # the parts of its file that precede it

    @property
    def parts(self) -> tuple["Shard", ...]:
        return (*self.earlier, self)


Outcomes = list[tuple[Piece, Shard | str]]  # for a piece that cannot be binned, a line that says why


def _name(binning: Binning, identity: object, prefix: str = "s") -> str:
    """A folder has one set of settings, but its m/z axis moves with the data."""
    # The columns of a run do not depend on where its axis ends.
    axis = binning.mz_min, binning.bin_size_da, binning.mode == "runs" or binning.n_bins
    return prefix + xxhash.xxh3_64_hexdigest(repr((axis, identity)).encode(errors="backslashreplace"))


def whole_path(piece: Piece) -> str:
    return as_typed(os.path.join(os.getcwd(), piece.path))  # noqa: PTH109, PTH118 - quicker than a Path


def _look_at(file: RawFile, binning: Binning) -> Task:
    is_text, size, stamps = is_whole_text(file, binning), 0, []
    for path in (file.path,) if is_text else (file.path, *companions(file.path)):
        with suppress(OSError):  # reading it will give the cause
            stat = path.stat()
            stamps.append((stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
            size += stat.st_size
    whole = whole_path(file)
    name = _name(binning, (whole, stamps, file.polarity, sorted(file.pixels or ())))
    if on_cluster():  # its workers have another working folder
        file = replace(file, path=Path(whole))
    return Task(file, name, size * (4 if whole.lower().endswith(".gz") else 1), is_text)


def _stored(folder: Path) -> dict[str, Shard]:
    """What the folder holds, by the name of each input."""
    found = {}
    for path in sorted((folder / SHARDS).glob("[!.]*.safetensors")):
        with suppress(OSError, MsimgError, TypeError):
            facts = read_facts(path)
            for row, (name, own) in enumerate(facts.get("files", {path.stem: facts}).items()):
                found[name] = Shard(path.stem, Facts(**own), is_new=False, first_row=row)
    return found


def _is_sound(folder: Path, name: str) -> bool:
    with suppress(OSError, MsimgError):
        return bool(read_arrays(shard_path(folder, name))[0])
    return False


def _reusable(folder: Path, names: Collection[str]) -> dict[str, Shard]:
    """The shards of those inputs that are there, whole and undamaged."""
    stored, is_sound, found = _stored(folder), cache(partial(_is_sound, folder)), {}
    for name in stored.keys() & names:
        earlier = [f"{name}n{number}" for number in range(stored[name].facts.n_earlier_parts)]
        if all(map(is_sound, [stored[name].name, *earlier])):
            found[name] = replace(stored[name], earlier=tuple(stored[part] for part in earlier))
    return found


def facts_of(folder: Path, entries: Sequence[Entry]) -> list[Facts]:
    """Of the inputs that `entries` came from."""
    stored = {(shard.name, shard.first_row): shard.facts for shard in _stored(folder).values()}
    places = dict.fromkeys((entry.shard, entry.row * entry.shard.startswith(_PACK)) for entry in entries)
    if lost := places.keys() - stored.keys():
        raise MsimgError(f"{shard_path(folder, min(lost)[0])}: missing or damaged; bin its input again")
    return [stored[place] for place in places]


def _binned(piece: Piece, binning: Binning) -> Binned | str:
    try:
        return next(bin_piece(piece, binning))
    except MsimgError as failure:
        return str(failure)


def _content_name(binning: Binning, binned: Binned) -> str:
    """A digest does not tell a missing value from 0, so a feature table's values count too."""
    values = np.ascontiguousarray(binned.arrays["spectra"]).data if binning.has_features else b""
    return _name(binning, (vars(binned.facts), xxhash.xxh3_64_hexdigest(values)))


def _write(folder: Path, binning: Binning, piece: Piece, file_name: str = "") -> Shard | str:
    """The shard of a table or a dataset is named for its content, which is known only once it is binned."""
    parts: list[Shard] = []
    try:
        for binned, following in pairwise(chain(bin_piece(piece, binning), [None])):
            assert binned
            name = file_name or _content_name(binning, binned)
            if file_name and following:
                name += f"n{len(parts)}"
            facts = replace(binned.facts, n_earlier_parts=len(parts))
            if is_new := bool(file_name) or not _is_sound(folder, name):
                write_arrays(shard_path(folder, name), binned.arrays, vars(facts))
            parts.append(Shard(name, facts, is_new))
    except MsimgError as failure:
        return str(failure)
    return replace(parts[-1], earlier=tuple(parts[:-1]))


def _write_pack(folder: Path, binning: Binning, files: dict[str, Binned]) -> dict[str, Shard]:
    pack = _name(binning, list(files), _PACK)
    spectra = np.concatenate([binned.arrays["spectra"] for binned in files.values()])
    ends = [end for binned in files.values() for end in binned.facts.mz_extent]
    own = {name: vars(binned.facts) for name, binned in files.items()}
    facts = {"mz_extent": [min(ends), max(ends)], "files": own}
    arrays = {"spectra": spectra}
    if sums := [binned.arrays[SUMS] for binned in files.values() if SUMS in binned.arrays]:
        arrays[SUMS] = reduce(np.add, sums)
    write_arrays(shard_path(folder, pack), arrays, facts)
    return {name: Shard(pack, files[name].facts, True, row) for row, name in enumerate(files)}


def _write_batch(folder: Path, binning: Binning, batch: Sequence[Task]) -> list[Shard | str]:
    if binning.mode != "spectra" or len(batch) < _LEAST_PACKED:
        return [_write(folder, binning, task.file, task.name) for task in batch]
    files = [task.file for task in batch]
    at_once = bin_texts(files, binning) if all(task.is_text for task in batch) else None
    results = list(zip(batch, at_once or (_binned(file, binning) for file in files), strict=True))
    good = {task.name: binned for task, binned in results if isinstance(binned, Binned)}
    packed = _write_pack(folder, binning, good) if good else {}
    return [packed[task.name] if isinstance(binned, Binned) else binned for task, binned in results]


def _batches(tasks: Sequence[Task], binning: Binning) -> list[list[Task]]:
    batches: list[list[Task]] = []
    room = 0
    overhead = max(_FILE_OVERHEAD_BYTES, binning.n_bins if binning.mode == "spectra" else 0)
    for task in tasks:
        if room <= 0 or (on_cluster() and binning.mode != "spectra"):
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(task)
        room -= task.size + overhead
    return batches


def _workers_for(tasks: Sequence[Task]) -> Workers:
    if on_cluster() or sum(task.size + _FILE_OVERHEAD_BYTES for task in tasks) > _PROCESSES_FROM_BYTES:
        return "processes"
    return "threads" if any(task.size > _THREADS_FROM_FILE_BYTES for task in tasks) else "none"


def write_shards(folder: Path, binning: Binning, pieces: Sequence[Piece]) -> Outcomes:
    others = [piece for piece in pieces if not isinstance(piece, RawFile)]
    of_others = iter(list(spread(partial(_write, folder, binning), others, "threads")))
    looked = [_look_at(piece, binning) if isinstance(piece, RawFile) else None for piece in pieces]
    tasks = {task.name: task for task in looked if task}
    results: dict[str, Shard | str] = dict(_reusable(folder, tasks))
    # All files count in cutting the batches, so that a resumed build makes the same packs.
    batches = ([t for t in batch if t.name not in results] for batch in _batches([*tasks.values()], binning))
    work = list(filter(None, batches))
    left = [task for batch in work for task in batch]
    written = spread(partial(_write_batch, folder.absolute(), binning), work, _workers_for(left), "binning")
    results |= zip((task.name for task in left), (s for shards in written for s in shards), strict=True)
    shards = (results[task.name] if task else next(of_others) for task in looked)
    return list(zip(pieces, shards, strict=True))
