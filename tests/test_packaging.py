"""What is quick to check of a release. benchmarks/clean_install.py does the real installs."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from msimg_cli.plugins import TRAINING_PACKAGES
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = [ROOT / path for path in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
_INSTALLED_AS = {"distributed": "dask"}

WITHOUT_MODULES = """
import json, sys
from msimg_cli import cli

class Absent:
    def find_spec(name, path, target=None):
        if name in json.loads(sys.argv[1]):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent)
print([cli.run(line.split()) for line in sys.argv[2:]])
"""


def distribution(requirement):
    name = re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")
    return _INSTALLED_AS.get(name, name)


def imported_modules():
    names = {"onnxscript"}  # torch's exporter imports it, and does not declare it
    for path in (path for package in PACKAGES for path in package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    own = {package.name for package in PACKAGES}
    return {name.partition(".")[0] for name in names} - own - sys.stdlib_module_names


def test_the_dependencies_are_exactly_what_the_code_imports():
    providers = packages_distributions()
    imported = {module: distribution(providers[module][0]) for module in imported_modules()}
    optional = [one for name in EXTRAS.keys() - {"bench", "dev"} for one in EXTRAS[name]]
    assert set(imported.values()) == set(map(distribution, PYPROJECT["project"]["dependencies"] + optional))
    training = set(map(distribution, set(EXTRAS["train"]) - set(EXTRAS["blosc"])))
    assert {module for module, name in imported.items() if name in training} == TRAINING_PACKAGES


def test_the_wheel_holds_the_packages_whole_and_nothing_else(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {
        path.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "msimg_zoo/models/cumulative-vgg9/members/trunk.safetensors" in shipped
    assert all(name.startswith("msimg_") for name in shipped)


def test_without_extras_only_training_stops_and_says_what_to_install(tmp_path, msimg):
    table = write_spectra_table(tmp_path / "spectra.csv", SpectraSet(12, 2, 100))
    msimg("bin", table, "-o", tmp_path / "first")
    msimg("baseline", tmp_path / "first", "-o", tmp_path / "model", "--model", "lda", "--folds", 2)
    working = [
        *("bin spectra.csv -o data", "predict model spectra.csv", "info model", "plugins --check"),
        *("zoo list", "zoo pull cumulative", "zoo push model hf://lab/model --dry-run"),
    ]
    training = [
        *("train data -o new", "train data -o new --backbone lecun", "baseline data -o new --model rf"),
        *("transfer data --from cumulative -o new", "zoo build cumulative . -o new", "demo"),
    ]
    command = [
        sys.executable,
        "-c",
        WITHOUT_MODULES,
        json.dumps([*TRAINING_PACKAGES, "openreadout", "hdf5plugin", "distributed"]),
        *working,
        *training,
    ]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    ended = subprocess.run(command, cwd=tmp_path, env=offline, capture_output=True, text=True)
    assert ended.stdout.splitlines()[-1] == str([0] * len(working) + [1] * len(training)), ended.stderr
    assert ended.stderr.count("[train]") == len(training)
    assert not list(tmp_path.glob("*new*"))
