from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders.mzml import write_imzml
from builders.scans import Scan
from builders.tables import STYLES, Style, labels_in, messages, resolve, samples_in, save_table, write
from msimg_cli import open_dataset
from msimg_cli.datasets.inputs.sources import BadInput, RawFile
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.scans import NEGATIVE, POSITIVE
from msimg_cli.system.errors import MsimgError

SAMPLES = [
    Sample("b", "NA", "007", "1", "train", "raw/b.mzML", {"Age": "34", "note": "lipaemic, 2nd draw"}),
    Sample("a.1", "01", "Müller", "2", "test", "raw/a.1.mzML.gz", {"Age": "", "note": 'two\nlines; "x"'}),
    Sample("c d", "1.0", "p 3", "2", "", "raw/deep/c d.cdf", {"Age": "7", "note": ""}),
]


@pytest.fixture
def cohort(tmp_path):
    for sample in SAMPLES:
        write(tmp_path / sample.file)
    return tmp_path


@settings(max_examples=150)
@given(
    style=STYLES,
    order=st.permutations(range(7)),
    transposed=st.booleans(),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    slash=st.sampled_from("/\\"),
)
def test_any_way_of_saving_gives_the_same_samples(cohort, style, order, transposed, case, slash):
    grid = [[*map(case, ["file", "label", "group", "batch", "split"]), "Age", "note"]]
    for s in SAMPLES:
        grid.append(
            [s.file.replace("/", slash), s.label, s.group, s.batch, case(s.split), *s.columns.values()]
        )
    grid = [[row[n] for n in order] for row in grid]
    if style.line_end == "\r":
        style = replace(style, line_end="\r\n")  # the csv module would leave the note's line break unquoted

    sources = resolve(save_table(cohort, list(zip(*grid, strict=True)) if transposed else grid, style))

    assert sources == [RawFile(cohort / s.file, replace(s, file=str(cohort / s.file))) for s in SAMPLES]


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nRAW\\B.MZML,x\n",
        "file,label\n.\\raw\\b.mzML,x\n",
        "file,label\nD:\\Data\\2024\\raw\\b.mzML,x\n",
        "file,label\n\\\\server\\share\\raw\\b.mzML,x\n",
        "Files,Labels\nraw/b,x\n",
        '"file" "label"\n"raw/b.mzML" "x"\n',
        "Mice, 2024\nfile;label;dose, mg\nraw/b.mzML;x;1,5\n",
        "id,file,label,note\n#1,raw/b.mzML,x\n",
        "file,label\n# checked,\nraw/b.mzML,x\n",
        "File Name,label\nraw/b.mzML,x\n",
        "#file,label\nraw/b.mzML,x\n# to do\n",
        "File,sheet.csv\nBatch,3\n\nfile,label,note\nraw/b.mzML,x\n",
        ',file,label\n0, "raw/b.mzML",x\n',
    ],
)
def test_sheets_typed_elsewhere(cohort, text):
    (source,) = resolve(write(cohort / "sheet.csv", text))
    assert (source.path, source.sample.id, source.sample.label) == (cohort / "raw/b.mzML", "b", "x")


def test_two_foreign_paths_never_share_one_file(cohort):
    text = "sample,file\none,D:\\day1\\raw\\b.mzML\ntwo,D:\\day2\\raw\\b.mzML\n"
    assert len(messages(resolve(write(cohort / "sheet.csv", text)))) == 2


def test_labels_are_optional(cohort):
    assert labels_in(write(cohort / "sheet.csv", "file\nraw/b.mzML\n")) == {"b": ""}


def test_signs_and_numbers_tell_labels_apart(tmp_path):
    labels = ["ER", "ER-", "ER+", "1-2", "12", "1", "01", "1.0"]
    rows = "".join(f"{n}.mzML,{label}\n" for n, label in enumerate(labels))
    assert list(labels_in(write(tmp_path / "sheet.csv", f"file,label\n{rows}")).values()) == labels


def test_unusable_rows_keep_their_place(cohort):
    write(cohort / "v.wiff")
    sources = resolve(write(cohort / "sheet.csv", "file,label\ngone.mzML,x\nraw/b.mzML,y\n,z\nv.wiff,z\n"))
    assert list(map(type, sources)) == [BadInput, RawFile, BadInput, BadInput]
    gone, empty, vendor = messages(sources)
    assert gone.startswith(f"{cohort / 'gone.mzML'}: no such file")
    assert "line 4 names no file" in empty and "msconvert" in vendor


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\na.mzML,x\na.mzML,y\n", "repeated sample id 'a'"),
        ("sample,file\ns,a.mzML\ns,b.mzML\n", "repeated sample id 's'"),
        ("file,label\na.mzML,Wild type\nb.mzML,wild  type\n", "labels 'Wild type' and 'wild  type' differ"),
        ("file,label\na.mzML,wild-type\nb.mzML,wild_type\n", "labels 'wild-type' and 'wild_type' differ"),
        ("x,y,label\n1,1,tumour\n", "lists pixels but no file"),
        ("file,group\na.mzML,P1\nb.mzML,p 1\n", "groups 'P1' and 'p 1' differ"),
        ("file,split\na.mzML,valid\n", "line 2: split is 'valid'"),
        ("file,polarity\na.mzML,both\n", "line 2: polarity is 'both'"),
        ("file,label\na.mzML,stage 1, early\n", "line 2 has 3 cells and the header 2"),
        ("file,label,LABEL\na.mzML,x,y\n", "two columns called 'label'"),
        ("file,label\n", "no samples"),
        ("sample,label\na,x\n", "no `file` column"),
        ("file,x,y\na.imzML,1,1\na.imzML,1,1\n", "line 3: pixel (1, 1) of a.imzML is listed twice"),
        ("file,x,y\na.imzML,1,\n", "line 2: y is ''"),
    ],
)
def test_a_doubtful_sheet_stops_the_work(tmp_path, text, cause):
    with pytest.raises(MsimgError) as failure:
        resolve(write(tmp_path / "sheet.csv", text))
    assert cause in str(failure.value)


