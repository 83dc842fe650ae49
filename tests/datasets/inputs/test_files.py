import io
from pathlib import Path

import pytest

from builders.tables import labels_in, messages, resolve, write
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, StoredDataset, WideTable
from msimg_cli.system.errors import MsimgError

SPECTRUM = "100,1\n200,2\n300,3\n400,4\n"


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *names, text=SPECTRUM: [write(Path(name), text) for name in names]


def test_labels_are_the_folders_under_the_given_one(make):
    make("d/WT/s10.txt", "d/WT/s2.mzML.gz", "d/KO/mouse1/k.CDF", "d/loose.mzXML")
    assert list(labels_in("d").items()) == [("k", "KO"), ("loose", ""), ("s2", "WT"), ("s10", "WT")]


@pytest.mark.parametrize(
    "arguments",
    [
        ["d/*/*.mzML"],
        ["d\\*\\*.mzml"],
        ["d/**/*.mzML"],
        ["d/**"],
        ["d/*"],
        ["d/KO", "d/WT"],
        ["d/KO/a.mzML", "d/WT/b.mzML"],
        ["d/KO/*", "d/WT/?.mzML"],
        ["d/KO/a.mzML", "d"],
    ],
)
def test_globs_give_the_same_whether_we_expand_them_or_a_shell(make, arguments):
    make("d/KO/a.mzML", "d/WT/b.mzML", "d/WT/.hidden.mzML")
    assert list(labels_in(*arguments).items()) == [("a", "KO"), ("b", "WT")]


def test_files_of_one_folder_have_no_label_and_keep_their_order(make):
    make("d/a.mzML", "d/b.mzML")
    assert list(labels_in("d/b.mzML", "d/a.mzML").items()) == [("b", ""), ("a", "")]


def test_brackets_in_a_real_name_are_no_glob(make):
    make("run [2]/a[1].mzML")
    assert labels_in("run [2]/a[1].mzML") == labels_in("run [2]/*.mzML") == {"a[1]": ""}


def test_paths_on_stdin(make, monkeypatch):
    make("a.mzML", "b c.mzML", "z.mzML")
    monkeypatch.setattr("sys.stdin", io.StringIO('\ufeff"b c.mzML"\r\n\r\na.mzML\r\n'))
    assert list(labels_in("z.mzML", "-")) == ["z", "b c", "a"]


def test_empty_stdin_is_an_error(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    with pytest.raises(MsimgError, match="none on stdin"):
        resolve("-")


def test_folders_are_added_only_where_names_collide(make):
    make("d/a/x/s.mzML", "d/b/x/s.mzML", "d/b/y/s.mzML", "d/b/t.mzML", "d/b/u.mzML", "d/b/u.mzXML")
    assert set(labels_in("d")) == {"a/x/s", "b/x/s", "y/s", "t", "u.mzML", "u.mzXML"}


def test_bruker_ids_do_not_change_as_the_cohort_grows(make):
    make(*(f"d/coli/0_A1/1/1SLin/{name}" for name in ("fid", "acqu", "pdata/1/peaks.txt")))
    before = labels_in("d")
    make("d/aureus/0_A1/1/1SLin/fid")
    assert before == {"coli/0_A1/1/1SLin/fid": "coli"}
    assert labels_in("d") == before | {"aureus/0_A1/1/1SLin/fid": "aureus"}
    assert labels_in("d/coli/0_A1") == {"0_A1/1/1SLin/fid": ""}


def test_what_else_lies_in_a_folder_is_no_sample(make, capsys):
    make("d/a/s.imzML", "d/a/s.ibd", "d/a/t.txt", "d/a/._t.txt", "d/a/~$s.xlsx", "d/.git/x.txt", "d/a/p.png")
    make("d/a/README.txt", "d/plan.txt", text="Twelve mice, 2 groups\n")
    make("d/samples.csv", text="file,label\na/t.txt,x\n")
    make("d/old/dataset.json", "d/old/samples.csv")
    Path("d/a/loop").symlink_to("..")
    assert labels_in("d") == {"s": "a", "t": "a"}
    assert "samples.csv is a sample sheet and was not used" in capsys.readouterr().err
    assert list(labels_in("d/a/s.ibd", "d/a/s.imzML")) == ["s"]


@pytest.mark.parametrize("text", ["", "Acquisition failed\n", "mz,intensity\n"])
def test_a_damaged_spectrum_among_others_is_not_passed_over(make, text):
    make("d/a/good.txt")
    make("d/b/bad.txt", text=text)
    assert list(labels_in("d")) == ["good", "bad"]


def test_vendor_files_get_advice_unless_they_were_converted(make):
    make("d/a.raw", "d/a.mzML", "d/b.wiff", "d/c.d/AcqData/log.txt")
    sources = resolve("d")
    assert list(map(type, sources)) == [RawFile, BadInput, BadInput]
    assert all("convert it to mzML" in message for message in messages(sources))


def test_inputs_that_hold_nothing_keep_their_place(make):
    make("a.mzML", "empty/x.png")
    sources = resolve("gone.csv", "*.cdf", "a.mzML", "empty", "x" * 300)
    assert list(map(type, sources)) == [BadInput, BadInput, RawFile, BadInput, BadInput]
    causes = [message.partition(";")[0] for message in messages(sources)[:3]]
    assert causes == [
        "gone.csv: no such file",
        "*.cdf: no spectra match this pattern",
        "empty: no spectra in this folder",
    ]


def test_a_glob_of_tables(make):
    make("t/one.csv", text="sample,100,200\na,1,2\n")
    make("t/two.csv", text="sample,100,200\nb,3,4\n")
    assert list(map(type, resolve("t/*.csv"))) == [WideTable, WideTable]


def test_a_dataset_is_relabelled_like_a_sheet(make, msimg):
    make("t.csv", text="sample,label,site,100,200\na,x,n,1,2\nb,y,QC,3,4\nc,y,s,5,6\n")
    msimg("bin", "t.csv", "-o", "out")
    (source,) = resolve("out", labelling=Labelling("site", exclude=frozenset({"QC"})))
    assert isinstance(source, StoredDataset)
    assert {row: sample.label for row, sample in source.samples.items()} == {0: "n", 2: "s"}
