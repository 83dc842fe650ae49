import csv
import gzip
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders.tables import STYLES, messages, resolve, save_table, table_of, write
from msimg_cli import open_dataset
from msimg_cli.datasets.inputs.sources import BadInput, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import read_scans
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables import matrix
from msimg_cli.tables import text as table_text

MZ = [100.5, 200.25, 1300.125, 1400.0]
SAMPLES = [
    Sample("1", "NA", "p1", split="train", columns={"age": "34"}),
    Sample("007", "01", "p, 2", split="test", columns={"age": "1500"}),
    Sample('5" disc', "1.0", "Müller; 3", split="train", columns={"age": ""}),
]
HEIGHTS = st.lists(st.floats(-1, 2**30, width=32, allow_subnormal=False), min_size=11, max_size=11)


@settings(max_examples=200)
@given(
    style=STYLES,
    heights=HEIGHTS,
    order=st.permutations(range(4)),
    transposed=st.booleans(),
    facts_last=st.booleans(),
    case=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_any_way_of_saving_gives_the_same_table(
    tmp_path, style, heights, order, transposed, facts_last, case
):
    intensities = np.reshape([0.5, *heights], (3, 4))
    facts = [[*map(case, ["label", "group", "split"]), "age"]]
    facts += [[s.label, s.group, case(s.split), s.columns["age"]] for s in SAMPLES]
    numbers = np.vstack([MZ, intensities])[:, order].tolist()
    ids = [case("sample"), *(sample.id for sample in SAMPLES)]
    grid = [[i, *n, *f] if facts_last else [i, *f, *n] for i, f, n in zip(ids, facts, numbers, strict=True)]
    path = save_table(tmp_path, list(zip(*grid, strict=True)) if transposed else grid, style)

    (table,) = resolve(path)

    assert isinstance(table, WideTable), table
    assert table.samples == [replace(sample, file=str(path)) for sample in SAMPLES]
    assert table.mz.tolist() == MZ
    assert np.asarray(table.intensities).dtype == np.float32
    np.testing.assert_array_equal(table.intensities, intensities.astype(np.float32))


@pytest.mark.parametrize(
    "text",
    [
        "sample,label,mz_100.5,mz_1200.5\na,x,1,2000\nb,y,3.5,4\n",
        "sample,label,100.5 Da,1200.5 Da\na,x,1,2000\nb,y,3.5,4\n",
        'sample,label,100.5,"1,200.5"\na,x,1,"2,000"\nb,y,3.5,4\n',
        "sample;label;100,5;1.200,5\na;x;1;2.000\nb;y;3,5;4\n",
        '"";"label";"X100.5";"X1200.5"\n"a";"x";1;2000\n"b";"y";3,5;4\n',  # R's write.csv2
        '"label" "X100.5" "X1200.5"\n"a" "x" 1 2000\n"b" "y" 3.5 4\n',  # R's write.table
        "Sample ID,100.5,label,1200.5\na,1,x,2000\nb,3.5,y,4\n",
        "sep=;\nsample;label;100.5;1200.5\na;x;1;2000\n# checked\nb;y;3.5;4\n",
        "File,export.csv\nRange,100,2000\nsample,label,100.5,1200.5\na,x,1,2000\nb,y,3.5,4\n",
        "One, two, three, four, five\nsample,label,100.5,1200.5\na,x,1,2000\nb,y,3.5,4\n",
        "sample,label,100.5,1200.5\na,x,1,2000\nsample,label,100.5,1200.5\nb,y,3.5,4\n",
        "m/z,a.mzML,b.raw\nLabel,x,y\n1200.5,2000,4\n100.5,1,3.5\nTotal,2001,7.5\n",
        "sample,label,100.5,1200.5\n-,-,cps,cps\na,x,1,2000\nTotal,,1,2000\nb,y,3.5,4\n",
        "1200.5,100.5,label,sample\n2000,1,x,a\n4,3.5,y,b\n",
        "label\t100.5\t1200.5\na\tx\t1\t2000\nb\ty\t3.5\t4\n",  # write.table(quote = FALSE)
        "label,x,y\nmz,a,b\n100.5,1,3.5\n1200.5,2000,4\n",
        "mz,a,remark,b\nLabels,x,,y\n100.5,1,checked,3.5\n1200.5,2000,new,4\n",
    ],
)
def test_headers_as_people_write_them(tmp_path, text):
    table = table_of(tmp_path, text)
    assert [(sample.id, sample.label) for sample in table.samples] == [("a", "x"), ("b", "y")]
    assert table.mz.tolist() == [100.5, 1200.5]
    assert np.asarray(table.intensities).tolist() == [[1, 2000], [3.5, 4]]
    assert table.feature_names == ()


def test_numeric_covariates_are_not_mz(tmp_path):
    table = table_of(tmp_path, "sample,age,day1,day2,Na,100,200,300,PM2.5\na,34,1,2,140,7,8,9,12\n")
    assert table.mz.tolist() == [100, 200, 300]
    assert table.samples[0].columns == {"age": "34", "day1": "1", "day2": "2", "Na": "140", "PM2.5": "12"}


def test_a_wide_table_may_name_its_files(tmp_path):
    table = table_of(tmp_path, f"file,{','.join(map(str, range(100, 400)))}\na.raw{',1' * 300}\n")
    assert len(table.mz) == 300


def test_rows_without_ids_are_numbered(tmp_path):
    table = table_of(tmp_path, "100,200,300\n5,1,2\n700,3,4\n")
    assert [sample.id for sample in table.samples] == ["table#1", "table#2"]


def test_numbered_samples_in_rows_are_not_an_axis(tmp_path):
    table = table_of(tmp_path, "sample,100,200\n1,5,6\n2,7,8\n3,9,1\n")
    assert table.mz.tolist() == [100, 200]


def test_one_sample_in_a_column(tmp_path):
    table = table_of(tmp_path, "sample,a\nlabel,x\n100,1\n200,2\n300,3\n400,4\n")
    assert (table.samples[0].label, np.asarray(table.intensities).tolist()) == ("x", [[1, 2, 3, 4]])


def test_samples_may_be_named_like_an_intensity(tmp_path):
    table = table_of(tmp_path, "mz,I,II,III\n100.5,1,2,3\n200.5,4,5,6\n")
    assert [sample.id for sample in table.samples] == ["I", "II", "III"]


def test_numbered_features_keep_their_names(tmp_path):
    names = [f"V{n}" for n in range(12, 0, -1)]
    table = table_of(tmp_path, f"sample,age,{','.join(names)}\na,34,{','.join(map(str, range(12)))}\n")
    assert table.feature_names == tuple(reversed(names))
    assert table.mz.tolist() == list(range(1, 13))
    assert np.asarray(table.intensities).tolist() == [list(range(11, -1, -1))]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,y,3,", "line 3, column 4 has no value, unlike the other spectra; write 0"),
        ("b,y,NaN,4", "line 3, column 3 has no value"),
        ("b,y,3,#REF!", "'#REF!' is not a number"),
        ("b,y,3,1e99", "'1e99' is not a number"),
        ("b,y,3", "line 3 has 3 cells and the header 4"),
        ("b,y,3,5,4", "line 3 has 5 cells and the header 4"),
    ],
)
def test_a_bad_row_keeps_its_place_and_spares_the_others(tmp_path, row, cause):
    before, bad, after = resolve(
        write(tmp_path / "t.csv", f"sample,label,100,200\na,x,1,2\n{row}\nc,x,5,6\n")
    )
    assert isinstance(bad, BadInput)
    assert bad.message.startswith(str(tmp_path / "t.csv")) and cause in bad.message
    assert (np.asarray(before.intensities).tolist(), np.asarray(after.intensities).tolist()) == (
        [[1, 2]],
        [[5, 6]],
    )


