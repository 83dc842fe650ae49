import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import msimg_cli
from builders.models import CLASSES, STUDY, new_spectrum, new_table, probabilities_in, rows_in, save_spectrum
from msimg_cli import MsimgError, load_model, open_dataset


def test_python_and_the_command_give_the_same_answers(msimg, model, tmp_path):
    table, predictor = new_table(tmp_path / "table.csv"), load_model(model)
    expected = probabilities_in(rows_in(msimg("predict", model, table).out))
    in_memory = [predictor.predict_spectrum(STUDY.mz[::-1], new_spectrum(n)[::-1]) for n in range(6)]
    for predictions in predictor.predict(table), predictor.predict([str(table)]), in_memory:
        assert [one.label for one in predictions] == 2 * predictor.classes == 2 * CLASSES
        assert_allclose([list(one.probabilities.values()) for one in predictions], expected, atol=1e-6)


def test_part_of_an_open_dataset_is_answered_in_its_order(model):
    part = open_dataset(model.with_name("dataset")).subset([5, 0, 1])
    answers = [(one.sample, one.label) for one in load_model(model).predict(part)]
    assert answers == list(zip(part.ids, part.labels, strict=True))


def test_a_bad_file_is_a_prediction_and_a_bad_call_an_exception(model, tmp_path):
    predictor = load_model(model)
    (failure,) = predictor.predict(tmp_path / "gone.mzML")
    assert (failure.status, failure.label, failure.confidence) == ("error", "", None)
    assert "no such file" in failure.message
    for mz, intensity in ([1, 2], [1]), ([], []), ([1, 2], [1, np.nan]):
        with pytest.raises(MsimgError):
            predictor.predict_spectrum(mz, intensity)
    with pytest.raises(MsimgError, match="no such model"):
        load_model(tmp_path / "nothing")


def test_a_loaded_model_outlives_its_folder(own_model):
    predictor = load_model(own_model)
    shutil.rmtree(own_model)
    assert predictor.predict_spectrum(STUDY.mz, new_spectrum(2)).label == "class-03"


def test_the_examples_of_the_manual_run(own_model, model, tmp_path, monkeypatch, capsys):
    shutil.copytree(model.with_name("dataset"), tmp_path / "dataset")
    save_spectrum(tmp_path / "new" / "a.mzML", new_spectrum(0))
    save_spectrum(tmp_path / "spectrum.txt", new_spectrum(1))
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "a class-01 ok" in capsys.readouterr().out
    assert all(name in page and getattr(msimg_cli, name) for name in msimg_cli.__all__)
