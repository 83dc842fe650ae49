"""Data that is too large to hold gives the results of data that is held, in memory that does not grow."""

import os
import tracemalloc
from dataclasses import replace

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

from builders.datasets import spectra_dataset
from builders.models import rows_in
from builders.mzml import Scan, write_mzml
from builders.tables import write
from msimg_cli import open_dataset
from msimg_cli.datasets.building import bin_scans
from msimg_cli.readers import blocks
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from msimg_cli.system.errors import MsimgError

HEIGHTS = np.random.default_rng(0).integers(1, 999, (90, 40))
LABELS = ["QC" if n % 7 == 3 else "ab"[n % 2] for n in range(90)]
MZ = np.random.default_rng(1).permutation(40) + 100.5


def saved(path, heights=HEIGHTS, in_columns=False):
    rows = [["sample", "label", *MZ], *([f"s{n}", LABELS[n], *row] for n, row in enumerate(heights))]
    lines = zip(*rows, strict=True) if in_columns else rows
    return write(path, "".join(",".join(map(str, line)) + "\n" for line in lines))


@pytest.mark.parametrize("in_columns", [False, True])
def test_a_table_in_pieces_keeps_each_sample_and_feature_in_place(msimg, tmp_path, little_memory, in_columns):
    little_memory()
    heights = HEIGHTS.astype(object)
    heights[50, 7] = "x"
    table = saved(tmp_path / "table.csv", heights, in_columns)
    assert "s50" in msimg("bin", table, "-o", tmp_path / "out", "--exclude", "QC", status=1).err
    dataset, kept = open_dataset(tmp_path / "out"), [n for n in range(90) if n != 50 and LABELS[n] != "QC"]
    assert dataset.ids == [f"s{n}" for n in kept] and len({entry.shard for entry in dataset.entries}) > 5
    assert_array_equal(list(dataset), HEIGHTS[kept][:, np.argsort(MZ)])


def test_a_weak_stretch_is_no_fault_and_a_weak_table_is_one_line(msimg, tmp_path, little_memory):
    little_memory()
    table = saved(tmp_path / "table.csv", np.where(np.arange(90)[:, None] < 30, 1, HEIGHTS))
    outcome = msimg("bin", table, "-o", tmp_path / "out", "--min-tic", 100)
    assert "60 samples" in outcome.out and "left out 30 " in outcome.err
    assert msimg("bin", table, "-o", tmp_path / "none", "--min-tic", 1e9, status=1).err.count("error") == 1


def test_the_scans_of_a_file_are_written_in_parts_that_are_found_again(msimg, tmp_path, monkeypatch):
    monkeypatch.setattr(bin_scans, "_PART_CELLS", 400)
    monkeypatch.setattr(blocks, "BLOCK_SCANS", 4)
    heights = np.where(np.isin(np.arange(90) // 4, [5, 22])[:, None], 0, HEIGHTS)  # two blocks are all empty
    path = write_mzml(tmp_path / "run.mzML", [Scan(MZ, row, n) for n, row in enumerate(heights)])
    command = "bin", path, "-o", tmp_path / "out", "--as=scans", "--mz=100:140", "--bins=40", "--centroid"
    assert "left out 6 scans" in msimg(*command).err
    assert "0 newly binned" in msimg(*command).out
    first, *others = sorted((tmp_path / "out/shards").glob("*n[0-9].*"))
    expected = heights[heights.any(axis=1)][:, np.argsort(MZ)]
    assert_array_equal(load_file(first)["spectra"], expected[:8])
    others[3].unlink()
    msimg(*command)
    assert_array_equal(list(open_dataset(tmp_path / "out")), expected)


def test_a_run_that_outgrows_its_room_loses_no_cell(msimg, tmp_path, monkeypatch):
    monkeypatch.setattr(bin_scans, "_RUN_CELLS", 200)
    monkeypatch.setattr(blocks, "BLOCK_SCANS", 4)
    path = write_mzml(tmp_path / "run.mzML", [Scan(MZ, row, n) for n, row in enumerate(HEIGHTS)])
    msimg("bin", path, "-o", tmp_path / "out", "--as=runs", "--mz=100:140", "--bins=40")
    assert_array_equal(open_dataset(tmp_path / "out")[0].toarray(), HEIGHTS[:, np.argsort(MZ)])


@pytest.mark.parametrize("command", ["train", "transfer --from cumulative --head compact --epochs 2"])
def test_training_and_its_answers_do_not_depend_on_what_is_held(msimg, tmp_path, little_memory, command):
    table = write_spectra_table(tmp_path / "table.csv", SpectraSet(24, 2, 200, fold_change=1.5))

    def answers(name):
        msimg("bin", table, "-o", tmp_path / name)
        msimg(*command.split(), tmp_path / name, "-o", tmp_path / f"{name}-model", "--folds", 2)
        return [
            float(row["p_class-01"])
            for row in rows_in(msimg("predict", tmp_path / f"{name}-model", table).out)
        ]

    held = answers("held")
    little_memory()
    assert_allclose(answers("cached"), held, atol=1e-4)
    assert np.ptp(held) > 1e-3


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_bin_never_holds_a_table(msimg, tmp_path, little_memory):
    little_memory(100_000)
    header, heights = ",".join(str(100 + n / 2) for n in range(4000)), ",".join(["7"] * 3999)

    def peak(count):
        table = write(
            tmp_path / "table.csv",
            f"sample,{header}\n" + "".join(f"s{n},{n},{heights}\n" for n in range(count)),
        )
        return peak_bytes(lambda: msimg("bin", table, "-o", tmp_path / str(count)))

    peak(1)  # imports
    assert peak(900) - peak(300) < 600 * 4000 * 4 / 5


def test_many_parts_of_a_dataset_hold_few_files_open(msimg, tmp_path, little_memory):
    little_memory(160)
    msimg("bin", saved(tmp_path / "table.csv"), "-o", tmp_path / "data")
    before, parts = psutil.Process().num_fds(), open_dataset(tmp_path / "data").in_parts(1)
    assert_array_equal([part[0] for part in parts], HEIGHTS[:, np.argsort(MZ)])
    assert psutil.Process().num_fds() - before < len(parts) / 3


def test_a_row_that_its_shard_lacks_is_damage(tmp_path):
    dataset = spectra_dataset(tmp_path / "data", HEIGHTS, LABELS)
    for row in (-1, 90):
        with pytest.raises(MsimgError, match="damaged"):
            replace(dataset, entries=[replace(dataset.entries[0], row=row)])[0]


def test_a_shard_that_is_cut_short_while_open_is_damage(tmp_path):
    dataset = spectra_dataset(tmp_path / "data", HEIGHTS, LABELS)
    assert_array_equal(dataset[0], HEIGHTS[0])
    (shard,) = (dataset.path / "shards").iterdir()
    os.truncate(shard, shard.stat().st_size // 2)
    with pytest.raises(MsimgError, match="cut short"):
        dataset[89]
