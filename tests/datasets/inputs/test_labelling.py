import numpy as np
import pytest

from builders.tables import labels_in, resolve, samples_in, write
from msimg_cli.datasets.inputs.labelling import Labelling, parse_labelling
from msimg_cli.system.errors import MsimgError, UsageError

TABLE = "sample,label,Tumour Stage,100,200\na,early,1,1,2\nq,QC,,3,4\nb,late,3,5,6\nc,healthy,0,7,8\n"


@pytest.fixture
def table(tmp_path):
    return write(tmp_path / "t.csv", TABLE)


def options(column="label", relabel=None, exclude=None):
    return {"labelling": parse_labelling(column, relabel, exclude)}


def test_options_as_typed():
    labelling = parse_labelling("Stage", ["A, B=C", '"x, y"=z', "pH=7=neutral"], ["QC,blank", " pool "])
    renamed = {"A": "C", "B": "C", "x, y": "z", "pH=7": "neutral"}
    assert labelling == Labelling("Stage", renamed, frozenset({"QC", "blank", "pool"}))


@pytest.mark.parametrize("rules", [["A"], ["=B"], ["A="], ["A=B,C"], ["A=B,C=D"], ["A=B", "A=C"]])
def test_malformed_rules(rules):
    with pytest.raises(UsageError, match="--relabel"):
        parse_labelling("label", rules, None)


def test_exclusion_takes_the_spectra_with_it(table):
    (source,) = resolve(table, **options(relabel=["early,late=cancer"], exclude=["QC"]))
    assert [sample.label for sample in source.samples] == ["cancer", "cancer", "healthy"]
    assert np.asarray(source.intensities).tolist() == [[1, 2], [5, 6], [7, 8]]


def test_exclusion_sees_labels_before_and_after_relabelling(table):
    labels = labels_in(table, **options(relabel=["early=junk", "late=cancer"], exclude=["junk,late"]))
    assert list(labels) == ["q", "c"]


def test_rules_do_not_chain(table):
    labels = labels_in(table, **options(relabel=["early=late", "late=early"]))
    assert (labels["a"], labels["b"]) == ("late", "early")


def test_labels_from_another_column(table):
    samples = samples_in(table, **options("tumour_stage"))
    assert [sample.label for sample in samples] == ["1", "", "3", "0"]
    assert samples[0].columns == {"sheet_label": "early"}


def test_a_missing_label_column_is_named_with_those_there_are(table):
    with pytest.raises(MsimgError, match=r"no column 'grade'.*Tumour Stage"):
        resolve(table, **options("grade"))


@pytest.mark.parametrize("asked", [{"exclude": ["qc"]}, {"exclude": ["helthy"]}, {"relabel": ["Early=x"]}])
def test_a_misspelt_label_is_refused(table, asked):
    with pytest.raises(MsimgError, match="did you mean"):
        resolve(table, **options(**asked))


def test_a_name_that_this_batch_lacks_is_reported(table, capsys):
    assert len(labels_in(table, **options(exclude=["QC,blank"]))) == 3
    assert "--exclude names 'blank', which is no sample's label" in capsys.readouterr().err


def test_excluding_one_spelling_does_not_let_the_other_through(tmp_path):
    with pytest.raises(MsimgError, match="'QC' and 'qc' differ"):
        resolve(write(tmp_path / "t.csv", TABLE + "r,qc,,1,1\n"), **options(exclude=["QC"]))


def test_relabelling_mends_a_spelling(tmp_path):
    path = write(tmp_path / "t.csv", TABLE + "d,Early,1,1,1\n")
    assert labels_in(path, **options(relabel=["Early=early"]))["d"] == "early"


def test_excluded_rows_may_be_missing_or_repeated(tmp_path):
    write(tmp_path / "a.mzML")
    sheet = write(tmp_path / "s.csv", "file,label\nqc.mzML,QC\na.mzML,x\nqc.mzML,QC\n")
    assert labels_in(sheet, **options(exclude=["QC"])) == {"a": "x"}


def test_excluding_everything(table):
    with pytest.raises(MsimgError, match="leaves no sample"):
        resolve(table, **options(exclude=["early,late,QC,healthy"]))
