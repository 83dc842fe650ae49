"""What each released format version stored still opens, whole, and gives the answers that it gave."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from builders.studies import rows_of
from msimg_cli import open_dataset

VERSIONS = sorted(Path(__file__).parent.glob("version-*"))
MODELS = [model for version in VERSIONS for model in sorted(version.glob("models/*"))]


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_datasets_open(version):
    for name, sums in json.loads((version / "sums.json").read_text()).items():
        dataset = open_dataset(version / name)
        assert dataset.ids == list(sums) and len(set(dataset.labels)) == 2
        assert [np.nansum(one.sum() if name == "runs" else one) for one in dataset] == pytest.approx(
            list(sums.values()), rel=1e-5
        )


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_the_patch_file_cuts_the_same_tensors(msimg, tmp_path, version):
    msimg("build-tensors", version / "runs", "--patches", version / "patches.json", "-o", tmp_path / "cut")
    assert_array_equal(list(open_dataset(tmp_path / "cut")), list(open_dataset(version / "tensors")))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parents[1].name}-{path.name}")
def test_models_answer_as_they_did(msimg, monkeypatch, model):
    monkeypatch.chdir(model.parents[1])
    expected = rows_of(Path("answers", f"{model.name}.csv"))
    answers = csv.DictReader(msimg("predict", model, expected[0]["file"]).out.splitlines())
    for found, then in zip(answers, expected, strict=True):
        assert (found.get("label"), found["status"]) == (then.get("label"), then["status"])
        for key in {"confidence", "value", "lower", "upper"} & set(then):
            assert float(found[key]) == pytest.approx(float(then[key]), abs=1e-3)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_stored_network_still_lends_its_trunk(msimg, tmp_path, version):
    source, model = version / "models/spectra-lecun", tmp_path / "model"
    msimg("transfer", version / "packed-spectra", "--from", source, "-o", model, "--folds", 2)
    assert json.loads(msimg("info", model, "--json").out)["lineage"] == ["spectra", "packed-spectra"]
