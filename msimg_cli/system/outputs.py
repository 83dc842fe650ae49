"""Outputs that appear whole or not at all, and never replace what msimg did not write."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msimg_cli.system.errors import MsimgError, WorkStoppedError


@dataclass(frozen=True)
class FolderKind:
    """How to know a folder that msimg wrote, and its entries from those that a user has added."""

    noun: str
    marker: str  # a JSON file in it that holds `signature`
    signature: bytes
    entries: frozenset[str]

    def holds(self, folder: Path) -> bool:
        return _is_signed(folder / self.marker, self.signature)


def _is_signed(path: Path, signature: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature in file.read(4096)


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f".{target.name}.{ending}")


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Be the only command that writes `target`. The system frees the lock of a killed process."""
    import filelock

    path = _beside(target.resolve(), "lock")
    lock = filelock.FileLock(path, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        if not path.exists():  # filelock also times out where it cannot make its file
            raise MsimgError(f"{target}: cannot be written there; choose another folder") from None
        raise MsimgError(f"{target}: another msimg command is writing it; wait for that one") from None
    try:
        yield
    finally:
        # POSIX must unlink while the lock is held; Windows can only once it is released.
        if os.name != "nt":
            path.unlink(missing_ok=True)
        lock.release()
        if os.name == "nt":
            with suppress(OSError):
                path.unlink()


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path to write, with `target`'s ending; it becomes `target` if the block ends well."""
    draft = _beside(target, f"{os.getpid()}-{threading.get_ident()}.draft{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_file(target: Path, force: bool, *signatures: bytes) -> None:
    """Refuse to replace `target`, unless forced and its first bytes hold one of `signatures`."""
    if not target.exists():
        return
    if not target.is_file():
        raise MsimgError(f"{target}: not a plain file; name a file to write")
    if target.stat().st_size == 0:
        return
    if not any(_is_signed(target, signature) for signature in signatures):
        raise MsimgError(f"{target}: exists, and is not such an output of msimg; choose another name")
    if not force:
        raise MsimgError(f"{target}: exists; add --force to replace it")


@contextmanager
def output_file(target: Path, force: bool, *signatures: bytes) -> Iterator[Path]:
    """`atomic_file` for a name that the user chose. Enter it before the work, so that a refusal is quick."""
    check_file(target, force, *signatures)
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(target.resolve()) as draft:
        yield draft


def _check_folder(target: Path, kind: FolderKind, force: bool) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not kind.holds(target):
        raise MsimgError(f"{target}: exists, and is not a {kind.noun} of msimg; choose another name")
    if not force:
        raise MsimgError(f"{target}: exists; add --force to replace this {kind.noun}")


def _finish_swap(target: Path, kind: FolderKind) -> None:
    """End a replacement, or undo one that was killed before the new folder was in place."""
    old = _beside(target, "old")
    if not old.exists():
        return
    if not target.exists():
        old.rename(target)
        return
    for entry in old.iterdir():
        if entry.name not in kind.entries:
            entry.rename(target / entry.name)
    shutil.rmtree(old)


def recover_folder(target: Path, kind: FolderKind) -> None:
    """Put `target` right after a kill in the middle of replacing it."""
    if _beside(target.resolve(), "old").exists():
        with locked(target):
            _finish_swap(target.resolve(), kind)


@contextmanager
def output_folder(target: Path, kind: FolderKind, force: bool, job: str) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `target` if the block ends well.

    The folder outlives a kill, Ctrl-C or a full disk, and is handed back as it was to the next
    call with the same `job`, a text that names everything on which the result depends.
    """
    recover_folder(target, kind)
    _check_folder(target, kind, force)
    with locked(target):
        _check_folder(target, kind, force)
        target = target.resolve()
        draft = _beside(target, "partial")
        job_file = draft / "job.txt"
        if not job_file.is_file() or job_file.read_text(encoding="utf-8") != job:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            job_file.write_text(job, encoding="utf-8")
        try:
            yield draft
        except (MsimgError, ModuleNotFoundError) as failure:
            if not isinstance(failure, WorkStoppedError):
                shutil.rmtree(draft, ignore_errors=True)
            raise
        for leftover in [job_file, *draft.rglob(".*.draft*"), *draft.rglob(".tmp*")]:  # of killed writers
            leftover.unlink()
        if target.exists():
            target.rename(_beside(target, "old"))
        draft.rename(target)
        _finish_swap(target, kind)


def write_once(target: Path, write: Callable[[Path], object]) -> Path:
    """Have `write` make `target`, unless an earlier try already did."""
    if not target.exists():
        with atomic_file(target) as draft:
            write(draft)
    return target
