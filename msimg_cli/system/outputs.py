"""Outputs that appear whole or not at all, and never replace what msimg did not write."""

import errno
import glob
import json
import os
import re
import shutil
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msimg_cli.system.errors import MsimgError, WorkStoppedError
from msimg_cli.system.paths import real_path, unlimited

# What a file of ours starts with, its "format" if it is JSON, or a test of the file.
Signature = bytes | Callable[[Path], bool]

_PATIENCE_S = 3  # on Windows, a virus scanner or a browser holds a file for a moment


def _is_signed(path: Path, signature: Signature) -> bool:
    if not path.is_file():
        return False
    if callable(signature):
        return signature(path)
    with path.open("rb") as file:
        head = file.read(4096)
    if path.suffix.lower() in (".png", ".svg") or signature.startswith(b'"'):  # metadata, or a JSON key
        return signature in head
    return head.startswith(signature) or bool(re.search(rb'"format":\s*"%s"' % re.escape(signature), head))


@dataclass(frozen=True)
class FolderKind:
    """How to know a folder that msimg wrote, and its files from those that a user has added."""

    noun: str
    marker: str  # the file in it that has `signature`
    signature: bytes
    entries: frozenset[str]  # its files and subfolders
    # Of its files in subfolders, where the marker does not list them.
    endings: tuple[str, ...] = (".safetensors", ".onnx", ".json", ".csv", ".mzML", ".md", ".html", ".png")

    def holds(self, folder: Path) -> bool:
        return _is_signed(folder / self.marker, self.signature)

    def own_files(self, folder: Path) -> list[Path]:
        """Those that msimg wrote, the marker last. Links are not followed."""
        if not (folder / self.marker).exists():
            return []
        try:  # a model lists its files
            listed = {folder / name for name in json.loads((folder / self.marker).read_bytes())["files"]}
        except (ValueError, LookupError, TypeError):
            listed = set()
        own = []
        for entry in (folder / name for name in self.entries - {self.marker}):
            if entry.is_file():
                own.append(entry)
            elif not entry.is_symlink():
                own += self._own_below(entry, listed)
        return [*own, folder / self.marker]

    def _own_below(self, subfolder: Path, listed: set[Path]) -> Iterator[Path]:
        for parent, folders, names in os.walk(subfolder):
            paths = [Path(parent, name) for name in names]
            if self.holds(Path(parent)):  # a stage of a model
                folders.clear()
                yield from self.own_files(Path(parent))
            elif listed:
                yield from listed.intersection(paths)
            else:
                yield from (path for path in paths if path.suffix in self.endings)


def _beside(target: Path, ending: str) -> Path:
    return unlimited(target.parent / f".{target.name}.{ending}")


def _patiently(action: Callable[[], object], path: Path) -> None:
    """Move or delete `path`, which Windows refuses while a program has it open."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            action()
            return
        except PermissionError:
            if os.name != "nt":
                raise
            if time.monotonic() > deadline:
                cause = "open in another program, such as Excel, or read-only; close it and try again"
                raise OSError(errno.EBUSY, cause, str(path)) from None
            time.sleep(0.05)


def _check_not_held(paths: list[Path]) -> None:
    for path in filter(Path.is_file, paths) if os.name == "nt" else ():
        _patiently(lambda: path.rename(path), path)  # noqa: B023 - called at once


def _inherit_access(target: Path, draft: Path) -> None:
    """A private file stays private."""
    with suppress(OSError):  # there is no target yet, or its file system has no such thing
        found = target.stat()
        draft.chmod(stat.S_IMODE(found.st_mode) | stat.S_IWUSR)
        if hasattr(os, "chown"):
            os.chown(draft, -1, found.st_gid)


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Be the only command that writes `target`. The system frees the lock of a killed process."""
    import filelock

    path = _beside(real_path(target), "lock")
    lock = filelock.FileLock(path, timeout=0)
    try:
        lock.acquire()
    except (filelock.Timeout, PermissionError):
        if not path.exists():  # filelock also times out where it cannot make its file
            raise MsimgError(f"{target}: {path.parent} cannot be written; choose another folder") from None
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
        _inherit_access(target, draft)
        _patiently(lambda: draft.replace(unlimited(target)), target)
    finally:
        draft.unlink(missing_ok=True)


