import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders.tables import STYLES, resolve, save_table, write
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.readers.choose import read_scans
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables import text as table_text

MZ, HEIGHTS = [100.5, 200.25, 300.125, 1400.0, 1500.5], [1500.0, 20.5, 0.0, 7.0, 3.0]


def points(path):
    (source,) = resolve(path)
    assert isinstance(source, RawFile)
    (scans,) = read_scans(path)
    return scans.mz.tolist(), scans.intensity.tolist()


def lines(pattern):
    return "".join(pattern.format(mz, height) + "\n" for mz, height in zip(MZ, HEIGHTS, strict=True))


@settings(max_examples=200)
@given(
    style=STYLES,
    header=st.sampled_from([None, ("mz", "intensity"), ("M/Z", "Intens."), ("Mass (Da)", "Abundance")]),
    swapped=st.booleans(),
    heights=st.lists(st.floats(-10, 1e12), min_size=5, max_size=5),
)
def test_any_way_of_saving_gives_the_same_spectrum(tmp_path, style, header, swapped, heights):
    if style.ending == ".xlsx":
        heights = [round(height, 2) for height in heights]  # a workbook holds only 16 digits
    rows = list(zip(MZ, heights, strict=True))
    if header:
        rows = [row[::-1] if swapped else row for row in [header, *rows]]
    assert points(save_table(tmp_path, rows, style)) == (MZ, heights)


@pytest.mark.parametrize(
    "text",
    [
        lines("{} {}"),
        lines("  {:12.4f}   {:10.1f}"),
        lines("{:e}  \t{:e}"),
        lines("{} {}").replace(".", ","),
        lines(",{},{}"),
        "# intensity m/z\n" + lines("{1} {0}"),
        "Intensity,Mass\n(a.u.),(Da)\n" + lines("{1},{0}"),
        "SPECTRUM - MS\nFile,run7.raw\nSample,12\nScan #: 1-20\nData points: 5\nMass\tIntensity\n"
        + lines("{}\t{}"),
        "Points,5\n" + lines("{},{}"),
        "% start\n" + lines("{},{}\n# checked, twice") + "// end\n",
        "m/z\ttime\tIntens.\tSN\tRel. Intens.\n" + lines("{0}\t{0}\t{1}\t3\t0.5"),
        "index,mz,intensity\n" + lines("7,{},{}"),
        '#"+ESI Scan (rt: 1.2 min) a.d"\n#Point,X(Thompsons),Y(Counts)\n' + lines("7,{},{}"),
        "Centroid Mass\tRelative Intensity\tArea\tHeight\n" + lines("{}\t3\t4\t{}"),
        "Mass,Area,S/N\n" + lines("{},{},3"),
        "#\tm/z\tRes.\tS/N\tI\tI %\tFWHM\n" + lines("7\t{}\t9000\t3\t{}\t0.5\t0.1"),
        "m/z,z,Abund,Abund %,Max Abund,Width\n" + lines("{},1,{},3,4,5"),
        "Mass/Charge\tArea\tHeight\tWidth at 50%\tMonoisotopic\tMass (charge)\n"
        + lines("{}\t3\t{}\t4\tNo\t5"),
        "m/z\tIntensity\tRelative\tTheo. Mass\tDelta (ppm)\tRDB equiv.\n" + lines("{}\t{}\t3\t4\t5\t6"),
        "Mass\t%Area\t%Total\tApex (mV)\tResolution\tS / N\tFlags\n" + lines("{}\t3\t4\t{}\t5\t6\tM"),
        "m/z,a.i.,base,r.int.,s/n,z,mass\n" + lines("{},{},0,3,4,1,5"),
        "mz,rt,into\n-,s,counts\n" + lines("{0},{0},{1}"),
        "Run 1, day 2\n" + lines("{};{}").replace(".", ",") + "# checked\n",
    ],
)
def test_exports_as_instruments_write_them(tmp_path, text):
    assert points(write(tmp_path / "s.txt", text)) == (MZ, HEIGHTS)


