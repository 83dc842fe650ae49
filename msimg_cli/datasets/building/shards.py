"""Binning inputs into shards, on all cores, and skipping the files whose shard is already there.

A file has a shard of its own, named for the file as it was. Files of one small spectrum each share a pack,
which is a shard whose facts list those names in the order of its rows.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from pathlib import Path

import numpy as np
import xxhash

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.bin_texts import bin_texts, is_whole_text
from msimg_cli.datasets.building.binned import Binned, Facts
from msimg_cli.datasets.building.extract import Piece, bin_piece
from msimg_cli.datasets.building.scheduling import Task, batches_of, workers_for
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.datasets.layout import SHARDS, Entry, shard_path
from msimg_cli.datasets.raw_mz import SUMS
from msimg_cli.readers.choose import companions
from msimg_cli.system.arrays import read_arrays, read_facts, write_arrays, write_tiled
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.memory import keep_all_freed_memory
from msimg_cli.system.parallel import on_cluster, spread
from msimg_cli.system.paths import as_typed
from msimg_cli.system.tiles import TiledMatrix

_LEAST_PACKED = 8
_PACK = "p"


@dataclass(frozen=True)
class Shard:
    name: str
    facts: Facts
    is_new: bool
    first_row: int = 0  # above 0 in a pack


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


def facts_of(folder: Path, entries: Sequence[Entry]) -> list[Facts]:
    """Of the inputs that `entries` came from."""
    stored = {(shard.name, shard.first_row): shard.facts for shard in _stored(folder).values()}
    places = dict.fromkeys((entry.shard, entry.row * entry.shard.startswith(_PACK)) for entry in entries)
    if lost := places.keys() - stored.keys():
        raise MsimgError(f"{shard_path(folder, min(lost)[0])}: missing or damaged; bin its input again")
    return [stored[place] for place in places]


def _binned(piece: Piece, binning: Binning) -> Binned | str:
    try:
        return bin_piece(piece, binning)
    except MsimgError as failure:
        return str(failure)


def _write(folder: Path, name: str, binned: Binned | str) -> Shard | str:
    if isinstance(binned, str):
        return binned
    if isinstance(spectra := binned.arrays.get("spectra"), TiledMatrix):
        others = {key: array for key, array in binned.arrays.items() if array is not spectra}
        write_tiled(shard_path(folder, name), "spectra", spectra, vars(binned.facts), others)
    else:
        write_arrays(shard_path(folder, name), binned.arrays, vars(binned.facts))
    return Shard(name, binned.facts, is_new=True)


def _write_piece(folder: Path, binning: Binning, piece: Piece) -> Shard | str:
    """Of a table or a dataset. Its shard is named for its content, which is known only once it is binned."""
    if isinstance(binned := _binned(piece, binning), str):
        return binned
    held = binned.arrays.get("spectra")  # a digest does not tell a missing value from 0
    content = xxhash.xxh3_64_hexdigest(np.ascontiguousarray(held).data) if binning.has_features else ""
    name = _name(binning, (vars(binned.facts), content))
    return Shard(name, binned.facts, False) if _is_sound(folder, name) else _write(folder, name, binned)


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
    if binning.mode == "runs":
        keep_all_freed_memory()  # the next run is as large, and fresh memory would cost a fifth of its time
    if binning.mode != "spectra" or len(batch) < _LEAST_PACKED:
        return [_write(folder, task.name, _binned(task.file, binning)) for task in batch]
    files = [task.file for task in batch]
    at_once = bin_texts(files, binning) if all(task.is_text for task in batch) else None
    results = list(zip(batch, at_once or (_binned(file, binning) for file in files), strict=True))
    good = {task.name: binned for task, binned in results if isinstance(binned, Binned)}
    packed = _write_pack(folder, binning, good) if good else {}
    return [packed[task.name] if isinstance(binned, Binned) else binned for task, binned in results]


def write_shards(folder: Path, binning: Binning, pieces: Sequence[Piece]) -> Outcomes:
    others = [piece for piece in pieces if not isinstance(piece, RawFile)]
    of_others = iter(list(spread(partial(_write_piece, folder, binning), others, "threads")))
    looked = [_look_at(piece, binning) if isinstance(piece, RawFile) else None for piece in pieces]
    tasks, is_sound = {task.name: task for task in looked if task}, cache(partial(_is_sound, folder))
    results: dict[str, Shard | str] = {
        name: shard for name, shard in _stored(folder).items() if name in tasks and is_sound(shard.name)
    }
    # All files count in cutting the batches, so that a resumed build makes the same packs.
    batches = (
        [t for t in batch if t.name not in results] for batch in batches_of([*tasks.values()], binning)
    )
    work = list(filter(None, batches))
    left = [task for batch in work for task in batch]
    written = spread(partial(_write_batch, folder.absolute(), binning), work, workers_for(left), "binning")
    results |= zip((task.name for task in left), (s for shards in written for s in shards), strict=True)
    shards = (results[task.name] if task else next(of_others) for task in looked)
    return list(zip(pieces, shards, strict=True))
