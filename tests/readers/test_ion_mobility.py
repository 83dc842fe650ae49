import pytest

from builders.mzml import cv, write_mzml
from builders.mzxml import write_mzxml
from builders.scans import Scan, assert_reads
from msimg_cli.readers import blocks
from msimg_cli.readers.summary import summarise


def drift_bins(time, term=("MS:1002476", "ion mobility drift time")):
    points = ([100, 101], [1, 2]), ([], []), ([100, 102], [10, 30])
    return [Scan(*own, time, terms=[cv(*term, drift)]) for drift, own in enumerate(points)]


@pytest.fixture(autouse=True)
def blocks_smaller_than_a_frame(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SCANS", 2)


def test_the_scans_of_a_frame_are_summed(tmp_path):
    scans = drift_bins(1.5) + drift_bins(2.5, ("MS:1002815", "inverse reduced ion mobility"))
    path = write_mzml(tmp_path / "a.mzML", scans, profile=True)
    assert_reads(path, [Scan([100, 101, 102], [11, 2, 30], time) for time in (1.5, 2.5)])
    assert summarise(path)["ms1_spectra"] == 6


def test_frames_of_mzxml_show_by_their_times(tmp_path):
    path = write_mzxml(tmp_path / "a.mzXML", drift_bins(1.5) + drift_bins(2.5))
    assert_reads(path, [Scan([100, 101, 100, 102], [1, 2, 10, 30], time) for time in (1.5, 2.5)])


def test_a_profile_with_an_array_of_drift_times(tmp_path):
    scans = [Scan([100, 101, 100], [1, 2, 10]), Scan([], []), Scan([101, 101], [3, 4])]
    path = write_mzml(tmp_path / "a.mzML", scans, profile=True, mobility=True)
    assert_reads(path, [Scan([100, 101], [11, 2]), Scan([], []), Scan([101], [7])])


def test_other_scans_that_share_a_time_stay_apart(tmp_path):
    spots = [Scan([100], [1], 0.0), Scan([100], [2], 0.0)]
    assert_reads(write_mzml(tmp_path / "a.mzML", spots), spots)
    assert_reads(write_mzxml(tmp_path / "a.mzXML", spots), spots)