def test_an_open_quote_does_not_swallow_the_next_rows(tmp_path, msimg):
    sheet = write(tmp_path / "sheet.csv", 'file,label\na.mzML,"x\nb.mzML,y\nc.mzML,"z"\n')
    assert "line 2 opens a quotation mark" in msimg("bin", sheet, "-o", tmp_path / "out", status=1).err


def test_labels_in_another_encoding_are_not_guessed(tmp_path):
    (tmp_path / "sheet.csv").write_bytes("file,label\na.mzML,Müller\n".encode("cp1252"))
    with pytest.raises(MsimgError, match="line 2 has text that is not UTF-8"):
        resolve(tmp_path / "sheet.csv")


def test_one_file_in_both_polarities(cohort):
    sources = resolve(write(cohort / "sheet.csv", "file,polarity\nraw/b.mzML,Positive\nraw/b.mzML,-\n"))
    assert [(s.sample.id, s.sample.group, s.polarity) for s in sources] == [
        ("b#positive", "b", POSITIVE),
        ("b#negative", "b", NEGATIVE),
    ]


@pytest.mark.parametrize(
    "text",
    ["file,X,Y,label\ns.imzML,2,1,tumour\ns.imzML,1,3,stroma\n", "x;y;label\n2;1;tumour\n1;3;stroma\n"],
)
def test_pixels_of_a_section(tmp_path, text):
    (section,) = resolve(write(tmp_path / "s.imzML"), write(tmp_path / "p.csv", text))
    assert {place: (s.id, s.label, s.group) for place, s in section.pixels.items()} == {
        (2, 1): ("s#2_1", "tumour", "s"),
        (1, 3): ("s#1_3", "stroma", "s"),
    }


def test_x_and_y_of_other_files_are_plain_columns(cohort):
    (source,) = resolve(write(cohort / "sheet.csv", "file,x,y\nraw/b.mzML,2,1\n"))
    assert (source.pixels, source.sample.columns) == (None, {"x": "2", "y": "1"})


def test_a_row_may_name_a_bruker_folder(tmp_path):
    for spot in ("one/0_A1", "two/0_A1", "two/0_A2"):
        write(tmp_path / spot / "1/1SLin/fid")
    one, two = resolve(write(tmp_path / "sheet.csv", "file\none\ntwo\n"))
    assert (one.path, one.sample.id) == (tmp_path / "one/0_A1/1/1SLin/fid", "one/0_A1/1/1SLin/fid")
    assert "holds 2 spectra" in two.message


def test_a_file_named_beside_its_sheet_counts_once(cohort):
    sheet = write(cohort / "sheet.csv", "file,label\nraw/b.mzML,x\n")
    assert [sample.label for sample in samples_in(cohort / "raw/b.mzML", sheet)] == ["x"]


def test_labelled_pixels_become_a_dataset(msimg, tmp_path):
    scans = [Scan([100.5, 101.5], [x, 10 * y], pixel=(x, y)) for x in (1, 2, 3) for y in (1, 2)]
    section = write_imzml(tmp_path / "s.imzML", scans)
    pixels = write(tmp_path / "p.csv", "x,y,label,group\n1,2,tumour,r1\n2,1,edge,r1\n3,1,stroma,r2\n")
    msimg("bin", section, pixels, "-o", tmp_path / "out", "--mz", "100:102", "--bins", 2, "--exclude", "edge")
    dataset = open_dataset(tmp_path / "out")
    assert (dataset.ids, dataset.labels) == (["s#1_2", "s#3_1"], ["tumour", "stroma"])
    assert [spectrum.tolist() for spectrum in dataset] == [[1, 20], [3, 10]]
    assert len(set(dataset.groups)) == 2


def test_a_cohort_saved_on_a_german_windows_gives_the_same_dataset(msimg, tmp_path):
    datasets = []
    for style in (Style(), Style(";", ",", "utf-8-sig", "\r\n", above=("Studie 7, März",), empty_rows=True)):
        (folder := tmp_path / str(len(datasets)) / "raw").mkdir(parents=True)
        for n in range(9):
            points = [(100.25 + k, 1000.5 * n + k) for k in range(5)]
            save_table(folder, [("m/z", "Intensity"), *points], style, f"s{n}")
        slash = "\\" if datasets else "/"
        rows = [(f"raw{slash}s{n}.csv", ("NA", "01", "1.0")[n % 3]) for n in range(9)]
        msimg("bin", save_table(folder.parent, [("File", "Label"), *rows], style), "-o", folder / "out")
        datasets.append(open_dataset(folder / "out"))
    clean, german = datasets
    assert german.labels == clean.labels == ["NA", "01", "1.0"] * 3
    assert german.binning == clean.binning and german.digests.tolist() == clean.digests.tolist()
    assert [spectrum.sum() for spectrum in german] == [5002.5 * n + 10 for n in range(9)]
