"""Paths longer than the 260 characters that Windows allows by default."""

import os
from pathlib import Path

_LOCAL, _NETWORK = "\\\\?\\", "\\\\?\\UNC\\"
_LONG = 200  # characters, past which the paths of the files in a folder may be too long


def unlimited(path: Path) -> Path:
    """`path` in the form to which Windows applies no limit. Other systems have none."""
    if os.name != "nt" or str(path).startswith(_LOCAL):
        return path
    text = os.path.abspath(path)  # noqa: PTH100 - this form must hold no ".."
    return Path(_NETWORK + text[2:] if text.startswith("\\\\") else _LOCAL + text)


def unlimited_if_long(path: Path) -> Path:
    """For a path that a user gives. A short one stays as it is, so that outputs name it as it was typed."""
    return unlimited(path) if len(str(path.absolute())) > _LONG else path


def real_path(path: Path) -> Path:
    """Absolute, with links followed. Those in a long Windows path are not, because Wine fails at that."""
    path = unlimited_if_long(path)
    return path if str(path).startswith(_LOCAL) else path.resolve()


def unlimited_argument(text: str) -> str:
    """`unlimited_if_long` for an INPUT, which may also be a glob, or - for stdin."""
    path = unlimited_if_long(Path(text))
    return text if text == "-" or path == Path(text) else str(path)


def as_typed(text: str) -> str:
    """`text` with each path that `unlimited` gave in its usual form."""
    return text.replace(_NETWORK, "\\\\").replace(_LOCAL, "")
