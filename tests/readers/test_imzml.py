import hashlib
from dataclasses import replace

import pytest

from builders.mzml import cv, write_imzml
from builders.scans import Scan, assert_reads, random_scans, read_back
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
