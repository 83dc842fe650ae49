from pathlib import Path

import pytest

from builders.bruker_flex import write_flex
from builders.mzml import mzml_text, save, write_imzml
from builders.scans import Scan, assert_reads, random_scans, read_back
from msimg_cli.readers import choose
from msimg_cli.system.errors import MsimgError


@pytest.mark.parametrize(
    ("name", "raw", "stem"),
    [
        ("a.mzML", True, "a"),
        ("a.1.MZML.GZ", True, "a.1"),
        ("wt15.CDF.gz", True, "wt15"),
        ("fid", True, "fid"),
        ("a.ibd", False, "a.ibd"),
        ("mzml", False, "mzml"),
    ],
)
def test_names(name, raw, stem):
    assert (choose.is_raw(Path(name)), choose.stem(Path(name))) == (raw, stem)


def test_companions(tmp_path):
    image = write_imzml(tmp_path / "a.imzML", [Scan([1.0], [1.0], pixel=(1, 1))])
    assert choose.companions(image) == [tmp_path / "a.ibd"]
    assert choose.companions(write_flex(tmp_path, [1, 2], name="acqus")) == [tmp_path / "acqus"]
    assert choose.companions(tmp_path / "a.mzML") == []


def test_a_named_reader_overrides_the_ending(tmp_path):
    assert_reads(save(tmp_path / "run.xml", mzml_text(random_scans())), random_scans(), reader="mzML")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mzML", None, "no such file"),
        ("a.mzML", b"", "is empty"),
        ("a.mzML", "folder", "is a folder"),
        ("a.mzML.gz", b"<mzML>not zipped</mzML>", "gzip file is damaged"),
        ("a.mzMLb", b"<mzML/>", "not an HDF5 file"),
        ("a.docx", b"x", "no reader knows this ending"),
        ("a.RAW", b"x", r"Thermo .*\[vendor\].* mzML with ThermoRawFileParser"),
        ("a.wiff", b"x", "SCIEX .* msconvert"),
        ("a.raw", "folder", "Waters .* msconvert"),
        ("a.d", "folder", "Agilent or Bruker .* msconvert"),
    ],
)
def test_one_line_that_starts_with_the_path(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(choose, "_reads_vendors", lambda: False)
    path = tmp_path / name
    if content == "folder":
        path.mkdir()
    elif content is not None:
        path.write_bytes(content)
    with pytest.raises(MsimgError, match=cause) as caught:
        read_back(path)
    assert str(caught.value).startswith(f"{path}: ") and str(caught.value).count(str(path)) == 1
