"""A folder from which msimg and a model are installed on a PC with no network."""

import base64
import hashlib
import platform
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from msimg_cli.models.hub.pull import copy_model
from msimg_cli.plugins import DISTRIBUTION
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import write_json
from msimg_cli.system.outputs import FolderKind, output_folder

_FORMAT = "msimg-bundle"
_ENTRIES = frozenset({"bundle.json", "install.py", "wheels", "model"})
BUNDLE_FOLDER = FolderKind("bundle", "bundle.json", _FORMAT.encode(), _ENTRIES)
_PACKAGES = "msimg_cli", "msimg_registry", "msimg_zoo", "msimg_recipes"
# pip's tags for a platform's wheels, and the values of the markers in their requirements.
_PLATFORMS = {
    "windows": (
        ["win_amd64"],
        {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt", "platform_machine": "AMD64"},
    ),
    "linux": (
        ["manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(17, 29))],
        {
            "sys_platform": "linux",
            "platform_system": "Linux",
            "os_name": "posix",
            "platform_machine": "x86_64",
        },
    ),
}


def write_own_wheel(folder: Path) -> Path:
    """Pack this installation, so that the PC runs the same code although the source may be gone."""
    installed = metadata.distribution(DISTRIBUTION)
    name = f"msimg_cli-{installed.version}"
    files = {f"{name}.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
    for own in "METADATA", "entry_points.txt":
        files[f"{name}.dist-info/{own}"] = (installed.read_text(own) or "").encode()
    for spec in filter(None, map(find_spec, _PACKAGES)):
        package = Path(str(spec.origin)).parent
        for path in sorted(package.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                files[path.relative_to(package.parent).as_posix()] = path.read_bytes()
    wheel, record = folder / f"{name}-py3-none-any.whl", f"{name}.dist-info/RECORD"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        lines = []
        for inner, content in files.items():
            archive.writestr(inner, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            lines.append(f"{inner},sha256={digest},{len(content)}\n")
        archive.writestr(record, "".join(lines) + f"{record},,\n")
    return wheel


def lacking_requirements(wheels: Path, markers: dict[str, str]) -> Iterator[str]:
    """Those that pip passed over, because it judges markers by the machine on which it runs."""
    found = [one for wheel in wheels.glob("*.whl") for one in metadata.distributions(path=[str(wheel)])]
    names = {canonicalize_name(one.name) for one in found}
    for needed in (Requirement(text) for one in found for text in one.requires or ()):
        applies = needed.marker and needed.marker.evaluate(markers | {"extra": ""})
        if applies and canonicalize_name(needed.name) not in names:
            yield f"{needed.name}{needed.specifier}"


def _download(requirements: Sequence[str], wheels: Path, tags: Sequence[str], python: str) -> None:
    options = ["--only-binary=:all:", f"--python-version={python}", *(f"--platform={tag}" for tag in tags)]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", str(wheels), *options]
    ended = subprocess.run([*command, *requirements], capture_output=True, encoding="utf-8", errors="replace")
    if ended.returncode:
        lines = ended.stderr.strip().splitlines()
        cause = next((line for line in reversed(lines) if line.startswith("ERROR")), "".join(lines[-1:]))
        raise MsimgError(
            f"pip could not download the packages ({cause}); check the network, or try another --python"
        )


def write_bundle(model: Path, target: Path, system: str | None, python: str | None, force: bool) -> None:
    """`system` is "windows" or "linux", and `python` a version such as "3.12". Each defaults to this one."""
    python = python or ".".join(platform.python_version_tuple()[:2])
    tags, markers = _PLATFORMS.get(system or "", ([], {}))
    markers = markers | {"python_version": python, "python_full_version": f"{python}.0"}
    with output_folder(target, BUNDLE_FOLDER, force, f"{system} {python}") as folder:
        copy_model(model, folder / "model", force=True)
        wheels = folder / "wheels"
        wheels.mkdir(exist_ok=True)
        wanted = [f"{write_own_wheel(wheels)}[vendor]"]
        console.note(f"downloading the packages for Python {python} on {system or 'this kind of machine'}")
        asked: set[str] = set()
        while wanted:
            asked.update(wanted)
            _download(wanted, wheels, tags, python)
            wanted = sorted(set(lacking_requirements(wheels, markers)) - asked)
        shutil.copyfile(Path(__file__).with_name("install_bundle.py"), folder / "install.py")
        files = sorted(
            path.relative_to(folder).as_posix() for path in folder.glob("*/**/*") if path.is_file()
        )
        description = {
            "platform": markers.get("sys_platform", sys.platform),
            "python": python,
            "files": files,
        }
        write_json(folder / BUNDLE_FOLDER.marker, {"format": _FORMAT, **description})
