"""Tables of no known dialect."""

import csv
import gzip
import json
import shlex
import zipfile

import numpy as np
import pytest

from builders.tables import (
    labels_in,
    messages,
    resolve,
    samples_in,
    save_table,
    save_workbook,
    table_of,
    write,
)
from msimg_cli import open_dataset
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs import bundles
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables import intensities, text, workbook

IDS = [f"S{n:02}" for n in range(1, 13)]
COMPOUNDS = ["urea", "1,3-Dimethyluric acid", "PC 32:0", "110359"]
VALUES = np.arange(48).reshape(12, 4) + 1000.5


def grid(corner, in_rows, features=COMPOUNDS, ids=IDS):
    rows = [
        [corner, *features],
        *([name, *values] for name, values in zip(ids, VALUES.tolist(), strict=True)),
    ]
    return rows if in_rows else list(zip(*rows, strict=True))


@pytest.mark.parametrize("corner", ["", "Sample", "name", "ID"])
@pytest.mark.parametrize("in_rows", [True, False])
def test_the_direction_comes_from_a_sheet_or_a_model_and_is_never_guessed(tmp_path, corner, in_rows):
    path = save_table(tmp_path, grid(corner, in_rows))
    assert "in rows or in columns" in messages(resolve(path))[0]
    sheet = save_table(
        tmp_path, [["sample", "label", "age", "urea"], *([s, "x", 3, 4] for s in IDS)], name="s"
    )
    model = Binning("spectra", 1, 4, 1, 4, feature_names=tuple(COMPOUNDS))
    for (table,) in resolve(path, sheet), resolve(path, binning=model):
        assert ([sample.id for sample in table.samples], list(table.feature_names)) == (IDS, COMPOUNDS)
        np.testing.assert_array_equal(table.intensities, VALUES)


@pytest.mark.parametrize(
    ("names", "mz", "rt_s"),
    [
        (["M326T3400", "M200T2900_2"], [200, 326], [2900, 3400]),
        (["326.25__340.5", "200.5__290"], [200.5, 326.25], [290, 340.5]),
        (["326.25@5.5", "200.5@2"], [200.5, 326.25], [120, 330]),
        (["5.5_326.25m/z", "2.0_200.5n"], [200.5, 326.25], [120, 330]),
        (["X5.5_326.25m.z", "X2.0_200.5n"], [200.5, 326.25], [120, 330]),
        (["5.5_326.25", "2.0_200.5"], [200.5, 326.25], [120, 330]),
        (["7/326.25mz/5.5min", "8/200.5mz/2.0min"], [200.5, 326.25], [120, 330]),
        (["M335T67", "M200T29"], [200, 335], [29, 67]),
        (["p326.25T5.5", "p200.5T2"], [200.5, 326.25], [120, 330]),
        (["85.5_326.25m/z", "2.0_200.5n"], [200.5, 326.25], [120, 5130]),
        (["326.25@85.5s", "200.5@2s"], [200.5, 326.25], [2, 85.5]),
        (["M335T17", "M200T29"], [200, 335], [None, None]),
        (["326.25@85.5", "200.5@2"], [200.5, 326.25], [None, None]),
        (["326.25 Da 33 s", "200.5 Da 12 s"], [200.5, 326.25], [12, 33]),
    ],
)
@pytest.mark.parametrize("in_rows", [True, False])
def test_names_with_an_mz_and_a_time_show_the_direction(tmp_path, names, mz, rt_s, in_rows):
    rows = [["", *names], *([str(n), 10 * n, n] for n in range(1, 13))]
    (table,) = resolve(save_table(tmp_path, rows if in_rows else list(zip(*rows, strict=True))))
    assert (list(table.feature_mz), list(table.feature_rt_s), len(table.samples)) == (mz, rt_s, 12)
    assert np.asarray(table.intensities)[1].tolist() == [2, 20]


