"""A model from a hub into huggingface-hub's cache, and from there into a folder of plain files."""

import json
import shutil
from functools import partial
from pathlib import Path

from msimg_cli.models.config_checks import SEAL, sealed
from msimg_cli.models.hub import client
from msimg_cli.models.hub.address import Address
from msimg_cli.models.model import CARD, CONFIG, METRICS, MODEL_FOLDER, SUBJECTS, Model, sha256
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.outputs import output_folder

_FOR_PEOPLE = (CARD, METRICS)  # a model works without them


def _has_hash(expected: str, path: Path) -> bool:
    return path.is_file() and sha256(path) == expected


def _config_is_intact(pinned_sha256: str, path: Path) -> bool:
    """A whole model that is not the pinned one is intact, and stays in the cache for those who name it."""
    if _has_hash(pinned_sha256, path):
        return True
    try:
        config = json.loads(path.read_bytes())
    except ValueError:
        return False
    return sealed(config) == config if isinstance(config, dict) and SEAL in config else not pinned_sha256


def _is_pinned_one(pinned_sha256: str, config: Path) -> bool:
    return not pinned_sha256 or _has_hash(pinned_sha256, config)


def _files(folder: Path, address: Address) -> dict[str, str]:
    """The hashes by name. Opening a model refuses a name that leads out of its folder."""
    try:
        return dict(Model.open(folder).config["files"])
    except MsimgError as failure:
        raise MsimgError(str(failure).replace(str(folder), str(address), 1)) from None
    except (TypeError, ValueError):
        raise MsimgError(f"{address}: its {CONFIG} is damaged; have the model pushed again") from None


def _from_cache(address: Address, config_sha256: str) -> Path | None:
    config = client.cached(address, CONFIG)
    if not (config and _config_is_intact(config_sha256, config) and _is_pinned_one(config_sha256, config)):
        return None
    folder = config.parent
    whole = all(_has_hash(expected, folder / name) for name, expected in _files(folder, address).items())
    return folder if whole else None


def _from_hub(address: Address, config_sha256: str) -> Path:
    pinned = Address(address.repo, client.commit_of(address, CONFIG))
    folder = client.fetch(pinned, CONFIG, partial(_config_is_intact, config_sha256)).parent
    if not _is_pinned_one(config_sha256, folder / CONFIG):
        raise MsimgError(
            f"{address}: not the model whose sha256 is in the catalogue; "
            "correct the entry with the one that `msimg zoo push` printed"
        )
    files = _files(folder, address)
    for name, expected in files.items():
        client.fetch(pinned, name, partial(_has_hash, expected))
    for name in set(_FOR_PEOPLE) - set(files):
        client.download_if_present(pinned, name)
    # Only now may the branch point at this commit in the cache: a failed update leaves the old model in use.
    client.download(address, CONFIG)
    return folder


def pull_model(address: Address, config_sha256: str = "", refresh: bool = False) -> Path:
    """The model's folder in the cache. A branch stays at the commit first pulled until `refresh`."""
    folder = _from_cache(address, config_sha256)
    if folder and not refresh:
        return folder
    try:
        return _from_hub(address, config_sha256)
    except client.UnreachableError:
        if folder is None:
            raise
        console.warn(f"{address}: the hub is out of reach; using the copy pulled before")
        return folder


def checked_files(folder: Path) -> dict[str, Path]:
    """What makes up a model, by name. Predictions and the report are no part of it."""
    model = Model.open(folder)
    extras = {name: folder / name for name in (CONFIG, *_FOR_PEOPLE) if (folder / name).is_file()}
    return extras | {name: model.file(name) for name in model.config["files"]}


def copy_model(folder: Path, target: Path, force: bool) -> None:
    """Copy contents, where the cache has links, so that the folder can be carried to another machine."""
    sources = checked_files(folder)
    if (folder / SUBJECTS).is_file():  # or `evaluate` would score the copy on its own training subjects
        sources[SUBJECTS] = folder / SUBJECTS
    with output_folder(target, MODEL_FOLDER, force, job=sha256(folder / CONFIG)) as draft:
        for name, source in sources.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / name)
