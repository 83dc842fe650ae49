from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from msimg_cli import open_dataset
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.feature_matching import match_features
from msimg_cli.system.csv_files import write_csv


def axis(mz=None, times=(), names=None):
    """Named as XCMS does, by the place in the table."""
    count = len(names or mz)
    own = Binning.of_points(np.arange(1.0, count + 1))
    names = tuple(names or (f"FT{n:04}" for n in range(count)))
    return replace(
        own, feature_names=names, feature_mz=() if mz is None else tuple(mz), feature_rt_s=tuple(times)
    )


def features(rng, count):
    """A fifth are isomers of others."""
    mz = rng.uniform(100, 900, count)
    mz[: count // 5] = mz[-(count // 5) :]
    return np.sort(mz), rng.uniform(30, 900, count)


@given(st.integers(0, 99), st.sampled_from([1, 5, 100]), st.sampled_from([0, 8, -45]))
def test_a_second_run_of_the_feature_finder_is_matched(seed, ppm, shift):
    rng = np.random.default_rng(seed)
    (mz, times), (new_mz, new_times) = features(rng, 400), features(rng, 100)
    kept = np.flatnonzero(rng.random(400) < 0.85)
    moved = mz[kept] * (1 + 1e-6 * rng.normal(2 * ppm, ppm, len(kept)))
    later = times[kept] * 1.01 + shift + rng.normal(0, 1, len(kept))
    order = np.argsort(np.append(moved, new_mz))
    match = match_features(
        axis(np.append(moved, new_mz)[order], np.append(later, new_times)[order]), axis(mz, times)
    )
    truth = np.full(400, -1)
    truth[kept] = np.argsort(order)[: len(kept)]
    assert (match.columns == truth).mean() > 0.975
    assert match.shift_s == pytest.approx(shift + 4.6, abs=1.5)


@pytest.mark.parametrize("timed", [False, True])
def test_unrelated_tables_share_almost_nothing(timed):
    one, other = (features(np.random.default_rng(seed), 500)[: 1 + timed] for seed in (0, 1))
    assert match_features(axis(*one), axis(*other)).found.mean() < 0.03


def test_names_alone_are_matched_in_any_order():
    match = match_features(axis(names=["b", "x", "a"]), axis(names=["a", "b", "c"]))
    assert_array_equal(match.take(np.array([[1.0, 2, 3]])), [[3, 1, np.nan]])
    assert match.summary == "2 of 3 features found"


def test_isomers_are_not_guessed_without_times():
    wanted = axis([100.0512, 100.0512, 250.1177], [60, 300, 400])
    assert match_features(axis([100.0513, 250.1178], names=["p", "q"]), wanted).columns.tolist() == [
        -1,
        -1,
        1,
    ]


def test_a_second_table_joins_a_dataset_with_what_it_lacks_missing(msimg, tmp_path):
    def table(name, columns, shift):
        header = [f"{100 + 37.3 * n + shift * 2e-5:.5f}@{130 + 50 * n + shift:.1f}" for n in columns]
        write_csv(
            tmp_path / name,
            [["sample", *header], [name[0], *(n + 1 for n in columns)], [name[1], *(9 for _ in columns)]],
        )
        return tmp_path / name

    msimg("bin", table("ab.csv", range(10), 0), "-o", tmp_path / "data")
    assert (
        "9 of 10 features found"
        in msimg("bin", table("cd.csv", range(1, 12), 20), "-o", tmp_path / "data").err
    )
    assert_array_equal(open_dataset(tmp_path / "data")[2], [np.nan, *range(2, 11)])
    assert (
        "only 5 of 10"
        in msimg("bin", table("ef.csv", range(5, 12), 0), "-o", tmp_path / "data", status=1).err
    )
