"""What mzML files say, in the ways that writers say it."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from builders.mzml import Style, cv, mzml_text, save, write_mzml
from builders.scans import Scan, assert_reads, random_scans, read_back
from msimg_cli.readers import blocks
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import Header
from msimg_cli.system.errors import MsimgError

SCANS = random_scans()
LIGHT = cv("MS:1000804", "electromagnetic radiation spectrum")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mzML"


@pytest.mark.parametrize("style", ["grouped", "intensity_first", "mobility", "indexed"])
def test_layouts(path, style):
    scans = [replace(scan, polarity=(-1) ** n) for n, scan in enumerate(SCANS)]
    written = [*scans[:2], Scan([50.0], [1.0], 12.0, level=2), *scans[2:]]
    assert_reads(write_mzml(path, written, **{style: True}), scans)


@pytest.mark.parametrize("profile", [True, False])
def test_header(path, profile):
    (block,) = read_scans(write_mzml(path, SCANS, profile=profile))
    assert block.header == Header("2024-03-01T09:30:00Z", "Q Exactive", profile)


def test_units_of_time_mix_and_time_may_be_missing(path):
    units = ["second", "minute", "millisecond"]
    write_mzml(path, [*(Scan([100.0], [1.0], 90.0, unit=unit) for unit in units), Scan([100.0], [1.0])])
    assert 'value="1.5"' in path.read_text() and 'value="90000.0"' in path.read_text()
    assert [scan.rt for scan in read_back(path)] == [90, 90, 90, None]


@pytest.mark.parametrize("level", [2, 3, 4, 0])
def test_other_levels_are_left_out(path, level):
    assert_reads(write_mzml(path, [SCANS[0], replace(SCANS[1], level=level), SCANS[2]]), SCANS[0:3:2])


@pytest.mark.parametrize("level", [None, 0, 1])
def test_spectra_of_light_are_left_out(path, level):
    assert_reads(write_mzml(path, [replace(SCANS[0], level=level, terms=[LIGHT]), SCANS[1]]), SCANS[1:2])
    text = mzml_text([replace(SCANS[0], level=level), SCANS[1]])
    text = text.replace(cv("MS:1000514", "m/z array"), cv("MS:1000617", "wavelength array"), 1)
    assert_reads(save(path, text), SCANS[1:2])


def test_a_mass_spectrum_needs_no_level(path):
    named = replace(SCANS[1], level=0, terms=[cv("MS:1000579", "MS1 spectrum")])
    fragments = replace(SCANS[2], level=None, terms=[cv("MS:1000580", "MSn spectrum")])
    assert_reads(write_mzml(path, [replace(SCANS[0], level=None), named, fragments]), SCANS[:2])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ([{"level": None}, {"level": 2}, {}], "do not say their MS level"),
        ([{"polarity": 0}, {"polarity": -1}, {}], "do not say which is theirs"),
        ([{"level": None}] * 3, ""),
        ([{"polarity": 0}, {}, {}], ""),
    ],
)
def test_what_only_some_scans_say_is_not_guessed_for_the_rest(path, changes, cause):
    write_mzml(path, [replace(SCANS[0], **change) for change in changes])
    ambiguity = list(read_scans(path))[-1].ambiguity
    assert cause in ambiguity and bool(cause) == bool(ambiguity)


def test_empty_and_unsorted_scans_stay_as_they_are(path):
    scans = [Scan([], [], 1.0), Scan([300.0, 100.0, 200.0], [3.0, 1.0, 2.0], 2.0), Scan([], [], 3.0)]
    assert_reads(write_mzml(path, scans), scans)


def test_an_empty_scan_needs_no_arrays(path):
    text = mzml_text([Scan([], [], 1.0)])
    start, stop = text.index("<binaryDataArrayList"), text.index("</spectrum>")
    assert_reads(save(path, text[:start] + text[stop:]), [Scan([], [], 1.0)])


def test_large_integers_lose_nothing(path):
    scans = [Scan([100.0], [2**24 + 1], 1.0)]
    assert_reads(write_mzml(path, scans, intensity=("<i4", "none")), scans)


def test_blocks_are_bounded_and_share_one_number_type(path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_POINTS", 30)
    scans = random_scans(12)
    wide = mzml_text(scans[6:], Style(intensity=("<f8", "none")))
    later = wide[wide.index("<spectrum ") : wide.index("</spectrumList>")]
    save(path, mzml_text(scans[:6]).replace("</spectrumList>", f"{later}</spectrumList>"))
    assert max(len(block.mz) for block in read_scans(path)) < 30 + 20
    assert_reads(path, scans)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (cv("MS:1000574", "zlib compression"), cv("MS:1009999", "brotli compression"), "unknown .*brotli"),
        (cv("MS:1000574", "zlib compression"), cv("MS:1009999", "squeezed"), "unknown .*squeezed"),
        (cv("MS:1000521", "32-bit float"), "", "number type"),
        ('"UO:0000010" unitName="second"', '"UO:0000034" unitName="week"', "unknown time unit .*week"),
        (' unitAccession="UO:0000010" unitName="second"', "", "no unit"),
        ('value="10.0"', 'value="ten"', "scan 1: a value is damaged"),
        ('value="10.0"', "", "time has no value"),
        ('accession="MS:1000130"', 'accession="MS:1µ"', "stray bytes"),
        ('value="10.0"', 'value="inf"', "not a finite number"),
        (
            'defaultArrayLength="2"',
            'defaultArrayLength="3"',
            "scan 1: an array holds 2 values but declares 3",
        ),
        ('defaultArrayLength="2"', 'defaultArrayLength="1"', "longer than the 1 values declared"),
        ('defaultArrayLength="2"', 'defaultArrayLength="9000000000"', "limit for one array is 1,024 MB"),
        ('defaultArrayLength="2"', "", "defaultArrayLength"),
        (cv("MS:1000515", "intensity array"), cv("MS:1000517", "noise array"), "no intensity array"),
        ("<scan>", '<scan><referenceableParamGroupRef ref="lost"/>', "group 'lost'"),
    ],
)
def test_refusals(path, old, new, cause):
    save(path, mzml_text([Scan([100.0, 200.0], [1.0, 2.0], 10.0)]).replace(old, new))
    with pytest.raises(MsimgError, match=f"run.mzML: .*{cause}"):
        read_back(path)


def test_arrays_of_two_lengths_are_refused(path):
    text = mzml_text([Scan([100.0, 200.0], [1.0], 10.0)], Style(intensity_first=True))
    save(path, text.replace("<binaryDataArray ", '<binaryDataArray arrayLength="1" ', 1))
    with pytest.raises(MsimgError, match="2 m/z values but 1 intensities"):
        read_back(path)


@pytest.mark.parametrize("scan", [Scan([np.nan], [1.0]), Scan([100.0], [np.inf])])
def test_values_must_be_finite(path, scan):
    with pytest.raises(MsimgError, match="not a finite number"):
        read_back(write_mzml(path, [scan]))


@pytest.mark.parametrize("mz", [3e38, -2e7])
def test_an_absurd_mass_is_damage(path, mz):
    with pytest.raises(MsimgError, match="over the limit of 10,000,000"):
        read_back(write_mzml(path, [Scan([100.0, mz], [1.0, 1.0])]))


def test_an_unknown_codec_in_fragments_is_no_obstacle(path):
    text = mzml_text([replace(SCANS[0], level=2), SCANS[1]])
    save(path, text.replace(cv("MS:1000574", "zlib compression"), cv("MS:1009999", "new compression"), 1))
    assert_reads(path, SCANS[1:2])


def test_missing_scans_are_noticed_but_a_stale_count_is_forgiven(path):
    def ambiguity(text):
        return list(read_scans(save(path, text)))[-1].ambiguity

    def without(text, index):
        start = text.index(f'<spectrum index="{index}"')
        return text[:start] + text[text.index("</spectrum>", start) + len("</spectrum>") :]

    plain, indexed = mzml_text(SCANS), mzml_text(SCANS, Style(indexed=True))
    finished = plain.replace("</run>", '<chromatogramList count="0"/></run>')
    for text in without(plain, 4), without(indexed, 4), without(finished, 2):
        assert "declares 5 scans but holds only 4" in ambiguity(text)
    for text in indexed, finished:
        assert ambiguity(text.replace('<spectrumList count="5"', '<spectrumList count="900"')) == ""


def test_a_small_file_loads_no_heavy_library(path):
    program = (
        "import sys, pathlib; from msimg_cli.readers.choose import read_scans;"
        "print(sum(map(len, read_scans(pathlib.Path(sys.argv[1])))),"
        "{'numba', 'scipy', 'h5py', 'pymzml', 'lxml', 'pyarrow', 'zstandard'} & set(sys.modules))"
    )
    write_mzml(path, SCANS, mz=("<f8", "linear+zlib"))
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True).strip() == "5 set()"