def test_bytes_of_another_encoding_in_a_comment_do_no_harm(tmp_path):
    (tmp_path / "s.txt").write_bytes(("# 5 µl\n" + lines("{} {}")).encode("cp1252"))
    assert points(tmp_path / "s.txt") == (MZ, HEIGHTS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mz,intensity\n", "a header but no data"),
        ("Nothing was acquired.\n", "not a sample sheet"),
        ("mz,intensity\nNaN,5\n" + lines("{},{}"), "line 2: 'NaN' is not a number"),
        ("#REF!,5\n" + lines("{},{}"), "line 1: '#REF!' is not a number"),
        ("99.5,\n" + lines("{},{}"), "line 1: a cell is empty"),
        (lines("{},{}") + "1600.5,inf\n", "line 6: 'inf' is not a number"),
        (lines("{},{}") + "1600.5", "line 6: a cell is empty"),
        (lines("{},{}") + "1600,5,7\n", "line 6 has 3 cells"),
        (lines("{};{}") + "1600,5;7\n", "line 6: '1600,5' is not a number"),
        (lines("{},{}").replace(".", ","), "4 columns of numbers with no header"),
        (lines("{1},{0}") + "9,1600\n", "second column rises like m/z"),
        ("100,125\t5\n200,250\t7\n", "100,125 is ambiguous"),
        ("".join(f"{100 + n % 30},5\n" for n in range(60)), "its m/z start again after point 30"),
        ("Time,Intensity\n" + lines("{},{}"), "chromatogram"),
        ("sample,mz,intensity\na,100,1\na,200,2\nb,100,3\n", "several spectra one under another"),
        ("mz,rt,intensity\n100,1,5\n200,1,6\n100,2,7\n200,2,8\n", "several spectra one under another"),
        ("mz,intensity,mz,intensity\n100,1,101,2\n200,1,201,2\n", "several m/z or intensity columns"),
        ("file,label\n1,0\n2,1\n3,0\n4,1\n", "a sample sheet, not one spectrum"),
        ("sample,100,200\na,1,2\n", "a table of many spectra"),
    ],
)
def test_doubtful_text_is_refused_with_its_cause(tmp_path, text, cause):
    path = write(tmp_path / "s.txt", text)
    with pytest.raises(MsimgError) as failure:
        list(read_scans(path))
    assert str(failure.value).startswith(f"{path}: ") and cause in str(failure.value)


def test_text_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table_text, "MAX_SPECTRUM_BYTES", 1 << 20)
    with pytest.raises(MsimgError, match="over the limit"):
        list(read_scans(write(tmp_path / "s.txt", "100,1\n" * 200_000)))


def test_small_inputs_import_nothing_heavy(tmp_path):
    write(tmp_path / "s.txt", lines("{},{}"))
    write(tmp_path / "sheet.csv", "file,label\ns.txt,a\n")
    write(tmp_path / "wide.csv", "sample,100,200\nw,1,2\n")
    program = (
        "import sys; from msimg_cli.datasets.inputs.resolve import resolve_inputs;"
        "from msimg_cli.readers.choose import read_scans;"
        "list(read_scans(resolve_inputs(['sheet.csv', 'wide.csv'])[0].path)); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert "msimg_cli.readers.text" in imported
    assert not {"numba", "scipy", "python_calamine", "isal", "rich"} & set(imported)


@pytest.mark.parametrize(
    ("delimiter", "mark", "end"), [(",", ".", "\n"), (";", ",", ";\r\n"), ("\t", ".", "\r")]
)
def test_a_peak_list_of_numbers_is_read_as_one_block(tmp_path, monkeypatch, delimiter, mark, end):
    rows = [
        ["Scan 5"],
        [],
        ["#", "m/z", "Res", "I %", "I"],
        *([n, 100.25 + n, 9, 1.5, 7 * n] for n in range(300)),
    ]
    text = "".join(delimiter.join(map(str, row)).replace(".", mark) + end for row in rows)
    (tmp_path / "a.csv").write_bytes(text.encode())
    monkeypatch.setattr("msimg_cli.readers.text.read_spectrum", None)
    assert points(tmp_path / "a.csv") == ([100.25 + n for n in range(300)], [7 * n for n in range(300)])