@pytest.mark.parametrize(
    ("header", "latest", "rt_s", "said"),
    [
        ("mz,rt", 12.5, 750, "taken as minutes"),
        ("mz,rt", 95.5, None, "may be seconds or minutes"),
        ("mz,rt", 950.5, 950.5, ""),
        ("mz,rt (min)", 195.5, 11730, ""),
        ("mz,RT [s]", 12.5, 12.5, ""),
        ("mzmed,rtmed", 95.5, 95.5, ""),
    ],
)
def test_a_time_is_kept_only_where_its_unit_is_clear(tmp_path, capsys, header, latest, rt_s, said):
    assert table_of(tmp_path, f"{header},a1,a2\n100.5,2,5,6\n200.5,{latest},7,8\n").feature_rt_s[1] == rt_s
    message = capsys.readouterr().err
    assert said in message and ("its times" in message) == bool(said)


def test_mice_at_time_points_are_not_taken_for_xcms_features(tmp_path):
    path = save_table(tmp_path, grid("", False, ids=[f"M{n}T1" for n in range(15, 27)]))
    assert "in rows or in columns" in messages(resolve(path))[0]


@pytest.mark.parametrize("corner", ["Sample", "ID", "Substanz"])
def test_numbered_samples_above_compounds_are_not_taken_for_mz(tmp_path, corner):
    rows = grid(corner, False, ["serine", "citrate", "PC 34:1", "urea"], [str(n) for n in range(101, 113)])
    assert "in rows or in columns" in messages(resolve(save_table(tmp_path, rows)))[0]


@pytest.mark.parametrize("start", ["mz,rt", "mzmed,rtmed"])
def test_a_sample_with_few_peaks_is_kept_and_an_unused_column_is_not(tmp_path, start):
    body = "".join(f"{100.5 + n},200,NA,5,6,,\n" for n in range(300)) + "900.5,200,1,2,3,4,\n"
    table = table_of(tmp_path, f"{start},liver,kidney,heart,lung,remarks\n{body}")
    assert [sample.id for sample in table.samples] == ["liver", "kidney", "heart", "lung"]
    assert np.asarray(table.intensities)[:, -1].tolist() == [1, 2, 3, 4]


def test_a_column_that_someone_added_to_an_export_is_no_sample(tmp_path):
    body = "".join(f"{100.5 + n},200,0.9,5000,6000,7000\n" for n in range(6))
    path = write(tmp_path / "t.csv", "mzmed,rtmed,gaussian,a1,a2,a3\n" + body)
    assert "'gaussian' may describe" in messages(resolve(path))[0]
    assert list(labels_in(path, write(tmp_path / "s.csv", "sample,label\na1,x\n"))) == ["a1", "a2", "a3"]


def test_a_column_unlike_the_spectra_in_name_and_size_is_no_sample(tmp_path):
    body = "".join(f"{100.5 + n},0.9,5000,6000,7000\n" for n in range(6))
    assert (
        "'tailing' may describe"
        in messages(resolve(write(tmp_path / "t.csv", "mz,tailing,a1,a2,a3\n" + body)))[0]
    )
    assert len(table_of(tmp_path, "mz,a0,a1,a2,a3\n" + body).samples) == 4


@pytest.mark.parametrize(
    ("header", "facts"),
    [
        ("sample,label,age,bmi,urea,serine,valine", {"age", "bmi"}),
        ("sample,label,Time,height,urea,serine,valine", {"Time", "height"}),
        ("sample,score,label,dose_mg,batch,urea,serine,valine", {"score", "dose_mg"}),
        ("sample,urea,serine,valine,label,survival", {"survival"}),
        ("sample,label,a,b,c,d,role,urea,serine,valine", {*"abcd", "role"}),
    ],
)
def test_numbers_that_describe_the_samples_are_no_compounds(tmp_path, capsys, header, facts):
    table = table_of(tmp_path, header + "\n" + ",".join(["1"] * len(header.split(","))))
    assert (table.feature_names, set(table.samples[0].columns)) == (("urea", "serine", "valine"), facts)
    assert "3 features are 'urea' to 'valine'" in capsys.readouterr().err


def test_the_label_column_is_never_a_compound(tmp_path):
    path = write(tmp_path / "t.csv", "sample,batch,relapse,urea,serine\na,1,0,5,6\nb,1,1,7,8\n")
    (table,) = resolve(path, labelling=Labelling("relapse"))
    assert (table.feature_names, [sample.label for sample in table.samples]) == (
        ("urea", "serine"),
        ["0", "1"],
    )


