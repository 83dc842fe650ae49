from dataclasses import replace

import pytest

from builders.mzml import save
from builders.mzxml import mzxml_text, write_mzxml
from builders.scans import Scan, assert_reads, random_scans, read_back
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import Header
from msimg_cli.system.errors import MsimgError

ONE = mzxml_text([Scan([100.0], [1.0], 90.0)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mzXML"


@pytest.mark.parametrize("precision", [32, 64])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_round_trip(path, precision, compressed, nested):
    levels = [1, 1, 2, 2, 1, 1, 3, 1]
    scans = [replace(s, level=levels[n], polarity=n % 3 - 1) for n, s in enumerate(random_scans(8))]
    scans.append(Scan([], []))
    write_mzxml(path, scans, precision=precision, compressed=compressed, nested=nested)
    assert_reads(path, [scan for scan in scans if scan.level == 1])
    assert next(read_scans(path)).header == Header("", "LCQ Deca", False)


@pytest.mark.parametrize("duration", ["PT1.5M", "PT1M30S", "P0DT0H1M30.000S", "PT9e+001S"])
def test_durations(path, duration):
    assert read_back(save(path, ONE.replace("PT90.0S", duration)))[0].rt == 90


@pytest.mark.parametrize("compressed", [False, True])
def test_an_empty_scan_may_be_written_as_zeros_but_as_nothing_else(path, compressed):
    def declared_empty(scan):
        return save(path, mzxml_text([scan], compressed=compressed).replace('ksCount="1"', 'ksCount="0"'))

    assert_reads(declared_empty(Scan([0.0], [0.0], 1.0)), [Scan([], [], 1.0)])
    with pytest.raises(MsimgError, match="declare"):
        read_back(declared_empty(Scan([100.0], [1.0], 1.0)))


def test_separate_arrays(path):
    arrays = '<peaks contentType="intensity">P4AAAA==</peaks><peaks contentType="m/z">QsgAAA==</peaks>'
    text = ONE[: ONE.index("<peaks")] + arrays + ONE[ONE.index("</scan>") :]
    assert_reads(save(path, text), [Scan([100.0], [1.0], 90.0)])


def test_fewer_scans_than_declared(path):
    (block,) = read_scans(save(path, ONE.replace('scanCount="1"', 'scanCount="2"')))
    assert "declares 2 scans but holds only 1" in block.ambiguity


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("PT90.0S", "90 ticks", "unknown time unit"),
        ("PT90.0S", "PT", "unknown time unit"),
        ('"none"', '"lzma"', "unknown compressionType 'lzma'"),
        ("m/z-int", "m/z ruler", "unknown kind of peaks"),
        ('peaksCount="1"', 'peaksCount="2"', "but declares"),
    ],
)
def test_refusals(path, old, new, cause):
    with pytest.raises(MsimgError, match=cause):
        read_back(save(path, ONE.replace(old, new)))


def test_scans_with_an_empty_level_are_not_mass_spectra(path):
    scans = random_scans()
    assert_reads(write_mzxml(path, [*scans, Scan([254.0], [3.0], 99.0, level="")]), scans)
