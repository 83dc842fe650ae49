"""Names for models: the built-in catalogue, overlaid by those that MSIMG_CATALOGUE lists."""

import json
import os
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import msimg_zoo
from msimg_cli.models.hub.address import SCHEME
from msimg_cli.system.errors import MsimgError

VARIABLE = "MSIMG_CATALOGUE"
BUILT_IN = Path(msimg_zoo.__file__).with_name("catalogue.toml")

_KEYS = ("description", "source", "sha256", "recipe", "same_as")
_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    description: str = ""
    source: str = ""  # an hf:// address, or a folder relative to the catalogue
    sha256: str = ""  # of config.json, which holds the hashes of the other files
    recipe: str = ""  # how to build a model that has no source
    same_as: str = ""  # the entry that this is another name for
    catalogue: Path = BUILT_IN

    @property
    def on_hub(self) -> bool:
        return self.source.startswith(SCHEME)

    @property
    def availability(self) -> str:
        if not self.source:
            return "recipe"
        if self.on_hub:
            return self.source
        return "bundled" if self.catalogue == BUILT_IN else str(self.folder)

    @property
    def folder(self) -> Path:
        return self.catalogue.parent / Path(self.source).expanduser()


def _entry(path: Path, name: str, table: object) -> CatalogueEntry:
    if not isinstance(table, dict) or not _NAME.fullmatch(name):
        raise MsimgError(f"{path}: {name!r} is not an entry; start each with a plain name, as in [my-model]")
    for key, value in table.items():
        if key not in _KEYS or not isinstance(value, str):
            raise MsimgError(f"{path}: [{name}] has {key!r}; its keys are {', '.join(_KEYS)}, each with text")
    entry = CatalogueEntry(name.lower(), **table, catalogue=path)
    if not (entry.source or entry.recipe or entry.same_as):
        raise MsimgError(f'{path}: [{name}] has no source; add source = "hf://org/repo", or a folder')
    return replace(entry, sha256=entry.sha256.lower())


def read_catalogue(path: Path) -> dict[str, CatalogueEntry]:
    try:
        content = path.read_bytes()
        tables = tomllib.loads(content.decode(json.detect_encoding(content)))
    except ValueError as failure:
        raise MsimgError(
            f"{path}: not a catalogue in TOML ({failure}); a Windows path goes in single quotes"
        ) from None
    return {name.lower(): _entry(path.absolute(), name, table) for name, table in tables.items()}


def catalogue_text(entries: Iterable[CatalogueEntry]) -> str:
    lines = []
    for entry in entries:
        # A JSON string is also a TOML string.
        values = {key: json.dumps(getattr(entry, key), ensure_ascii=False) for key in _KEYS}
        lines += [f"[{json.dumps(entry.name) if '.' in entry.name else entry.name}]"]
        lines += [*(f"{key} = {value}" for key, value in values.items() if value != '""'), ""]
    return "\n".join(lines)


def catalogue() -> dict[str, CatalogueEntry]:
    """Every entry by name. As in PATH, the first catalogue that has a name wins; the built-in one is last."""
    own = [Path(text).expanduser() for text in os.environ.get(VARIABLE, "").split(os.pathsep) if text]
    entries = read_catalogue(BUILT_IN)
    for path in reversed(own):
        if not path.is_file():
            raise MsimgError(f"{path}: no such catalogue; correct {VARIABLE}")
        entries |= read_catalogue(path)
    return {name: _followed(entry, entries) for name, entry in entries.items()}


def _followed(entry: CatalogueEntry, entries: dict[str, CatalogueEntry]) -> CatalogueEntry:
    if not entry.same_as:
        return entry
    target = entries.get(entry.same_as.lower())
    if target is None or target.same_as:
        raise MsimgError(f"{entry.catalogue}: [{entry.name}] same_as must name an entry that has a source")
    return replace(target, name=entry.name, description=entry.description or f"The same as {target.name}")