def test_two_tables_of_compounds_are_not_taken_for_each_others_sheet(tmp_path):
    one = write(tmp_path / "1.csv", "sample,label,urea,serine,valine\na,x,1,2,3\n")
    other = write(tmp_path / "2.csv", "sample,label,urea,serine\nb,y,4,5\n")
    assert [len(table.mz) for table in resolve(one, other)] == [3, 2]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("peakShapeScore", 900),
        ("mean_KO", 900),
        ("blankavg", 900),
        ("goodness", 900),
        ("q3", 0.9),
        ("Fill %", 900),
    ],
)
def test_a_column_that_could_be_a_descriptor_needs_a_sheet(tmp_path, capsys, name, value):
    rows = [
        ["mz", "rt", "S/N", name, *IDS[:4]],
        *([100.5 + n, 60.0, 3, value, 5000, 6000, 7000, 8000] for n in range(6)),
    ]
    path = save_table(tmp_path, rows)
    assert f"{name!r} may describe the features" in messages(resolve(path))[0]
    sheet = save_table(tmp_path, [["sample", "label"], *([sample, "x"] for sample in IDS[:4])], name="s")
    assert list(labels_in(path, sheet)) == IDS[:4]
    assert f"left out, as no sheet lists them: {name}" in capsys.readouterr().err


def test_undoubted_columns_are_samples_and_the_choice_is_printed(tmp_path, capsys):
    table = table_of(tmp_path, "ko1,mz,rt,S/N,wt1,Blank\n5,100.5,1,3,6,0\n7,100.5,1,3,8,1\n")
    assert np.asarray(table.intensities).tolist() == [[5, 7], [6, 8], [0, 1]]
    assert table.feature_names == ("100.5@1", "100.5@1_2")
    assert "its samples are ko1, wt1, Blank; mz, rt, S/N describe" in capsys.readouterr().err


def test_an_intensity_beside_samples_does_not_make_a_peak_list(tmp_path):
    table = table_of(tmp_path, "mz,rt,intensity,ko1,ko2\n100.5,1,11,5,6\n200.5,2,15,7,8\n")
    assert np.asarray(table.intensities).tolist() == [[5, 7], [6, 8]]


def test_empty_cells_under_peaks_are_missing_values(tmp_path):
    table = table_of(tmp_path, "sample,100.5,101.5,180.5,400.5\na,1,NA,3,4\nb,1,2,3,4\nc,1,2,3,4\n")
    assert np.isnan(table.intensities).sum(axis=1).tolist() == [1, 0, 0]


def test_a_sheet_finds_samples_whose_names_r_has_changed(tmp_path):
    table = write(tmp_path / "t.csv", "mz,rt,X1.a,ko.2\n100.5,1,5,6\n")
    sheet = write(tmp_path / "s.csv", "sample,label\n1 a,x\nko-2,y\n")
    assert labels_in(table, sheet) == {"X1.a": "x", "ko.2": "y"}


def test_a_sheet_of_other_samples_gives_one_message(tmp_path):
    sheet = write(tmp_path / "s.csv", "sample,label\n" + "".join(f"p{n},x\n" for n in range(500)))
    with pytest.raises(MsimgError, match=r"names none of the table's samples \(a\)"):
        resolve(write(tmp_path / "t.csv", "sample,100,200\na,1,2\n"), sheet)


def test_zipped_peak_lists_are_labelled_by_their_folders(tmp_path, msimg, monkeypatch):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        for n, name in enumerate(["x/KO/a.csv", "x/WT/a.csv", "x/WT/b.csv", "__MACOSX/x/._b.csv"], 1):
            archive.writestr(name, f"mz,rt,into\n200.5,30,{n}\n100.5,45,10\n")
    msimg("bin", tmp_path / "x.zip", "-o", tmp_path / "out")
    dataset = open_dataset(tmp_path / "out")
    assert (dataset.ids, dataset.labels) == (["KO/a", "WT/a", "b"], ["KO", "WT", "WT"])
    assert [spectrum.sum() for spectrum in dataset] == [11, 12, 13]
    assert samples_in(tmp_path / "x.zip")[2].file == f"{tmp_path / 'x.zip'}/x/WT/b.csv"
    monkeypatch.setattr(bundles, "MAX_TABLE_BYTES", 50)
    assert "over the limit" in msimg("info", tmp_path / "x.zip", status=1).err