def test_a_bad_cell_spoils_only_its_column(tmp_path):
    good, bad = resolve(write(tmp_path / "t.csv", "mz,a,b\n100,1,2\n200,3,oops\n"))
    assert np.asarray(good.intensities).tolist() == [[1, 3]]
    assert "b: line 3, column 3: 'oops'" in bad.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,label,100.5,2O0.5,300.5,400.5\na,x,1,2,3,4\n", "'2O0.5' is not an m/z"),
        ("sample,label,100.5,200.5,200.5.1\na,x,1,2,3\n", "'200.5.1' is not an m/z"),
        ("sample,label,#REF!,200.5,300.5\na,x,1,2,3\n", "'#REF!' is not an m/z"),
        ("sample,label,,200.5,300.5\na,x,1,2,3\n", "column 3 has no name"),
        ("sample,label,Label,100,200\na,x,y,1,2\n", "two columns called 'label'"),
        ("sample;label;100.5;200.5\na;x;1,234;5\n", "1,234 is ambiguous"),
        ("sample,label,100,200\n", "no samples"),
        ("mz,a,b\n100,1,2\nNaN,3,4\n300,5,6\n", "'NaN' is not an m/z"),
        ("sample,label,100,200\n#1,x,1\n", "#1: line 2 has 3 cells"),
        ("sample,label,100,200\na,x,1_0,2\n", "'1_0' is not a number"),
        ("mz,a,b\n100,1,2\n200,3,4\n300,5", "line 4 has 2 cells"),
        ("sample,label,100,200\na,x,1,2\nsample,label,101,201\nb,y,3,4\n", "line 3 is a second header"),
    ],
)
def test_a_doubtful_table_is_refused_by_name(tmp_path, text, cause):
    (message,) = messages(resolve(write(tmp_path / "t.csv", text)))
    assert cause in message


