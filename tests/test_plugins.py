import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from msimg_cli import plugins
from msimg_cli.system.errors import MsimgError

EXAMPLE = Path(__file__).parents[1] / "registry" / "example-plugin"


def forget_plugins():
    for cached in vars(plugins).values():
        if hasattr(cached, "cache_clear") and cached.__module__ == plugins.__name__:
            cached.cache_clear()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the import path, to install into."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    forget_plugins()
    yield folder
    forget_plugins()
    for module in folder.iterdir():
        sys.modules.pop(module.stem, None)


def offer(site, package, group, name, code):
    (site / f"{package}.py").write_text(code)
    info = site / f"{package}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[msimg.{group}]\n{name} = {package}:thing\n")


def rows(listing):
    return [line.split() for line in listing.splitlines()]


def test_the_example_plugin_installs_trains_and_predicts(site, tmp_path, msimg):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, EXAMPLE], check=True, capture_output=True)
    matrix = np.random.default_rng(0).uniform(1, 2, (26, 50))
    matrix[0::2, 10:14] += 6
    matrix[1::2, 30:34] += 6
    spectra_dataset(tmp_path / "training", matrix[:24], ["a", "b"] * 12)
    spectra_dataset(tmp_path / "new", matrix[24:], ["", ""])

    assert ["backbone", "tinynet", "msimg-example"] in rows(msimg("plugins").out)
    choice = ("--representation", "pareto", "--backbone", "tinynet")
    msimg("train", tmp_path / "training", "-o", tmp_path / "model", *choice, "--folds", 2)
    config = json.loads((tmp_path / "model" / "config.json").read_text())
    assert config["members"][0]["preparation"]["name"] == "pareto"

    predict = [sys.executable, "-X", "importtime", "-m", "msimg_cli", "predict", "model", "new"]
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    answer = subprocess.run(predict, env=os.environ | {"PYTHONPATH": str(site)}, check=True, **options)
    assert [row["label"] for row in csv.DictReader(io.StringIO(answer.stdout))] == ["a", "b"]
    assert "torch" not in answer.stderr.split()

    without_plugin = subprocess.run(predict, **options)
    assert without_plugin.returncode == 1
    assert "unknown representation 'pareto'" in without_plugin.stderr


def test_every_built_in_plugin_loads(msimg):
    listed = rows(msimg("plugins", "--check").out)
    assert ["reader", "mzml", "msimg-cli", "ok"] in listed
    assert {row[-1] for row in listed[1:]} == {"ok"}


def test_listing_imports_no_plugin(site, msimg):
    offer(site, "lab_net", "backbones", "labnet", "thing = print")
    assert ["backbone", "labnet", "lab_net"] in rows(msimg("plugins").out)
    assert "lab_net" not in sys.modules


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import a_package_that_is_absent", "a_package_that_is_absent"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("other = 1", "no attribute 'thing'"),
    ],
)
def test_a_broken_plugin_is_named_and_takes_nothing_else_down(site, msimg, code, cause):
    offer(site, "lab_bad", "representations", "bad", code)
    outcome = msimg("plugins", "--check", status=1)
    assert [row[1] for row in rows(outcome.out)[1:] if row[-1] != "ok"] == ["bad"]
    assert "representation 'bad' from lab_bad is broken" in outcome.err
    assert cause in outcome.err
    with pytest.raises(MsimgError, match="'bad' from lab_bad is broken"):
        plugins.load("representations", "bad")
    assert plugins.load("representations", "minmax").accepts == "spectra"


def test_check_says_what_a_representation_lacks(site, msimg):
    offer(site, "lab_half", "representations", "half", "class thing:\n accepts = fit = transform = None")
    assert "lab_half:thing has no restore, state" in msimg("plugins", "--check", status=1).err


def test_a_built_in_name_cannot_be_taken(site, msimg):
    offer(site, "lab_rival", "representations", "minmax", "raise RuntimeError")
    outcome = msimg("plugins")
    assert ["representation", "minmax", "lab_rival", "duplicate"] in rows(outcome.out)
    assert "offered by both lab_rival and msimg-cli" in outcome.err
    assert plugins.load("representations", "minmax").__module__.startswith("msimg_registry")


def test_a_built_in_name_cannot_be_taken_by_another_spelling(site):
    offer(site, "lab_rival", "representations", "minmax_", "raise RuntimeError")
    assert plugins.load("representations", "minmax").__module__.startswith("msimg_registry")


@pytest.mark.parametrize("spelling", ["lab-net", "lab_net"])
def test_a_name_that_two_outsiders_offer_is_refused(site, msimg, spelling):
    offer(site, "lab_one", "backbones", "lab-net", "thing = print")
    offer(site, "lab_two", "backbones", spelling, "thing = print")
    assert "offered by both lab_one and lab_two" in msimg("plugins", "--check", status=1).err
    with pytest.raises(MsimgError, match="uninstall one"):
        plugins.load("backbones", "lab-net")
