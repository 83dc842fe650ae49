import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file

from msimg_cli import MsimgError, open_dataset
from msimg_cli.datasets import dataset as datasets
from msimg_cli.datasets.api import bin_files
from msimg_cli.system.csv_files import write_csv

MATRIX = np.arange(1, 361, dtype=np.float32).reshape(60, 6)


@pytest.fixture(scope="module")
def three_shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for part in range(3):
        rows = ([f"s{n}", *MATRIX[n]] for n in range(20 * part, 20 * part + 20))
        write_csv(folder / f"{part}.csv", [["sample", *np.arange(100.5, 106)], *rows])
    return bin_files(sorted(folder.glob("*.csv")), folder / "data")


@given(st.lists(st.integers(0, 59), min_size=1, max_size=40), st.sampled_from([0, 12, 1000]))
def test_a_block_holds_its_rows_in_any_order(three_shards, rows, skipped):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets, "_SKIPPED_CELLS", skipped)
        assert_array_equal(three_shards.subset(rows).block(slice(None)).samples, MATRIX[rows])


@pytest.mark.parametrize(("array", "value"), [("columns", 2**30), ("columns", -5), ("offsets", 10**9)])
def test_a_damaged_run_of_format_1_is_refused_though_it_has_no_checksum(tmp_path, array, value):
    dataset = open_dataset(
        shutil.copytree(Path(__file__).parents[1] / "stored/version-1/runs", tmp_path / "data")
    )
    path = dataset.path / f"shards/{dataset.entries[0].shard}.safetensors"
    arrays = load_file(path)
    arrays[array][3] = value
    save_file(arrays, path)
    with pytest.raises(MsimgError, match="damaged"):
        dataset.load(0)


def test_bin_files_stores_the_good_inputs_and_then_raises(tmp_path):
    (tmp_path / "good.txt").write_text("100.2 5\n102.7 1\n")
    with pytest.raises(MsimgError, match=r"gone\.txt: no such file"):
        bin_files([tmp_path / "good.txt", tmp_path / "gone.txt"], tmp_path / "data")
    assert open_dataset(tmp_path / "data").ids == ["good"]
