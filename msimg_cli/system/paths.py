"""Paths longer than the 260 characters that Windows allows by default."""

import os
from pathlib import Path

_LOCAL, _NETWORK = "\\\\?\\", "\\\\?\\UNC\\"


def unlimited(path: Path) -> Path:
    """`path` in the form to which Windows applies no limit. Other systems have none."""
    if os.name != "nt" or str(path).startswith(_LOCAL):
        return path
    text = os.path.abspath(path)  # noqa: PTH100 - this form must hold no ".."
    return Path(_NETWORK + text[2:] if text.startswith("\\\\") else _LOCAL + text)


def as_typed(text: str) -> str:
    """`text` with each path that `unlimited` gave in its usual form."""
    return text.replace(_NETWORK, "\\\\").replace(_LOCAL, "")