def check_file(target: Path, force: bool, *signatures: Signature) -> None:
    """Refuse to replace `target`, unless forced and it has one of `signatures`."""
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
def claimed_file(target: Path, force: bool, *signatures: Signature) -> Iterator[Path]:
    """Check and lock a file that the user named, and yield its real path."""
    check_file(unlimited(target), force, *signatures)
    real = unlimited(real_path(target))
    real.parent.mkdir(parents=True, exist_ok=True)
    with locked(target):
        if not force:  # another command may have just finished it
            check_file(unlimited(target), force, *signatures)
        for draft in real.parent.glob(f".{glob.escape(real.name)}.*-*.draft*"):  # of a killed command
            draft.unlink()
        yield real


@contextmanager
def output_file(target: Path, force: bool, *signatures: Signature) -> Iterator[Path]:
    """`atomic_file` for a name that the user chose. Enter it before the work, so that a refusal is quick."""
    with claimed_file(target, force, *signatures) as real, atomic_file(real) as draft:
        _check_not_held([real])
        yield draft


def _check_folder(target: Path, kind: FolderKind, force: bool) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not kind.holds(target):
        raise MsimgError(f"{target}: exists, and is not a {kind.noun} of msimg; choose another name")
    if not force:
        raise MsimgError(f"{target}: exists; add --force to replace this {kind.noun}")


def _move(source: Path, target: Path) -> None:
    """Merge folders. A user's file that is in the way gets the ending .old."""
    if source.is_dir() and target.is_dir() and not target.is_symlink():
        for entry in list(source.iterdir()):
            _move(entry, target / entry.name)
        source.rmdir()
        return
    if os.path.lexists(target):
        _move(target, target.with_name(f"{target.name}.old"))
    _patiently(lambda: shutil.move(source, target), source)


def _move_in(target: Path, kind: FolderKind) -> None:
    """Give `target` the finished content that waits beside it. A kill at any point can be followed up.

    The folder itself stays, and with it its permissions, the user's own files and any shell that is in it.
    It has no marker from when the old files are gone until the new ones are there.
    """
    new = _beside(target, "new")
    if (new / kind.marker).exists():
        for path in kind.own_files(target):
            _patiently(path.unlink, path)
        for name in kind.entries:
            for parent, _, _ in os.walk(target / name, topdown=False) if not (new / name).exists() else ():
                with suppress(OSError):  # it holds something of the user's
                    Path(parent).rmdir()
        target.mkdir(exist_ok=True)
        for entry in sorted(new.iterdir(), key=lambda entry: entry.name == kind.marker):
            _move(entry, target / entry.name)
    if new.exists():
        new.rmdir()


def recover_folder(target: Path, kind: FolderKind) -> None:
    """Put `target` right after a kill in the middle of replacing it."""
    if _beside(real_path(target), "new").exists():
        with locked(target):
            _move_in(unlimited(real_path(target)), kind)


@contextmanager
def output_folder(target: Path, kind: FolderKind, force: bool, job: str) -> Iterator[Path]:
    """Yield a folder to fill, whose content becomes `target`'s if the block ends well.

    The folder outlives a kill, Ctrl-C or a full disk, and is handed back as it was to the next
    call with the same `job`, a text that names everything on which the result depends.
    """
    recover_folder(target, kind)
    _check_folder(unlimited(target), kind, force)
    real = unlimited(real_path(target))
    real.parent.mkdir(parents=True, exist_ok=True)
    with locked(target):
        _check_folder(unlimited(target), kind, force)
        _check_not_held([real / name for name in kind.entries])
        draft = _beside(real, "partial")
        job_file = draft / "job.txt"
        if not job_file.is_file() or job_file.read_text(encoding="utf-8") != job:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _inherit_access(real, draft)
            job_file.write_text(job, encoding="utf-8")
        try:
            yield draft
        except (MsimgError, ModuleNotFoundError) as failure:
            if not isinstance(failure, WorkStoppedError):
                shutil.rmtree(draft, ignore_errors=True)
            raise
        _check_not_held(kind.own_files(real))
        for leftover in [job_file, *draft.rglob(".*.draft*"), *draft.rglob(".tmp*")]:  # of killed writers
            leftover.unlink()
        _patiently(lambda: draft.rename(_beside(real, "new") if real.exists() else real), draft)
        _move_in(real, kind)
