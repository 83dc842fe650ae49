import json
from pathlib import Path

import numpy as np
import pytest

import msimg_zoo
from builders.datasets import spectra_dataset
from builders.hub import hub_in_use
from msimg_cli.models.hub.pull import checked_files
from msimg_cli.models.hub.resolve import resolve_model
from msimg_cli.models.model import Model
from msimg_cli.reports.card import model_card
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from msimg_cli.training.transfer.trunks import open_trunk
from msimg_recipes.cumulative import STAGES, bin_table, table_path

BACKBONES = "lecun", "lenet", "vgg9"


def test_the_recipe_trains_a_trunk_through_the_three_sets(tmp_path, msimg):
    for seed, stage in enumerate(STAGES):
        write_spectra_table(tmp_path / f"{stage.name}.csv", SpectraSet(12, n_points=200, seed=seed))
    output, size = tmp_path / "trunk", ("--backbone", "lecun", "--bins", 100, "--epochs", 1)
    msimg("zoo", "build", "cumulative", tmp_path, "-o", output, *size)
    assert {path for path in output.rglob("*") if path.is_file()} == set(checked_files(output).values())
    trunk = open_trunk(str(output))
    assert [stage["dataset"] for stage in trunk.lineage] == [stage.name for stage in STAGES]
    assert len(trunk.trained_on) == 36
    assert "--backbone lecun --bins 100 --epochs 1" in (output / "README.md").read_text()


def test_the_recipe_names_a_missing_table(tmp_path, msimg):
    refusal = msimg("zoo", "build", "cumulative", tmp_path, "-o", tmp_path / "trunk", status=1)
    assert "has no breast.csv" in refusal.err


@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_bundled_trunk_is_whole_and_its_card_is_current(backbone):
    model = Model.open(resolve_model(f"cumulative-{backbone}"))
    card = checked_files(model.folder)["README.md"].read_text(encoding="utf-8")
    assert card == model_card(model.config, {})
    assert [stage["n_samples"] for stage in model.config["lineage"]] == [167, 96, 399]
    assert all(stage.credit in card for stage in STAGES)
    assert "## Gain" in card
    assert "license: gpl-3.0\n" in card and "MIT" not in card


def test_the_bundled_trunks_are_a_few_megabytes():
    assert sum(path.stat().st_size for path in Path(msimg_zoo.__file__).parent.rglob("*")) < 6e6


@pytest.mark.parametrize("backbone", BACKBONES)
def test_transfer_from_cumulative_needs_no_hub(tmp_path, msimg, backbone):
    matrix = np.random.default_rng(0).uniform(1, 2, (16, 64))
    matrix[0::2, 10:14] += 6
    spectra_dataset(tmp_path / "spectra", matrix, ["a", "b"] * 8)
    choice = "--backbone", backbone
    with hub_in_use(tmp_path / "hf") as hub:
        msimg("transfer", tmp_path / "spectra", "--from", "cumulative", *choice, "-o", tmp_path / "model")
    assert not hub.requests
    assert json.loads((tmp_path / "model" / "metrics.json").read_text())["balanced_accuracy"] == 1
    kept, bundled = open_trunk(str(tmp_path / "model")), open_trunk(f"cumulative-{backbone}")
    for name, array in bundled.weights.items():
        assert array.ndim == 0 or np.array_equal(kept.weights[name], array)


def test_a_trunk_says_that_it_cannot_predict(tmp_path, msimg):
    table = write_spectra_table(tmp_path / "new.csv", SpectraSet(3))
    assert "msimg transfer DATASET --from cumulative" in msimg("predict", "cumulative", table, status=1).err


def test_the_bundled_trunks_know_the_spectra_that_they_learnt_from(public_data, tmp_path):
    """Or a model built on one would be scored on them."""
    dataset = bin_table(table_path(public_data / "spectra", "bacteria-isolates"), tmp_path / "isolates")
    for backbone in BACKBONES:
        assert np.isin(dataset.digests, open_trunk("cumulative", backbone).trained_on).all()
