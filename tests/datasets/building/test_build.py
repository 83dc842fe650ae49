"""msimg bin: the axes that it chooses, what it stores, and what it refuses."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from builders import dense_msimg
from builders.mzml import write_mzml
from builders.scans import Scan, random_scans
from msimg_cli import open_dataset


@pytest.fixture
def raw(tmp_path):
    """Four runs in two class folders."""
    for seed, name in enumerate(["a/one", "a/two", "b/three", "b/four"]):
        write_mzml(tmp_path / f"raw/{name}.mzML", random_scans(12, seed=seed))
    return tmp_path / "raw"


def binned(msimg, source, *options):
    target = source.with_name("dataset")
    msimg("bin", source, "-o", target, "--force", *options)
    return open_dataset(target)


def dense(scans, low, high, size):
    return dense_msimg.matrix([(scan.mz, scan.intensity) for scan in scans], low, high, size)


@pytest.mark.parametrize("options", [(), ("--rows", "scans"), ("--reader", "pymzml")])
def test_a_run_is_the_dense_matrix(msimg, tmp_path, options):
    scans = random_scans(12, 200)
    path = write_mzml(tmp_path / "run.mzML.gz", scans)
    dataset = binned(msimg, path, "--mz", "200:800", "--bin-size", 0.7, *options)
    assert (dataset.kind, dataset.ids) == ("runs", ["run"])
    assert_allclose(dataset[0].toarray(), dense(scans, 200, 800, 0.7))


def test_the_default_axis_loses_no_point_of_any_file(msimg, raw):
    late = random_scans(12, seed=9)
    late[-1] = Scan([3.5, 2950.25], [11, 13], rt=late[-1].rt)
    write_mzml(raw / "b/wide.mzML", late)
    dataset = binned(msimg, raw)
    assert dataset.binning.bin_size_da == 0.01
    assert dataset[dataset.ids.index("wide")].sum() == sum(np.sum(scan.intensity) for scan in late)
    assert sorted(dataset.labels) == ["a", "a", "b", "b", "b"]


def test_spectra_are_summed_scans_and_scans_are_grouped_by_file(msimg, tmp_path):
    scans, axis = random_scans(12), ("--mz", "100:900", "--bins", 50)
    path, expected = write_mzml(tmp_path / "run.mzML", scans), dense(scans, 100, 900, 16)
    assert_allclose(binned(msimg, path, "--as", "spectra", *axis)[0], expected.sum(axis=0))

    least = np.median(expected.sum(axis=1))
    dataset = binned(msimg, path, "--as", "scans", "--min-tic", least, *axis)
    kept = np.flatnonzero(expected.sum(axis=1) > least)
    assert dataset.ids == [f"run#{index + 1}" for index in kept] and set(dataset.groups) == {0}
    assert_allclose(list(dataset), expected[kept])


def test_runs_of_unequal_scan_rates_share_one_time_grid(msimg, tmp_path):
    for period in (0.5, 1, 2):
        scans = [Scan([200, 300], [5, 9 * (40 <= t < 60)], rt=t) for t in np.arange(0, 100.1, period)]
        write_mzml(tmp_path / f"raw/{period * 10:02.0f}.mzML", scans)
    dataset = binned(msimg, tmp_path / "raw", "--mz", "150:350", "--bins", 2)
    for run in dataset:
        steady, pulse = run.toarray().T
        assert steady.tolist() == [5] * 101
        assert (pulse[41:59] == 9).all() and not pulse[:39].any() and not pulse[61:].any()


def test_polarities_are_never_summed(msimg, tmp_path):
    scans = [Scan([200 + n % 2], [1], rt=n, polarity=1 - 2 * (n % 2)) for n in range(24)]
    path = write_mzml(tmp_path / "both.mzML", scans)
    assert "--polarity" in msimg("bin", path, "-o", tmp_path / "dataset", status=1).err
    options = "--polarity", "negative", "--as", "spectra", "--mz", "200:202", "--bins", 2
    assert binned(msimg, path, *options)[0].tolist() == [0, 12]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--mz", "1000:2000"), "outside 1000 to 2000"),
        (("--rt", "500:600"), "between 500 and 600 s"),
        (("--polarity", "negative"), "no negative scan"),
        (("--min-tic", "1e12"), "total ion count"),
        (("--bin-size", "1e-7"), "the limit is"),
        (("--reader", "nonesuch"), "unknown reader"),
    ],
)
def test_a_run_with_nothing_to_bin_is_refused_and_nothing_is_left(msimg, tmp_path, options, cause):
    path = write_mzml(tmp_path / "run.mzML", random_scans(12))
    refusal = msimg("bin", path, "-o", tmp_path / "dataset", *options, status=1).err
    assert cause in refusal and refusal.count("\n") == 1
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("damage", ["missing", "empty", "cut"])
def test_a_bad_file_gets_one_line_and_leaves_nothing(msimg, tmp_path, damage):
    path = write_mzml(tmp_path / "run.mzML", random_scans(12))
    path.write_bytes(path.read_bytes()[: 6000 * (damage == "cut")])
    if damage == "missing":
        path.unlink()
    refusal = msimg("bin", path, "-o", tmp_path / "dataset", status=1).err
    assert "run.mzML" in refusal and refusal.count("\n") == 1
    assert set(tmp_path.iterdir()) <= {path}


@pytest.mark.parametrize(
    "options", [("--mz", "900:100"), ("--mz", "abc"), ("--bin-size", "0"), ("--bins", "5", "--bin-size", "1")]
)
def test_impossible_options_are_usage_errors(msimg, raw, options):
    assert options[0] in msimg("bin", raw, "-o", raw.with_name("dataset"), *options, status=2).err


def test_a_batch_survives_its_bad_file_and_then_bins_only_that(msimg, raw):
    victim, target = raw / "a/two.mzML", raw.with_name("dataset")
    content = victim.read_bytes()
    victim.write_bytes(content[:-900])
    assert "two.mzML" in msimg("bin", raw, "-o", target, status=1).err
    assert sorted(open_dataset(target).ids) == ["four", "one", "three"]

    victim.write_bytes(content)
    assert "4 samples as runs, 1 newly binned" in msimg("bin", raw, "-o", target).out
    assert "0 newly binned" in msimg("bin", raw, "-o", target).out


def test_a_changed_file_is_binned_again_and_its_old_shard_goes(msimg, raw):
    target, scans = binned(msimg, raw, "--mz", "100:900", "--bins", 80).path, random_scans(12, seed=50)
    write_mzml(raw / "a/one.mzML", scans)
    msimg("bin", raw, "-o", target)
    dataset = open_dataset(target)
    assert_allclose(dataset[dataset.ids.index("one")].toarray(), dense(scans, 100, 900, 10))
    assert len(list((target / "shards").iterdir())) == 4


def test_a_cohort_grows_on_its_frozen_axis(msimg, raw):
    before = binned(msimg, raw)
    frozen, first = (before.path / "dataset.json").read_text(), before[0].toarray()
    write_mzml(raw.with_name("later") / "c/five.mzML", random_scans(12, seed=5))
    assert "another --bin-size" in msimg("bin", raw, "-o", before.path, "--bin-size", 5, status=1).err
    msimg("bin", raw.with_name("later"), "-o", before.path)
    after = open_dataset(before.path)
    assert after.ids == [*before.ids, "five"] and after.labels[-1] == "c"
    assert (after.path / "dataset.json").read_text() == frozen
    assert_array_equal(after[0].toarray(), first)


def test_another_sample_of_the_same_name_replaces_nothing(msimg, raw):
    before = binned(msimg, raw)
    other = write_mzml(raw.with_name("later") / "one.mzML", random_scans(12, seed=5))
    assert "already has" in msimg("bin", other, "-o", before.path, status=1).err
    assert open_dataset(before.path).entries == before.entries


def test_one_sample_under_two_names_is_one_group(msimg, raw):
    write_mzml(raw / "b/copy.mzML.gz", random_scans(12, seed=0), mz=("<f4", "none"))
    assert "identical samples" in msimg("bin", raw, "-o", raw.with_name("dataset")).err
    dataset = open_dataset(raw.with_name("dataset"))
    groups = dict(zip(dataset.ids, dataset.groups, strict=True))
    assert groups["copy"] == groups["one"] and len(set(dataset.groups)) == 4


def test_a_dataset_can_be_binned_again_more_coarsely_and_relabelled(msimg, raw):
    fine = binned(msimg, raw, "--mz", "100:900", "--bin-size", 1)
    msimg(
        "bin", fine.path, "-o", raw.with_name("coarse"), "--bin-size", 4, "--relabel", "a=x", "--exclude", "b"
    )
    coarse = open_dataset(raw.with_name("coarse"))
    assert coarse.labels == ["x", "x"] and coarse.digests.tolist() == fine.digests[:2].tolist()
    assert_allclose(coarse[0].toarray(), fine[0].toarray().reshape(12, -1, 4).sum(axis=2))
    assert "coarser" in msimg("bin", coarse.path, "-o", raw.with_name("finer"), "--bin-size", 1, status=1).err


def test_info_describes_a_dataset(msimg, raw):
    described = json.loads(msimg("info", binned(msimg, raw, "--bins", 7).path, "--json").out)
    assert (described["kind"], described["classes"], described["shape"]) == (
        "runs",
        {"a": 2, "b": 2},
        [12, 7],
    )


def test_a_newer_format_is_refused_with_the_remedy(msimg, raw):
    path = binned(msimg, raw).path / "dataset.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert "upgrade msimg" in msimg("info", path.parent, status=1).err
