"""From simulated sections with masks to the map of another."""

import csv

import numpy as np
from PIL import Image

from msimg_cli.simulation.sections import Sections, regions, write_sections

STUDY = Sections(width=20, height=14, n_ions=60, n_markers=15)


def test_the_map_of_a_new_section_shows_its_regions_the_right_way_up(msimg, tmp_path):
    msimg("bin", write_sections(tmp_path, STUDY), "-o", tmp_path / "data", "--bin-size", 1)
    msimg("baseline", tmp_path / "data", "--model", "logistic", "-o", tmp_path / "model", "--folds", 3)
    outcome = msimg(
        "predict",
        tmp_path / "model",
        tmp_path / "section-4.imzML",
        "--per-scan",
        "--map",
        tmp_path / "map.png",
    )
    truth, called = regions(STUDY, 4), np.zeros((14, 20), int)
    for row in csv.DictReader(outcome.out.splitlines()):
        called[int(row["y"]) - 1, int(row["x"]) - 1] = int(row["label"]) * (row["status"] == "ok")
    assert not called[truth == 0].any() and (called == truth).mean() > 0.9
    assert f"2: {(called == 2).mean():.1%}" in outcome.err

    left_panel = np.asarray(Image.open(tmp_path / "map.png"))[68 + 14 :: 28, 20 + 14 :: 28][:14, :20]
    for kind, colour in enumerate([(0, 114, 178), (213, 94, 0), (0, 158, 115)], 1):
        assert ((left_panel == colour).all(axis=2) == (called == kind)).all()
