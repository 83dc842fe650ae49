import hashlib
from dataclasses import replace

import pytest

from builders.mzml import cv, write_imzml
from builders.scans import Scan, assert_reads, random_scans, read_back
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.summary import summarise
from msimg_cli.system.errors import MsimgError

PIXELS = [replace(scan, rt=None, pixel=(n % 3 + 1, n // 3 + 1)) for n, scan in enumerate(random_scans(6))]


@pytest.mark.parametrize("codec", ["none", "zlib"])
def test_processed(tmp_path, codec):
    assert_reads(write_imzml(tmp_path / "a.imzML", PIXELS, codec=codec), PIXELS)


def test_continuous_at_level_0(tmp_path):
    ms1 = [cv("MS:1000579", "MS1 spectrum")]
    scans = [Scan([100.0, 101.0], [x, 2 * x], level=0, terms=ms1, pixel=(x, 5)) for x in (1, 2, 3)]
    path = write_imzml(tmp_path / "a.imzML", scans, continuous=True)
    assert path.with_suffix(".ibd").stat().st_size == 16 + 16 + 3 * 8
    assert_reads(path, scans)


def test_a_missing_data_file(tmp_path):
    write_imzml(tmp_path / "a.1.imzML", PIXELS).with_suffix(".ibd").unlink()
    with pytest.raises(MsimgError, match=r"a\.1\.ibd is missing"):
        read_back(tmp_path / "a.1.imzML")


def test_a_changed_data_file_is_described_but_not_binned(tmp_path):
    path = write_imzml(tmp_path / "a.imzML", PIXELS)
    ibd, text = path.with_suffix(".ibd"), path.read_text()
    declared = hashlib.sha1(ibd.read_bytes()).hexdigest()
    assert summarise(path)["ambiguity"] is None
    ibd.write_bytes(ibd.read_bytes()[:-40] + bytes(40))
    assert "does not match the checksum" in summarise(path)["ambiguity"]
    for placeholder in ("", "0" * 40):
        path.write_text(text.replace(declared, placeholder))
        assert summarise(path)["ambiguity"] is None


def test_another_images_data_file(tmp_path):
    ibd = write_imzml(tmp_path / "a.imzML", PIXELS).with_suffix(".ibd")
    ibd.write_bytes(b"another identity" + ibd.read_bytes()[16:])
    with pytest.raises(MsimgError, match="belongs to another image"):
        read_back(tmp_path / "a.imzML")


def edited(path, *changes):
    text = path.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)
    return path


def test_whole_numbers_as_r_writes_them(tmp_path):
    scans = [Scan([100.0], [1.0], pixel=(100, 2))]
    changes = ('x" value="100"', 'x" value="1e+02"'), ('offset" value="16"', 'offset" value="1.6e+01"')
    assert_reads(edited(write_imzml(tmp_path / "a.imzML", scans), *changes), scans)
    with pytest.raises(MsimgError, match="damaged"):
        read_back(edited(tmp_path / "a.imzML", ("1e+02", "1.5")))


@pytest.mark.parametrize("change", [("MS:1000521", "MS:1000523"), ("32-bit float", "64-bit float")])
def test_the_length_decides_between_a_number_types_name_and_accession(tmp_path, change):
    assert_reads(edited(write_imzml(tmp_path / "a.imzML", PIXELS), change), PIXELS)


def test_a_number_type_that_the_length_contradicts(tmp_path):
    changes = ("MS:1000521", "MS:1000523"), ("32-bit float", "64-bit float")
    with pytest.raises(MsimgError, match="declares 64-bit numbers, but holds 32-bit"):
        read_back(edited(write_imzml(tmp_path / "a.imzML", PIXELS), *changes))


def test_planes_are_all_read_or_one_is_chosen(tmp_path):
    scans = [replace(scan, pixel=(n % 2 + 1, 1, n // 2 + 1)) for n, scan in enumerate(PIXELS)]
    assert_reads(write_imzml(tmp_path / "a.imzML", scans), scans)
    assert_reads(tmp_path / "a.imzML", scans[2:4], channel="plane 2")
    assert summarise(tmp_path / "a.imzML")["ambiguity"] is None


def test_a_pixel_keeps_its_place_whatever_the_direction_of_scanning(tmp_path):
    terms = cv("IMS:1000400", "bottom up") + cv("IMS:1000490", "linescan right left")
    terms += cv("IMS:1000042", "max count of pixels x", 4) + cv("IMS:1000043", "max count of pixels y", 2)
    settings = f'<scanSettingsList><scanSettings id="s">{terms}</scanSettings></scanSettingsList><run '
    path = edited(write_imzml(tmp_path / "a.imzML", PIXELS[::-1]), ("<run ", settings))
    assert_reads(path, PIXELS[::-1])
    assert next(read_scans(path)).header.grid == (4, 2)
