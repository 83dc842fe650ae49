import numpy as np
import pytest

from builders.tables import labels_in, messages, resolve, samples_in, table_of, write
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.system.errors import MsimgError

MZMINE_2 = (
    "row ID,row m/z,row retention time,row identity,ko1.mzML Peak height,"
    "ko1.mzML Peak area,wt1.raw Peak area,\n"
    "1,326.25,56.5,,9,1500.5,20,\n2,200.5,48,urea,9,0,7,\n3,326.25,12,,9,3,4,\n"
)
EXPORTS = {
    "mzmine 2": MZMINE_2,
    "mzmine 3": (
        "id,area,rt,mz_range:min,mz,height,datafile:ko1.mzML:feature_state,datafile:ko1.mzML:height,"
        "datafile:ko1.mzML:area,datafile:wt1.mzML:area\n"
        "1,9,56.5,326.2,326.25,9,DETECTED,9,1500.5,20\n2,9,48,200.4,200.5,9,UNKNOWN,,,7\n"
        "3,9,12,326.2,326.25,9,DETECTED,9,3,4\n"
    ),
    "xcms": (
        '"","mzmed","mzmin","mzmax","rtmed","rtmin","rtmax","npeaks","KO","WT","ms_level","ko1.CDF","wt1.CDF"\n'
        '"FT1",326.25,326,327,56.5,50,60,2,1,1,1,1500.5,20\n"FT2",200.5,200,201,48,40,50,1,0,1,1,NA,7\n'
        '"FT3",326.25,326,327,12,10,20,3,1,1,1,3,4\n'
    ),
    "xcms report with CAMERA": (
        "name\tfold\ttstat\tpvalue\tmzmed\trtmed\tnpeaks\tKO\tWT\tko1\twt1\tisotopes\tadduct\tpcgroup\n"
        '"1"\tM326T56\t5\t-2\t0.1\t326.25\t56.5\t2\t1\t1\t1500.5\t20\t[M]+\t\t1\n'
        '"2"\tM200T48\t5\t-2\t0.1\t200.5\t48\t1\t0\t1\t0\t7\t\t\t1\n'
        '"3"\tM326T12\t5\t-2\t0.1\t326.25\t12\t2\t1\t1\t3\t4\t\t\t2\n'
    ),
    "by hand": "#;m/z;RT;what;ko1;wt1\n1;326,25;56,5;x;1500,5;20\n2;200,5;48;y;;7\n3;326,25;12;z;3;4\n",
}


@pytest.mark.parametrize("text", EXPORTS.values(), ids=EXPORTS)
def test_every_export_gives_the_same_features(tmp_path, text):
    table = table_of(tmp_path, text)
    assert [sample.id for sample in table.samples] == ["ko1", "wt1"]
    assert table.mz.tolist() == [200.5, 326.25, 326.25]
    assert table.feature_names == ("200.5@48", "326.25@12", "326.25@56.5")
    assert np.nan_to_num(table.intensities).tolist() == [[0, 3, 1500.5], [7, 4, 20]]


def test_features_named_by_mz_and_time(tmp_path, capsys):
    table = table_of(tmp_path, "sample,label,age,M326T3400,M200T2900\na,x,34,1,NA\n")
    assert (table.feature_mz, table.feature_rt_s) == ((200, 326), (2900, 3400))
    np.testing.assert_array_equal(table.intensities, [[np.nan, 1]])
    assert table.feature_names == ("M200T2900", "M326T3400")


def test_a_table_of_no_known_program_says_which_columns_became_samples(tmp_path, capsys):
    table = table_of(tmp_path, "ko1,mz,rt,S/N,wt1\n5,100.5,1,3,6\n7,100.5,1,3,8\n")
    assert np.asarray(table.intensities).tolist() == [[5, 7], [6, 8]]
    assert table.feature_names == ("100.5@1", "100.5@1_2")
    assert "its samples are ko1, wt1; mz, rt, S/N describe" in capsys.readouterr().err


@pytest.mark.parametrize("start", ["label,,", ",label,", ",,label"])
def test_a_row_of_labels_under_the_header(tmp_path, start):
    header, body = MZMINE_2.split("\n", 1)
    path = write(tmp_path / "t.csv", f"{header}\n{start},,,KO,WT,\n{body}")
    assert labels_in(path) == {"ko1": "KO", "wt1": "WT"}


@pytest.mark.parametrize(
    "sheet",
    [
        "file,label,group\nraw\\wt1.mzML,WT,m2\nraw\\ko1.mzML,KO,m1\n",
        "sample,label,group\nko1,KO,m1\nwt1,WT,m2\n",
        "sample,ko1,wt1\nlabel,KO,WT\ngroup,m1,m2\n",
    ],
)
def test_a_sheet_beside_the_table_labels_it(tmp_path, sheet):
    samples = samples_in(write(tmp_path / "s.csv", sheet), write(tmp_path / "t.csv", MZMINE_2))
    assert [(s.id, s.label, s.group, s.columns) for s in samples] == [
        ("ko1", "KO", "m1", {}),
        ("wt1", "WT", "m2", {}),
    ]


def test_a_sheet_of_metadata_with_names_of_its_own(tmp_path):
    sheet = write(tmp_path / "s.tsv", "filename\tATTRIBUTE_type\nko1.mzML\tKO\nwt1.mzML\tWT\n")
    labels = labels_in(write(tmp_path / "t.csv", MZMINE_2), sheet, labelling=Labelling("attribute_type"))
    assert labels == {"ko1": "KO", "wt1": "WT"}


def test_rows_and_samples_that_do_not_meet_are_named(tmp_path, capsys):
    sheet = write(tmp_path / "s.csv", "sample,label\nko1,KO\nwt2,WT\n")
    assert "no table has a sample 'wt2'" in messages(resolve(write(tmp_path / "t.csv", MZMINE_2), sheet))[0]
    assert "does not list wt1" in capsys.readouterr().err


def test_a_sheet_may_not_contradict_the_table(tmp_path):
    table = write(tmp_path / "t.csv", "sample,label,100,200\na,x,1,2\n")
    with pytest.raises(MsimgError, match="'y' here and 'x' in the table"):
        resolve(table, write(tmp_path / "s.csv", "sample,label\na,y\n"))


def test_a_feature_without_an_mz_is_not_dropped(tmp_path):
    path = write(tmp_path / "t.csv", MZMINE_2.replace("200.5", "NaN"))
    assert "'NaN' is not an m/z" in messages(resolve(path))[0]


def test_ungrouped_peaks_are_refused(tmp_path, msimg):
    path = write(tmp_path / "t.csv", "mz,rt,into,maxo,sample\n100.5,12,900,80,1\n100.5,13,700,60,2\n")
    assert "export the grouped features" in msimg("bin", path, "-o", tmp_path / "out", status=1).err