def test_a_workbook_may_have_a_peak_list_on_each_worksheet(tmp_path, msimg):
    header = ["m/z", "time", "Intens.", "SN", "Quality Fac.", "Res.", "Area", "Chi^2", "Bk. Peak"]
    lists = {
        f"A{n}": [["D:\\plate"], [], header, *([mz, 9, n, 3, 4, 5, 6, 7, 0] for mz in (2000.5, 3000.5))]
        for n in (1, 2)
    }
    sheet = write(tmp_path / "s.csv", "sample,label\nA2,y\nA1,x\n")
    msimg("bin", save_workbook(tmp_path / "plate.xlsx", lists), sheet, "-o", tmp_path / "out")
    dataset = open_dataset(tmp_path / "out")
    assert (dataset.labels, [spectrum.sum() for spectrum in dataset]) == (["x", "y"], [2, 4])


@pytest.mark.parametrize(
    ("module", "limit", "make"),
    [
        (workbook, "MAX_WORKBOOK_BYTES", lambda at: save_workbook(at / "t.xlsx", {"t": grid("mz", False)})),
        (intensities, "MAX_SPECTRUM_BINS", lambda at: write(at / "t.csv", "sample,1,2,3,4\na,1,2,3,4\n")),
        (intensities, "MAX_SPECTRUM_BINS", lambda at: save_table(at, grid("feature", False))),
        (text, "MAX_SPECTRUM_BYTES", lambda at: write(at / "s.csv", "file,label\na.mzML,x\n")),
        (None, None, lambda at: write(at / "t.csv", "sample,100.5,20000000.5\na,1,2\n")),
        (None, None, lambda at: write(at / "t.csv", "mz,rt,a,b\n2e7,1,1,2\n")),
    ],
)
def test_limits_hold_on_every_path(tmp_path, msimg, monkeypatch, module, limit, make):
    if module:
        monkeypatch.setattr(module, limit, 3)
    assert "over the limit" in msimg("bin", make(tmp_path), "-o", tmp_path / "out", status=1).err


def test_many_small_spectra_keep_the_limit_on_mz(tmp_path, msimg):
    for n in range(12):
        write(tmp_path / f"in/{n}.csv", f"100,1\n101,2\n102,3\n103,4\n{104 if n else 2e7:.0f},{n + 1}\n")
    assert (
        "over the limit"
        in msimg("bin", tmp_path / "in", "-o", tmp_path / "out", "--mz", "99:105", status=1).err
    )


def test_public_cases(public_data, msimg, tmp_path, monkeypatch):
    cases = json.loads((public_data / "cases/expected.json").read_text(encoding="utf-8"))
    for name, case in cases.items():
        if name == "_about" or name.startswith(("imzml", "andi", "waters")):
            continue
        monkeypatch.chdir(public_data / "cases" / name)
        msimg(*shlex.split(case["command"])[1:-1], tmp_path / name)
        dataset, expected = open_dataset(tmp_path / name), case["expected"]
        assert np.nansum([np.nansum(sample, dtype=float) for sample in dataset]) == pytest.approx(
            expected["intensity_sum"], rel=1e-4
        ), name
        assert (dataset.ids, dataset.labels) == (
            expected.get("samples", dataset.ids),
            expected.get("labels", dataset.labels),
        ), name
        ends = [
            expected.get(end, at)
            for end, at in zip(("mz_min", "mz_max"), dataset.binning.mz_centers[[0, -1]], strict=True)
        ]
        assert dataset.binning.mz_centers[[0, -1]] == pytest.approx(ends, rel=1e-4), name


@pytest.mark.parametrize(
    "name", ["colorectal-stool", "liver-glycans", "quartet-labs", "sacurine", "udn-plasma"]
)
def test_public_cohorts_under_their_original_names(public_data, tmp_path, name):
    folder = public_data / "cohorts" / name
    with gzip.open(folder / "table.csv.gz", "rt", encoding="utf-8") as file:
        header, *body = csv.reader(file)
    with (folder / "features.csv").open(encoding="utf-8") as file:
        original = dict(csv.reader(file))
    path = save_table(tmp_path, [["sample", *map(original.get, header[1:])], *body])
    (table,) = resolve(path, folder / "samples.csv")
    values = np.array([[cell or "nan" for cell in row[1:]] for row in body], float).astype(np.float32)
    np.testing.assert_array_equal(np.sort(table.intensities), np.sort(values))
