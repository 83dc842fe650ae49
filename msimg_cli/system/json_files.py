"""JSON on disk, and the version of a stored format."""

import json
from pathlib import Path
from typing import Any

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.outputs import atomic_file

Json = dict[str, Any]


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's scalars and arrays


def json_text(value: Any, indent: int | None = 1) -> str:
    return json.dumps(value, indent=indent, default=_plain, allow_nan=False)


def write_json(path: Path, value: Any) -> None:
    with atomic_file(path) as draft:
        draft.write_text(json_text(value) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as failure:
        raise MsimgError(f"{path}: not valid JSON ({failure})") from None


def read_versioned(path: Path, name: str, version: int) -> Json:
    """Read one of the stored formats, which says its `format` and a `format_version` up to `version`."""
    stored = read_json(path)
    if not isinstance(stored, dict) or stored.get("format") != name:
        raise MsimgError(f"{path}: not an {name} file")
    if stored.get("format_version") not in range(1, version + 1):
        raise MsimgError(
            f"{path}: format version {stored.get('format_version')}, "
            f"and this msimg reads {version}; upgrade msimg"
        )
    return stored
