"""Regions on a section of 6 × 4 pixels."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from builders.mzml import Scan, write_imzml
from msimg_cli import open_dataset
from msimg_cli.datasets.inputs.masks import Section, mask_labels
from msimg_cli.system.csv_files import write_csv

MASK = np.array([[1, 1, 1, 0, 0, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 2, 2]], np.uint8)
PLACES = [(x, y) for y in range(1, 5) for x in range(1, 7)]
SECTION = Section(np.array(PLACES), np.ones(24), None)


def section(name="section.imzML", places=PLACES):
    return write_imzml(Path(name), [Scan([200, 300], [x, y], pixel=(x, y)) for x, y in places])


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def geojson(*regions, scale=1):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": (np.array(rings) * scale).tolist()},
            "properties": {
                "objectType": "annotation",
                "classification": {"name": name, "color": [200, 0, 0]},
            },
        }
        for name, *rings in regions
    ]
    Path("mask.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return Path("mask.geojson")


def drawn(*regions):
    return [
        "".join(name or "." for name in row)
        for row in np.reshape(mask_labels(geojson(*regions), SECTION), (4, 6))
    ]


def pixels(first="1", second="2"):
    dataset = open_dataset("data")
    found = {entry.pixel: entry.sample.label for entry in dataset.entries}
    assert found == {(x, y): [first, second][MASK[y - 1, x - 1] - 1] for x, y in PLACES if MASK[y - 1, x - 1]}
    assert [tuple(spectrum[spectrum > 0]) for spectrum in dataset] == [
        entry.pixel for entry in dataset.entries
    ]
    return dataset


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("order", [lambda p: p[::-1], lambda p: p, lambda p: (-p[1], p[0] * (-1) ** p[1])])
@pytest.mark.parametrize(
    ("name", "scale", "dtype"), [("m.png", 1, "u1"), ("m.tif", 3, "u2"), ("m.TIFF", 2, "f4")]
)
def test_a_label_image_labels_pixels_whatever_the_scan_direction(msimg, order, name, scale, dtype):
    Image.fromarray(np.kron(MASK, np.ones((scale, scale))).astype(dtype)).save(name)
    msimg("bin", section(places=sorted(PLACES, key=order)), "--mask", name, "-o", "data", "--relabel", "2=b")
    assert set(pixels("1", "b").groups) == {0}


@pytest.mark.parametrize("paper", [[0, 0, 0, 255], [255, 255, 255, 255], [9, 9, 9, 0]])
def test_colours_name_their_regions(msimg, paper):
    Image.fromarray(np.array([paper, [255, 0, 0, 255], [0, 0, 255, 255]], np.uint8)[MASK]).save("mask.png")
    msimg("bin", section(), "--mask", "mask.png", "-o", "data")
    pixels("#ff0000", "#0000ff")


def test_polygons_take_the_pixels_whose_middle_they_hold(msimg):
    mask = geojson(("Tumor", box(0, 0, 3.2, 2.4)), ("Stroma", box(3.6, 3, 6, 4)), scale=10)
    assert "--mask-scale" in msimg("bin", section(), "--mask", mask, "-o", "data", status=1).err
    msimg("bin", section(), "--mask", mask, "--mask-scale", 10, "-o", "data")
    pixels("Tumor", "Stroma")


def test_holes_slopes_and_overlaps():
    assert drawn(("a", box(0, 0, 4, 3), box(1, 1, 3, 2))) == ["aaaa..", "a..a..", "aaaa..", "......"]
    assert drawn(("a", [[0, 0], [4.1, 0], [0, 4.1]])) == ["aaaa..", "aaa...", "aa....", "a....."]
    assert drawn(("b", box(1, 1, 2, 2)), ("a", box(0, 0, 3, 3))) == ["aaa...", "aba...", "aaa...", "......"]
    assert drawn(("a", box(0, 0, 4, 1)), ("b", box(3, 0, 6, 1)))[0] == "aaa.bb"


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(MASK.T, "is 4 × 6 pixels, and the section is 6 × 4"), (MASK * 0, "no region"), (None, "damaged")],
)
def test_a_mask_that_does_not_fit_is_refused(msimg, mask, cause):
    Path("mask.png").write_text("text") if mask is None else Image.fromarray(mask).save("mask.png")
    assert cause in msimg("bin", section(), "--mask", "mask.png", "-o", "data", status=1).err
    assert not Path("data").exists()


def test_a_missing_section_is_named_and_not_blamed_on_the_mask(msimg):
    assert "no such file" in msimg("bin", "typo.imzML", "--mask", "mask.png", "-o", "data", status=1).err


def test_a_sheet_gives_each_section_its_mask_and_its_facts(msimg):
    Path("study").mkdir()
    Image.fromarray(MASK).save("study/mask.png")
    section("study/one.imzML")
    write_csv(
        Path("study/sheet.csv"), [["file", "mask", "group", "age"], ["one.imzML", "mask.png", "p1", 40]]
    )
    msimg("bin", "study/sheet.csv", "-o", "data")
    first = pixels().entries[0].sample
    assert (first.id, first.group, first.columns) == ("one#1_1", "p1", {"age": "40"})
    msimg("info", "data", "--plot", "regions.svg")
    assert "Total ion count of one.imzML" in Path("regions.svg").read_text()


def test_planes_have_ids_of_their_own_and_take_no_mask(msimg):
    stack = write_imzml(
        Path("stack.imzML"), [Scan([200], [x + 9 * z], pixel=(x, 1, z)) for z in (0, 1) for x in (1, 2)]
    )
    msimg("bin", stack, "--as", "scans", "-o", "data")
    assert open_dataset("data").ids == ["stack#1_1", "stack#2_1", "stack#1_1_1", "stack#2_1_1"]
    assert (
        "--channel"
        in msimg("bin", stack, "--mask", geojson(("a", box(0, 0, 1, 1))), "-o", "other", status=1).err
    )
