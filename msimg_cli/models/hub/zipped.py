"""A zipped model folder, unpacked for as long as this process runs."""

import atexit
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from msimg_cli.models.model import CONFIG, MODEL_FOLDER, Model
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    """Only a model's own files. `Model.open` checks that those in config.json lie inside the folder."""
    entries = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist()}
    configs = [name for name in entries if name.name == CONFIG]
    tops = [name.parent for name in configs if len(name.parts) == min(len(one.parts) for one in configs)]
    if len(tops) != 1:
        raise MsimgError(f"{folder}: holds {len(tops)} model folders; zip one")
    if sum(entry.file_size for entry in entries.values()) > limits.MAX_ZIPPED_MODEL_BYTES:
        raise MsimgError(
            f"{folder}: unpacks to over {limits.MAX_ZIPPED_MODEL_BYTES >> 30} GB; unzip it first"
        )

    def copy(name: str) -> None:
        if (entry := entries.get(tops[0] / name)) and not entry.filename.endswith(("/", "\\")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)

    for name in MODEL_FOLDER.entries:
        copy(name)
    model = Model.open(folder)
    for name in model.config["files"]:
        copy(name)
        model.file(name)


def unzipped(path: Path) -> Path:
    """The model's folder, which may be the zip file's top level or any folder in it."""
    temporary = tempfile.mkdtemp(prefix="msimg-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    folder = Path(temporary, path.stem.strip(".") or "model")
    try:
        with zipfile.ZipFile(path) as archive:
            _unpack(archive, folder)
    except MsimgError as failure:
        raise MsimgError(str(failure).replace(str(folder), str(path))) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as failure:  # the last, for a password
        raise MsimgError(
            f"{path}: cannot be unzipped ({failure}); copy it again, or unzip it first"
        ) from None
    return folder
