"""A folder of raw files to binned arrays, on a library: LIBRARY FOLDER OUTPUT MODE LOW HIGH BINS.

Each library's function yields the time, m/z and intensity of one file's MS1 scans.
"""

import sys
from pathlib import Path

import numpy as np


def pymzdata(path):
    from pymzdata import MZReader

    with MZReader(str(path)) as reader:
        for scan in reader:
            if scan.ms_level <= 1:
                yield scan.start_time * 60, scan.mz_array(), scan.intensity_array()


def pyopenms(path):
    from pyopenms import FileHandler, MSExperiment

    run = MSExperiment()
    FileHandler().loadExperiment(str(path), run)
    for scan in run:
        if scan.getMSLevel() == 1:
            yield scan.getRT(), *scan.get_peaks()


def pymzml(path):
    from pymzml.run import Reader

    for scan in Reader(str(path), obo_version="4.1.79"):
        if scan.ms_level == 1:
            yield scan.scan_time[0], scan.mz, scan.i


def pyteomics(path):
    from pyteomics.mzxml import MzXML

    with MzXML(str(path), use_index=False, huge_tree=True) as reader:
        for scan in reader:
            if scan["msLevel"] == 1:
                yield scan["retentionTime"] * 60, scan["m/z array"], scan["intensity array"]


def pyimzml(path):
    from pyimzml.ImzMLParser import ImzMLParser

    with ImzMLParser(str(path)) as image:
        for pixel in range(len(image.coordinates)):
            yield 0, *image.getspectrum(pixel)


def scipy(path):
    from scipy.io import netcdf_file

    with netcdf_file(path, mmap=False) as cdf:
        names = "scan_acquisition_time", "scan_index", "mass_values", "intensity_values"
        times, starts, mz, intensity = (cdf.variables[name].data for name in names)
    yield from zip(times, np.split(mz, starts[1:]), np.split(intensity, starts[1:]), strict=True)


def numpy(path):
    lines = path.with_name("acqus").read_text("latin-1").splitlines()
    fields = dict(line[3:].split("=", 1) for line in lines if line.startswith("##$"))
    delay, dwell, ml1, ml2, ml3 = (float(fields[name]) for name in ("DELAY", "DW", "ML1", "ML2", "ML3"))
    counts = np.fromfile(path, "<i4", int(fields["TD"]))
    slope, flight = np.sqrt(1e12 / ml1), delay - ml2 + dwell * np.arange(len(counts))
    yield 0, ((np.sqrt(slope**2 + 4 * ml3 * flight) - slope) / (2 * ml3)) ** 2, counts


def columns_and_values(mz, intensity):
    inside = (mz >= low) & (mz < high)
    return ((mz - low) / ((high - low) / n_bins)).astype(np.int32).clip(0, n_bins - 1), intensity * inside


def save_run(scans, target):
    from scipy.sparse import csr_array

    times, mz, intensity = zip(*scans, strict=True)
    offsets = np.cumsum([0, *map(len, mz)], dtype=np.int32)
    columns, values = columns_and_values(
        np.concatenate(mz, dtype=float), np.concatenate(intensity, dtype="f4")
    )
    run = csr_array((values, columns, offsets), (len(times), n_bins))
    run.sum_duplicates()
    np.savez(target, times=times, data=run.data, indices=run.indices, indptr=run.indptr)


library, folder, output, mode = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4]
low, high, n_bins = map(int, sys.argv[5:])
files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("acqu"))
read = [globals()[library](path) for path in files if path.suffix != ".ibd"]
output.mkdir()
if mode == "runs":
    for number, scans in enumerate(read):
        save_run(scans, output / str(number))
else:
    points = (columns_and_values(mz, intensity) for scans in read for _, mz, intensity in scans)
    np.save(output / "spectra", [np.bincount(*pair, n_bins).astype("f4") for pair in points])
