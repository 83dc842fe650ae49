import numpy as np

from builders.hub import hub_in_use
from builders.networks import spectra, stored
from msimg_cli.models.hub.pull import checked_files
from msimg_cli.models.hub.resolve import resolve_model
from msimg_cli.models.model import Model
from msimg_cli.reports.card import model_card
from msimg_cli.training.transfer.trunks import open_trunk, untrained_trunk
from msimg_recipes.fewshot import STEPS


def test_the_recipe_builds_weights_that_go_through_the_hub(tmp_path, msimg):
    msimg("zoo", "build", "fewshot", "--epochs", 2, "--device", "cpu", "-o", tmp_path / "built")
    with hub_in_use(tmp_path / "hf"):
        msimg("zoo", "push", tmp_path / "built", "hf://lab/fewshot")
        msimg("zoo", "pull", "hf://lab/fewshot", "-o", tmp_path / "pulled")
    built, start = open_trunk(str(tmp_path / "pulled")).weights, untrained_trunk("fewshot", 0).weights
    assert built.keys() == start.keys() == open_trunk("cumulative").weights.keys()
    assert not any(np.array_equal(built[name], start[name]) for name in built if name.endswith("weight"))
    assert "fewshot --epochs 2" in (tmp_path / "pulled/README.md").read_text(encoding="utf-8")
    msimg("transfer", spectra(tmp_path / "d").path, "--from", tmp_path / "pulled", "-o", tmp_path / "m")
    assert stored(tmp_path / "m", "metrics.json")["accuracy"] == 1


def test_the_bundled_card_is_current_and_names_its_data():
    model = Model.open(resolve_model("cumulative"))
    card = checked_files(model.folder)["README.md"].read_text(encoding="utf-8")
    assert card == model_card(model.config, {})
    assert "license: mit" in card and "simulated studies alone" in card and not len(model.trained_on)
    assert all(f"{steps:,}" in card for steps in STEPS.values())


def test_a_recipe_is_refused_what_it_cannot_use(tmp_path, msimg):
    assert "leave out DATA" in msimg("zoo", "build", "fewshot", tmp_path, "-o", tmp_path / "m", status=2).err
    assert "needs DATA" in msimg("zoo", "build", "rat-brain", "-o", tmp_path / "m", status=2).err
