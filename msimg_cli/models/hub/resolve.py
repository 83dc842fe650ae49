"""From a MODEL argument to a folder on this machine."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from msimg_cli.models.model import CONFIG, MODEL_FOLDER, sha256
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.outputs import recover_folder
from msimg_cli.system.paths import real_path, unlimited_if_long

if TYPE_CHECKING:
    from msimg_cli.models.hub.catalogue import CatalogueEntry


def resolve_model(name: str, refresh: bool = False) -> Path:
    """The folder of a model named by its path, a zip file of it, its catalogue name or `hf://org/repo[@revision]`.

    A model that was downloaded before comes from the cache, with no network, unless `refresh` is set.
    """
    if "://" in name:
        return _from_hub(name, "", refresh)
    folder = unlimited_if_long(Path(name))
    if (folder / CONFIG).is_file():
        return folder
    if folder.suffix.lower() == ".zip" and folder.is_file():
        from msimg_cli.models.hub.zipped import unzipped

        return unzipped(folder)
    from msimg_cli.models.hub.catalogue import catalogue

    if real_path(folder).name:
        recover_folder(folder, MODEL_FOLDER)
    entries = catalogue()
    if name.lower() in entries and not MODEL_FOLDER.holds(folder):
        return resolve_entry(entries[name.lower()], refresh)
    if folder.exists():
        return folder
    raise MsimgError(
        f"{name}: no such model; give a model folder, hf://org/repo, or a name from `msimg zoo list`"
    )


def resolve_entry(entry: CatalogueEntry, refresh: bool = False) -> Path:
    if not entry.source:
        raise MsimgError(
            f"{entry.name}: a recipe, with no weights yet. {entry.recipe} If you have a copy, write "
            f'[{entry.name}] and under it source = "hf://org/repo" (or a folder) in a file, '
            "and set MSIMG_CATALOGUE to that file"
        )
    if entry.on_hub:
        return _from_hub(entry.source, entry.sha256, refresh)
    if not (entry.folder / CONFIG).is_file():
        raise MsimgError(f"{entry.catalogue}: the source of [{entry.name}], {entry.folder}, is not a model")
    if entry.sha256 and sha256(entry.folder / CONFIG) != entry.sha256:
        raise MsimgError(f"{entry.folder}: not the model whose sha256 is in {entry.catalogue}")
    return entry.folder


def _from_hub(address: str, config_sha256: str, refresh: bool) -> Path:
    from msimg_cli.models.hub.address import Address
    from msimg_cli.models.hub.pull import pull_model

    return pull_model(Address.parse(address), config_sha256, refresh)
