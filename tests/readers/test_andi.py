from dataclasses import replace

import numpy as np
import pytest

from builders.andi import write_andi
from builders.mzml import save
from builders.scans import Scan, assert_reads, random_scans, read_back
from msimg_cli.readers import andi
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import Header
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

SCANS = [Scan([100, 200], [1, 2], 1.0), Scan([], [], 2.0), Scan([150, 250, 350], [3, 4, 5], 3.0)]


def integers(*values):
    return np.array(values, "i4")


@pytest.mark.parametrize("name", ["a.cdf", "a.CDF.gz", "a.nc"])
@pytest.mark.parametrize("records", [False, True])
def test_round_trip_in_blocks(tmp_path, monkeypatch, name, records):
    monkeypatch.setattr(andi, "BLOCK_POINTS", 40)
    scans = [replace(scan, polarity=-1) for scan in random_scans(9)]
    assert_reads(write_andi(tmp_path / name, scans, records), scans)
    headers = [block.header for block in read_scans(tmp_path / name)]
    assert len(headers) > 1 and set(headers) == {Header("2024-03-01T09:30:00+01:00", "", False)}


@pytest.mark.parametrize(
    "changed",
    [
        {"point_count": integers(900, 900, 900)},
        {"point_count": None},
        {"scan_index": None},
        {"scan_index": integers(0, -1, 2)},
    ],
    ids=["stale counts", "no counts", "no index", "empty scan marked"],
)
def test_where_scans_start(tmp_path, changed):
    assert_reads(write_andi(tmp_path / "a.cdf", SCANS, **changed), SCANS)


def test_scale_factors_and_units(tmp_path):
    attributes = {
        "mass_values": {"scale_factor": np.float64(0.05)},
        "intensity_values": {"scale_factor": 2.0, "add_offset": 1.0},
        "scan_acquisition_time": {"units": "Minutes"},
    }
    path = write_andi(
        tmp_path / "a.cdf",
        [Scan([0, 0], [0, 0], 0.5)],
        attributes=attributes,
        mass_values=np.array([2001, 4000], "i2"),
        intensity_values=integers(3, 4),
    )
    assert_reads(path, [Scan([100.05, 200], [7, 9], 30.0)], rtol=1e-12)


@pytest.mark.parametrize("times", [None, np.full(3, -9999.0)])
def test_no_times(tmp_path, times):
    path = write_andi(tmp_path / "a.cdf", SCANS, scan_acquisition_time=times)
    assert_reads(path, [replace(scan, rt=None) for scan in SCANS])


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"point_count": integers(2, 0, 9)}, "fewer points"),
        ({"scan_index": integers(0, 2, 9)}, "fewer points"),
        ({"intensity_values": np.array([1, 2, 3, 9.96921e36, 9.96921e36], "f4")}, "fewer points"),
        ({"scan_index": integers(0, 3, 2)}, "out of order"),
        ({"scan_index": None, "point_count": None}, "lacks the variable scan_index"),
        ({"intensity_values": None}, "lacks the variable intensity_values"),
        ({"attributes": {"scan_acquisition_time": {"units": "weeks"}}}, "unknown time unit"),
    ],
)
def test_refusals(tmp_path, changed, cause):
    with pytest.raises(MsimgError, match=cause):
        read_back(write_andi(tmp_path / "a.cdf", SCANS, **changed))


@pytest.mark.parametrize(("content", "cause"), [(b"\x89HDF\r\n", "nccopy"), (b"text", "not a netCDF file")])
def test_other_formats(tmp_path, content, cause):
    with pytest.raises(MsimgError, match=cause):
        read_back(save(tmp_path / "a.cdf", content))


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NETCDF_BYTES", 100)
    with pytest.raises(MsimgError, match="more than the limit"):
        read_back(write_andi(tmp_path / "a.cdf.gz", SCANS))


@pytest.mark.parametrize("indexed", [True, False])
def test_flags_after_a_scans_points_are_no_points(tmp_path, indexed):
    stored = [
        Scan([100, 200, 1], [1, 2, 8], 1.0),
        Scan([], [], 2.0),
        Scan([150, 250, 350, 0, 2], [3, 4, 5, 8, 8], 3.0),
    ]
    counts = {"point_count": integers(2, 0, 3), "flag_count": integers(1, 0, 2)}
    assert_reads(
        write_andi(tmp_path / "a.cdf", stored, **counts, **({} if indexed else {"scan_index": None})), SCANS
    )


def test_flags_that_are_counted_but_not_stored(tmp_path):
    assert_reads(write_andi(tmp_path / "a.cdf", SCANS, flag_count=integers(1, 0, 2)), SCANS)


def test_a_scan_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARRAY_BYTES", 16)
    with pytest.raises(MsimgError, match="limit"):
        read_back(write_andi(tmp_path / "a.cdf", SCANS))
