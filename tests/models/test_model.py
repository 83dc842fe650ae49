import json

import pytest

from builders.models import new_table
from msimg_cli.models.model import sha256


@pytest.fixture
def refusal(msimg, own_model, tmp_path):
    """The one line of a `predict` that wrote nothing, after `change` was made to config.json."""

    def run(change=None):
        if change:
            config = json.loads((own_model / "config.json").read_text())
            change(config)
            (own_model / "config.json").write_text(json.dumps(config))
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
