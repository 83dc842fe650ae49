import json

import pytest

from builders.tables import labels_in, messages, resolve, save_workbook, write

SHEET = [["file", "label"], ["a.mzML", 1], ["b.mzML", "01"], ["c.mzML", 1.5], ["d.mzML", True]]


def test_labels_are_as_excel_shows_them(tmp_path):
    path = save_workbook(tmp_path / "s.xlsx", {"notes": [["Run in May"]], "samples": SHEET})
    assert labels_in(path) == {"a": "1", "b": "01", "c": "1.5", "d": "TRUE"}


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    rows = [[], [None, "file", "label"], [None, "a.mzML", "KO"], [None, "b.mzML"], [None, "c.mzML", "WT"]]
    path = save_workbook(tmp_path / "s.xlsx", {"samples": rows}, merge="C3:C4")
    assert labels_in(path) == {"a": "KO", "b": "KO", "c": "WT"}


def test_an_error_cell_is_not_an_undetected_feature(tmp_path):
    rows = [["mz", "rt", "a"], [100.5, 1, "#DIV/0!"], [200.5, 2, 5], [300.5, 2, 5]]
    assert "'#DIV/0!'" in messages(resolve(save_workbook(tmp_path / "t.xlsx", {"features": rows})))[0]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (
            lambda path: save_workbook(path, {"old": SHEET, "new": SHEET}),
            "several worksheets hold a table (old, new)",
        ),
        (lambda path: write(path, "file,label\n"), "not a readable Excel workbook"),
    ],
)
def test_a_doubtful_workbook_is_refused(tmp_path, msimg, make, cause):
    assert cause in msimg("bin", make(tmp_path / "s.xlsx"), "-o", tmp_path / "out", status=1).err


@pytest.mark.parametrize("ending", [".xlsx", ".XLSM"])
def test_info_takes_every_workbook_that_bin_does(msimg, tmp_path, ending):
    path = save_workbook(tmp_path / f"s{ending}", {"samples": SHEET})
    assert json.loads(msimg("info", path, "--json").out)["samples"] == 4
