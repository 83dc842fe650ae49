"""What becomes of awkward files when a user bins them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from builders.andi import write_andi
from builders.mzml import mzml_text, save, write_imzml, write_mzml, write_mzmlb
from builders.mzxml import write_mzxml
from builders.scans import Scan, random_scans
from msimg_cli import open_dataset

SCANS = random_scans(12)
AXIS = ("--mz", "100:900", "--bin-size", "1")


def dense(scans):
    return np.array([np.histogram(scan.mz, 800, (100, 900), weights=scan.intensity)[0] for scan in scans])


def waters(number, scans):
    return [replace(scan, id=f"function={number} process=0 scan={n}") for n, scan in enumerate(scans)]


def test_every_format_gives_the_same_run(tmp_path, msimg):
    shuffled = [replace(scan, mz=scan.mz[::-1], intensity=scan.intensity[::-1]) for scan in SCANS]
    files = [
        write_mzml(tmp_path / "plain.mzML", SCANS),
        write_mzml(tmp_path / "unsorted.mzML.gz", shuffled, intensity=("<i4", "none")),
        write_mzml(tmp_path / "restarting.mzML", waters(1, SCANS[6:]) + waters(2, SCANS[:6])),
        write_mzxml(tmp_path / "old.mzXML", SCANS),
        write_mzmlb(tmp_path / "packed.mzMLb", SCANS),
        write_andi(tmp_path / "andi.cdf", SCANS),
    ]
    msimg("bin", *files, "-o", tmp_path / "runs", *AXIS)
    runs = open_dataset(tmp_path / "runs")
    assert len(runs) == len(files)
    for index in range(len(runs)):
        assert_array_equal(runs[index].toarray(), dense(SCANS))


def test_a_scan_is_known_for_the_same_alone_and_in_a_run(tmp_path, msimg):
    msimg("bin", write_mzml(tmp_path / "run.mzML", SCANS), "-o", tmp_path / "scans", "--as", "scans", *AXIS)
    msimg("bin", write_mzml(tmp_path / "one.mzML", SCANS[3:4]), "-o", tmp_path / "spectra", *AXIS)
    scans, (alone,) = open_dataset(tmp_path / "scans"), open_dataset(tmp_path / "spectra").entries
    assert_array_equal([scans[n] for n in range(12)], dense(SCANS))
    assert [n for n, entry in enumerate(scans.entries) if entry.digest == alone.digest] == [3]


REFUSED = {
    "holds no MS1 scan$": ([replace(scan, level=2) for scan in SCANS], ()),
    "lie outside 100 to 900": ([replace(scan, mz=scan.mz + 2000) for scan in SCANS], ()),
    "no signal": ([replace(scan, intensity=0 * scan.intensity) for scan in SCANS], ()),
    "between 0 and 60 s": ([replace(scan, rt=scan.rt + 100) for scan in SCANS], ("--rt", "0:60")),
    "no positive scan": ([replace(scan, polarity=-1) for scan in SCANS], ("--polarity", "positive")),
    "both positive and negative": ([*SCANS, replace(SCANS[0], polarity=-1)], ()),
    "no time": ([*SCANS, replace(SCANS[0], rt=None)], ()),
    "may be the lock mass": (waters(1, SCANS) + waters(2, SCANS[::5]), ()),
    "declares 13 scans but holds only 12": (mzml_text(SCANS).replace('count="12"', 'count="13"'), ()),
    "cut short": (mzml_text(SCANS)[:-900], ()),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refused_file_gets_one_line_and_the_rest_are_binned(tmp_path, msimg, cause):
    content, options = REFUSED[cause]
    bad = save(tmp_path / "bad.mzML", content if isinstance(content, str) else mzml_text(content))
    good = write_mzml(tmp_path / "good.mzML", SCANS)
    (line,) = msimg("bin", good, bad, "-o", tmp_path / "runs", *AXIS, *options, status=1).err.splitlines()
    assert "bad.mzML: " in line and (line + "$").count(cause) == 1
    assert open_dataset(tmp_path / "runs").ids == ["good"]


@pytest.mark.parametrize("continuous", [False, True])
def test_labelled_pixels_become_samples(tmp_path, msimg, continuous):
    mz = np.arange(100.0, 900.5, 0.5)
    pixels = [Scan(mz, np.full(len(mz), 10.0 * x + y), pixel=(x, y)) for y in (1, 2) for x in (1, 2, 3)]
    write_imzml(tmp_path / "section.imzML", pixels, continuous)
    rows = ["file,x,y,label", *(f"section.imzML,{row}" for row in ("1,1,tumour", "3,1,stroma", "2,2,tumour"))]
    save(tmp_path / "labels.csv", "\n".join(rows) + "\n")
    msimg("bin", tmp_path / "labels.csv", "-o", tmp_path / "pixels", "--as", "scans", *AXIS)
    dataset = open_dataset(tmp_path / "pixels")
    assert dataset.labels == ["tumour", "stroma", "tumour"]
    # A profile gives its area in each bin, and centroids their sum: there are two to a bin.
    assert [dataset[n][5] / (1 if continuous else 2) for n in range(3)] == [11, 31, 22]
    assert len({entry.sample.group for entry in dataset.entries}) == 1
