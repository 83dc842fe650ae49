import pytest

from builders.mzml import cv, write_mzml
from builders.scans import Scan, assert_reads
from msimg_cli.readers.summary import summarise


def function(number, times, **more):
    return [Scan([100.0], [1.0], float(t), id=f"function={number} process=0 scan={t}", **more) for t in times]


@pytest.mark.parametrize(
    "second", [range(20), range(20, 60, 10), range(5, 9)], ids=["times restart", "later", "briefly beside"]
)
def test_functions_of_the_sample_are_read(tmp_path, second):
    scans = function(1, range(20)) + function(2, second)
    assert_reads(write_mzml(tmp_path / "a.mzML", scans), scans)
    assert summarise(tmp_path / "a.mzML")["ambiguity"] is None


def test_a_marked_lock_mass_is_dropped(tmp_path):
    lock_mass = function(2, [0, 10], terms=[cv("MS:1000928", "calibration spectrum")])
    assert_reads(write_mzml(tmp_path / "a.mzML", function(1, range(20)) + lock_mass), function(1, range(20)))
    assert summarise(tmp_path / "a.mzML")["ambiguity"] is None


@pytest.mark.parametrize("times", [[0, 10, 20], [7]])
def test_an_unmarked_lock_mass_is_named(tmp_path, times):
    summary = summarise(write_mzml(tmp_path / "a.mzML", function(1, range(20)) + function(3, times)))
    assert summary["ms1_spectra"] == 20 + len(times)
    assert "function 3" in summary["ambiguity"] and "scanEvent 1" in summary["ambiguity"]
