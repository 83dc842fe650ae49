"""What `msimg info` says of sections, datasets and models."""

import json

import numpy as np
from PIL import Image

from builders.models import feature_table, feature_values, trained
from builders.mzml import Scan, write_imzml
from builders.tables import write


def info(msimg, *arguments):
    return json.loads(msimg("info", *arguments, "--json").out)


def test_the_regions_of_a_mask_and_the_dataset_of_them(msimg, tmp_path):
    scans = [Scan([200, 300], [x, y], pixel=(x, y)) for y in (1, 2) for x in (1, 2, 3)]
    section, mask = write_imzml(tmp_path / "s.imzML", scans), tmp_path / "mask.png"
    Image.fromarray(np.array([[1, 1, 1], [0, 2, 2]], np.uint8)).save(mask)
    said = info(msimg, section, "--mask", mask)
    assert (said["pixels_in_regions"], said["pixels_outside_regions"]) == ({"1": 3, "2": 2}, 1)
    msimg("bin", section, "--mask", mask, "-o", tmp_path / "data")
    said = info(msimg, tmp_path / "data")
    assert (said["samples"], said["imaging_sections"], said["format_version"]) == (5, 1, 2)


def test_a_model_for_a_number_and_its_adapted_form(msimg, tmp_path):
    def table(name, count, seed):
        labels = ["a", "b"] * (count // 2)
        values = feature_values(labels, seed)
        return feature_table(tmp_path / name, values, labels, dose=np.log(values[:, 0]).tolist())

    model = trained(table("old.csv", 30, 1), "--target", "dose")
    said = info(msimg, model)
    assert (said["target"]["column"], said["classes"], "adapted_from" in said) == ("dose", [], False)
    assert said["rmse"] == json.loads((model / "metrics.json").read_bytes())["rmse"]
    assert "classes" not in msimg("info", model).out
    msimg("adapt", model, table("new.csv", 8, 2), "-o", tmp_path / "adapted")
    said = info(msimg, tmp_path / "adapted")
    assert said["adapted_from"].startswith(f"{model.name}@")
    assert (said["learner"], len(said["lineage"])) == ("adapted auto", 2)


def test_many_problems_take_one_short_line(msimg, tmp_path):
    sheet = write(tmp_path / "s.csv", "file,label\n" + "".join(f"{n}.mzML,a\n" for n in range(50)))
    assert msimg("info", sheet).out.count("no such file") == 2
    assert "and 48 more" in msimg("info", sheet).out
    assert len(info(msimg, sheet)["problems"]) == 50