def test_rows_or_columns_may_be_ambiguous(tmp_path, msimg):
    path = write(tmp_path / "t.csv", "name,50.1,50.2\n100.5,1,2\n200.5,4,5\n")
    assert "in rows or in columns" in msimg("bin", path, "-o", tmp_path / "out", status=1).err


def test_a_cut_gzip_file_gives_no_sample(tmp_path):
    text = "sample,100,200\n" + "".join(f"s{n},{n},{n * n}\n" for n in range(9000))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode())[:-500])
    (source,) = resolve(tmp_path / "t.csv.gz")
    assert "cut short" in source.message


def test_a_table_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table_text, "MAX_TABLE_BYTES", 9000)
    path = write(tmp_path / "t.csv", "sample,100,200\n" + "".join(f"s{n},1,2\n" for n in range(2000)))
    with pytest.raises(MsimgError, match="over the limit"):
        list(read_scans(path))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert "over the limit" in messages(resolve(tmp_path / "t.csv.gz"))[0]


def test_a_decimal_mark_that_first_appears_late(tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "_BATCH_CHARACTERS", 50)
    text = "sample;100;200\n" + "".join(f"s{n};{n};0\n" for n in range(300)) + "last;1,5;2\n"
    assert np.asarray(table_of(tmp_path, text).intensities)[:, 0].tolist() == [*range(300), 1.5]


def test_many_batches_on_threads_keep_their_order(tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "_BATCH_CHARACTERS", 50)
    monkeypatch.setenv("MSIMG_JOBS", "2")
    rows = [f's{n},{n}.5,"{n}"' if n % 40 == 7 else f"s{n},{n}.5,{n}" for n in range(300)]
    table = table_of(tmp_path, "\n".join(["sample,100,200", *rows]))
    assert [sample.id for sample in table.samples] == [f"s{n}" for n in range(300)]
    assert np.asarray(table.intensities).tolist() == [[n + 0.5, n] for n in range(300)]


def test_a_repeated_id_stops_everything(tmp_path):
    with pytest.raises(MsimgError, match="repeated sample id 'a'"):
        resolve(write(tmp_path / "t.csv", "sample,100,200\na,1,2\na,3,4\n"))


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        *((name, True) for name in ("ovarian", "bacteria-isolates", "bacteria-species", "breast")),
        *((name, False) for name in ("plant-pos", "plant-neg", "prostate-peaks")),
    ],
)
def test_public_tables_equal_a_plain_reading(public_data, msimg, tmp_path, name, profile):
    path = public_data / f"spectra/{name}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8") as file:
        header, *body = csv.reader(file)
    start = 3 if "group" in header else 2
    msimg("bin", path, "-o", tmp_path / "out")
    dataset = open_dataset(tmp_path / "out")
    assert list(zip(dataset.ids, dataset.labels, strict=True)) == [(row[0], row[1]) for row in body]
    assert dataset.binning.mz_points == tuple(map(float, header[start:]))
    assert dataset.binning.profile == profile
    for row in range(0, len(body), 20):
        np.testing.assert_array_equal(dataset[row], np.array(body[row][start:], float).astype(np.float32))
