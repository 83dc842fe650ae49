from dataclasses import replace

import pytest

from builders.mzml import write_mzml
from builders.scans import Scan, assert_reads, random_scans, read_back
from msimg_cli.system.errors import MsimgError

SCANS = [*random_scans(), Scan([], [], 99.0), Scan([300.0, 100.0], [1.0, 2.0], 120.0, -1, unit="minute")]


@pytest.mark.parametrize("name", ["a.mzML", "a.mzML.gz"])
@pytest.mark.parametrize("indexed", [False, True])
def test_round_trip_in_silence(tmp_path, capsys, name, indexed):
    path = write_mzml(tmp_path / name, [replace(SCANS[0], level=4), *SCANS], indexed=indexed)
    assert_reads(path, SCANS, reader="pymzml")
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("style", [{"grouped": True}, {"mz": ("<f8", "linear")}, {"mz": ("<f8", "zstd")}])
def test_what_it_would_misread_is_refused(tmp_path, style):
    with pytest.raises(MsimgError, match=r"a\.mzML: pymzml .*leave out --reader pymzml"):
        read_back(write_mzml(tmp_path / "a.mzML", SCANS, **style), "pymzml")
