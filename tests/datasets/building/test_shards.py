"""Cohorts of many small spectra, which are binned in blocks and share shards."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose

from builders.processes import contents, stopped_at_file
from builders.tables import write
from msimg_cli import open_dataset
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building import shards
from msimg_cli.datasets.building.bin_texts import bin_texts
from msimg_cli.datasets.building.extract import bin_piece
from msimg_cli.datasets.inputs.sources import RawFile
from msimg_cli.datasets.samples import Sample

AXIS = "--mz", "100:200", "--bins", 10


def points(seed):
    random = np.random.default_rng(seed)
    count = 6 + seed % 5
    return np.sort(random.uniform(95, 205, count)).round(4), random.uniform(1, 9000, count).round(1)


def text(seed, line="{0},{1}\n", header="mz,intensity\n"):
    return header + "".join(map(line.format, *points(seed)))


def expected(seed):
    mz, intensity = points(seed)
    return np.histogram(mz, 10, (100, 200), weights=intensity)[0]


def cohort(folder, count):
    return [write(folder / f"raw/s{seed}.csv", text(seed)) for seed in range(count)]


@pytest.mark.parametrize("profile", [False, True])
@pytest.mark.parametrize(
    "saved",
    [
        text,
        lambda seed: text(seed, "{1};{0}\r\n", f"Run {seed}\r\nIntensity;m/z\r\n").replace(".", ","),
        lambda seed: text(seed, " {0:12.4f} {1:9.1f}\n", "").rstrip(),
    ],
)
def test_a_block_equals_its_files_one_by_one(tmp_path, saved, profile):
    files = [RawFile(write(tmp_path / f"{seed}.txt", saved(seed)), Sample("")) for seed in range(5)]
    binning = Binning("spectra", 100, 200, 10, 10, profile, polarity=-1)
    for file, binned in zip(files, bin_texts(files, binning), strict=True):
        (alone,) = bin_piece(file, binning)
        assert binned.facts == alone.facts
        assert_allclose(binned.arrays["spectra"], alone.arrays["spectra"], rtol=1e-6)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (text(3, "{1},{0}\n", "intensity,mz\n"), None),
        (text(3, "{0}\t{1}\n", ""), None),
        ("".join(text(3, header="").splitlines(keepends=True)[::-1]), None),
        (text(3) + "-1,-1\n" + text(4, header=""), "cannot be an m/z"),
        (text(3) + "300,NaN\n", "'NaN' is not a number"),
        (text(3) + "300,1e60\n", None),
        (text(3, "{0},1e60\n"), "not finite"),
        (text(3, "9{0:08.4f},{1}\n"), "outside 100 to 200"),
        ("", "empty"),
    ],
)
def test_an_odd_file_is_read_or_refused_on_its_own(msimg, tmp_path, odd, cause):
    write(cohort(tmp_path, 10)[3], odd)
    outcome = msimg("bin", tmp_path / "raw", "-o", tmp_path / "out", *AXIS, status=int(bool(cause)))
    seeds = [seed for seed in range(10) if seed != 3 or not cause]
    dataset = open_dataset(tmp_path / "out")
    assert dataset.ids == [f"s{seed}" for seed in seeds]
    assert_allclose(list(dataset), list(map(expected, seeds)), rtol=1e-6)
    assert not cause or ("s3.csv: " in outcome.err and cause in outcome.err)


def test_a_rerun_bins_only_the_files_that_are_new_or_changed(msimg, tmp_path):
    files, command = cohort(tmp_path, 12), ("bin", tmp_path / "raw", "-o", tmp_path / "out", *AXIS)
    msimg(*command)
    assert len(contents(tmp_path / "out/shards")) == 1
    write(files[5], text(51))
    write(tmp_path / "raw/s12.csv", text(12))
    assert "13 samples as spectra, 2 newly binned" in msimg(*command).out
    assert ", 0 newly binned" in msimg(*command).out
    seeds = [*range(5), 51, *range(6, 13)]
    assert_allclose(list(open_dataset(tmp_path / "out")), list(map(expected, seeds)), rtol=1e-6)


def test_a_damaged_pack_is_made_again(msimg, tmp_path):
    cohort(tmp_path, 12)
    command = "bin", tmp_path / "raw", "-o", tmp_path / "out", *AXIS
    msimg(*command)
    (pack,) = (tmp_path / "out/shards").iterdir()
    whole = pack.read_bytes()
    pack.write_bytes(whole[:-9])
    msimg(*command)
    assert pack.read_bytes() == whole


def test_a_killed_build_resumes_to_the_same_packs(msimg, tmp_path):
    per_pack = shards._BATCH_BYTES // shards._FILE_OVERHEAD_BYTES
    write(cohort(tmp_path, 2 * per_pack + 10)[3], "")
    command = "bin", tmp_path / "raw", *AXIS, "-o"
    assert stopped_at_file(2, signal.SIGKILL, *command, tmp_path / "out").returncode < 0
    assert f"{per_pack + 10} newly binned" in msimg(*command, tmp_path / "out", "--jobs", 2, status=1).out
    msimg(*command, tmp_path / "undisturbed", status=1)
    assert contents(tmp_path / "out") == contents(tmp_path / "undisturbed")
