"""One odd file must not spoil the axes of the others."""

import numpy as np
import pytest

from builders.mzml import write_mzml
from builders.scans import Scan, random_scans
from msimg_cli import open_dataset
from msimg_cli.system import limits
from msimg_cli.system.csv_files import write_csv


def cohort(folder, count=4, change=lambda scans: None):
    for seed in range(count):
        scans = random_scans(12, seed=seed)
        if seed == count - 1:
            change(scans)
        write_mzml(folder / f"s{seed}.mzML", scans)
    return folder


def both(msimg, tmp_path, change, *options, count=4, status=0):
    msimg("bin", cohort(tmp_path / "clean", count), "-o", tmp_path / "expected", *options)
    outcome = msimg(
        "bin", cohort(tmp_path / "odd", count, change), "-o", tmp_path / "found", *options, status=status
    )
    return open_dataset(tmp_path / "expected"), open_dataset(tmp_path / "found"), outcome.err


@pytest.mark.parametrize(("count", "stray"), [(1, 310_000), (4, 310_000), (4, 9000), (30, 150_000)])
@pytest.mark.parametrize("mode", ["runs", "spectra"])
def test_a_stray_point_changes_no_bin(msimg, tmp_path, mode, count, stray):
    def change(scans):
        scans[5].mz, scans[5].intensity = np.append(scans[5].mz, stray), np.append(scans[5].intensity, 3)

    expected, found, messages = both(msimg, tmp_path, change, "--as", mode, count=count)
    assert found.binning == expected.binning and found[-1].sum() == expected[-1].sum()
    assert f"s{count - 1}.mzML: left out the points outside" in messages


def test_a_file_with_a_wider_range_is_no_stray(msimg, tmp_path):
    def change(scans):
        scans[5] = Scan(np.linspace(100, 8000, 50), np.ones(50), scans[5].rt)

    assert both(msimg, tmp_path, change, "--as", "spectra")[1].binning.mz_max > 8000


@pytest.mark.parametrize("time", [1e9, -4e7, 3000])
def test_an_absurd_scan_time_costs_only_that_scan(msimg, tmp_path, time):
    expected, found, messages = both(msimg, tmp_path, lambda scans: scans.insert(3, Scan([500], [1e9], time)))
    assert found.binning == expected.binning and (found[3] != expected[3]).nnz == 0
    assert "s3.mzML at" in messages


def test_a_run_on_another_clock_fails_alone(msimg, tmp_path):
    def change(scans):
        for scan in scans:
            scan.rt += 1.7e9

    expected, found, messages = both(msimg, tmp_path, change, status=1)
    assert found.ids == ["s0", "s1", "s2"] and found.binning.n_rows == expected.binning.n_rows
    assert "s3.mzML: its scans run from" in messages


def test_files_of_both_polarities_make_no_dataset(msimg, tmp_path):
    def change(scans):
        for scan in scans:
            scan.polarity = -1

    raw, data = cohort(tmp_path / "raw", 4, change), tmp_path / "data"
    assert "3 positive and 1 negative (s3.mzML)" in msimg("bin", raw, "-o", data, status=1).err
    assert not data.exists()
    msimg("bin", raw / "s0.mzML", "-o", data)
    assert "both polarities" in msimg("bin", raw / "s3.mzML", "-o", data, status=1).err


def test_one_cause_gives_one_line_with_a_count(msimg, tmp_path):
    write_mzml(tmp_path / "here.mzML", random_scans(12))
    write_csv(
        tmp_path / "sheet.csv",
        [["file", "label"], ["here.mzML", "a"], *([f"{n}.mzML", "b"] for n in range(500))],
    )
    (line,) = msimg("bin", tmp_path / "sheet.csv", "-o", tmp_path / "data", status=1).err.splitlines()
    assert "0.mzML: no such file" in line and "500 samples" in line


def test_the_limits_hold_for_tables_scans_and_stored_axes(msimg, tmp_path, monkeypatch):
    write_csv(tmp_path / "table.csv", [["sample", *np.arange(100.5, 130)], ["s", *range(30)]])
    msimg("bin", tmp_path / "table.csv", "-o", tmp_path / "data")
    monkeypatch.setattr(limits, "MAX_SPECTRUM_BINS", 20)
    monkeypatch.setattr(limits, "MAX_RUN_ROWS", 11)
    assert "limit is 20" in msimg("bin", tmp_path / "table.csv", "-o", tmp_path / "other", status=1).err
    assert "outside the limits" in msimg("info", tmp_path / "data", status=1).err
    run = write_mzml(tmp_path / "run.mzML", random_scans(12))
    assert "over 11 scans" in msimg("bin", run, "-o", tmp_path / "other", "--rows", "scans", status=1).err
