import json
import shutil
from pathlib import Path

import pytest

from builders.models import new_table
from msimg_cli.models.config_checks import sealed
from msimg_cli.models.model import sha256


@pytest.fixture
def refusal(msimg, own_model, tmp_path):
    """The one line of a `predict` that wrote nothing, after `change` was made to config.json."""

    def run(change=None, seal=sealed):
        if change:
            config = json.loads((own_model / "config.json").read_text())
            change(config)
            (own_model / "config.json").write_text(json.dumps(seal(config)))
        outcome = msimg("predict", own_model, new_table(tmp_path / "table.csv"), status=1)
        assert outcome.out == "" and len(outcome.err.splitlines()) == 1
        return outcome.err

    return run


@pytest.mark.parametrize("pattern", ["members/*.onnx", "members/*.preparation.*", "novelty.*"])
def test_a_changed_or_missing_file_is_named(refusal, own_model, pattern):
    (path,) = own_model.glob(pattern)
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert f"{path}: missing or changed" in refusal()
    path.unlink()
    assert f"{path}: missing or changed" in refusal()


@pytest.mark.parametrize(
    "name", ["../a.onnx", "members/../../a.onnx", "..\\a.onnx", "C:a.onnx", "{folder}/a.onnx"]
)
def test_a_model_can_name_no_file_outside_its_folder(refusal, own_model, tmp_path, name):
    outside, name = (
        next(own_model.glob("members/*.onnx")).rename(tmp_path / "a.onnx"),
        name.format(folder=tmp_path),
    )
    assert "not among the model's files" in refusal(lambda config: config["members"][0].update(onnx=name))
    assert "outside the model's folder" in refusal(
        lambda config: config["files"].update({name: sha256(outside)})
    )


def test_a_trunk_is_refused_with_the_remedy(refusal):
    assert "msimg transfer DATASET --from" in refusal(lambda config: config["members"][0].update(onnx=None))


@pytest.mark.parametrize(
    "change",
    [
        lambda config: config.pop("binning"),
        lambda config: config.update(binning={"mode": "spectra"}),
        lambda config: config.update(members=[{}]),
        lambda config: config.update(members=[]),
        lambda config: config.update(files=None),
    ],
)
def test_a_damaged_configuration_is_one_line(refusal, change):
    assert "config.json: damaged" in refusal(change)


def test_a_later_format_asks_for_an_upgrade(refusal):
    assert "upgrade msimg" in refusal(lambda config: config.update(format_version=99))


def test_a_dataset_is_no_model(msimg, model):
    dataset = model.with_name("dataset")
    assert "not a model folder" in msimg("predict", dataset, dataset, status=1).err


EDITS = [
    lambda config: config["classes"].reverse(),
    lambda config: config["classes"].pop(),
    lambda config: config.update(temperature=-1),
    lambda config: config["members"][0].update(share=5),
    lambda config: config["members"][0]["preparation"]["settings"].update(halvings=0),
    lambda config: config["binning"].update(n_bins=7),
    lambda config: config["novelty"].update(limits=[1]),
]


@pytest.mark.parametrize("change", [*EDITS, lambda config: config.pop("seal")])
def test_an_edited_configuration_is_refused(refusal, change):
    assert "config.json: damaged or edited" in refusal(change, seal=dict)


@pytest.mark.parametrize("change", EDITS)
def test_so_is_one_of_format_1_that_disagrees_with_itself(msimg, tmp_path, change):
    stored = Path(__file__).parents[1] / "stored" / "version-1"
    path = shutil.copytree(stored / "models" / "spectra-auto", tmp_path / "model") / "config.json"
    config = json.loads(path.read_text())
    change(config)
    path.write_text(json.dumps(config))
    assert "config.json: damaged" in msimg("predict", path.parent, stored / "new.csv", status=1).err


@pytest.mark.parametrize("name", ["members", "novelty.safetensors", "config.json", "README.md"])
def test_a_link_out_of_the_folder_is_not_followed(refusal, own_model, tmp_path, name):
    (own_model / name).symlink_to((own_model / name).rename(tmp_path / "outside"))
    assert f"{own_model / name}: a link that leads out" in refusal()
