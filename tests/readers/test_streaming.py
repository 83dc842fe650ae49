"""A reader's memory does not grow with the file."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from builders.andi import write_andi
from builders.mzml import write_imzml, write_mzml
from builders.mzxml import write_mzxml
from builders.scans import Scan
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.xml_records import Records

PLAIN = {"mz": ("<f8", "none"), "intensity": ("<f4", "none")}
WRITERS = {
    "a.mzML": lambda path, scans: write_mzml(path, scans, **PLAIN),
    "a.mzML.gz": lambda path, scans: write_mzml(path, scans, **PLAIN),
    "a.mzXML": write_mzxml,
    "a.imzML": write_imzml,
    "a.cdf.gz": write_andi,
}


def peak_bytes(path):
    tracemalloc.start()
    try:
        points = sum(len(block.mz) for block in read_scans(path))
        return points, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", WRITERS)
def test_four_times_the_scans_need_no_more_memory(tmp_path, name):
    scan = Scan(np.full(10_000, 500.0), np.ones(10_000), 1.0)
    scans = [replace(scan, pixel=(n + 1, 1)) for n in range(200)]
    _, few = peak_bytes(WRITERS[name](tmp_path / name, scans[:50]))
    points, many = peak_bytes(WRITERS[name](tmp_path / name, scans))
    assert points == 2_000_000 and many < 1.25 * few


def test_a_finished_file_frees_its_buffer_without_the_cycle_collector(tmp_path):
    path = write_mzml(tmp_path / "run.mzML", [Scan([100.0], [1.0], 1.0)], indexed=True)
    gc.collect()
    gc.disable()
    try:
        assert len(list(read_scans(path))) == 1
        assert not any(type(thing) is Records for thing in gc.get_objects())
    finally:
        gc.enable()
