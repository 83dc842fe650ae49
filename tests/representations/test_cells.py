import numpy as np

from builders.datasets import run_from_dense, runs_dataset
from msimg_cli.plugins import RepresentationOptions
from msimg_registry.representations import cells
from msimg_registry.representations.cells import Cells

OPTIONS = RepresentationOptions(extra={"cell_seconds": 2, "cell_da": 0.03})


def test_cells_worked_by_hand(tmp_path):
    dense = np.zeros((4, 6))
    dense[0, 0], dense[1, 2], dense[3, 5] = 20, 7, 1
    dataset = runs_dataset(tmp_path, [dense, 2 * dense], "ab")
    restored = Cells.restore(Cells.fit(dataset, OPTIONS).state(), dataset.binning)
    assert restored.kept.tolist() == [0, 3]
    np.testing.assert_allclose(restored.transform(run_from_dense(1000 * dense)), [1.5, 0.5], rtol=1e-6)


def test_a_rare_class_keeps_its_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "MOST_KEPT", 2)
    runs = np.random.default_rng(0).uniform(1, 1.1, (200, 2, 12))
    runs[:, :, 0] += 100
    runs[:, :, 3] += 1
    runs[-6:, :, 9] += 100
    assert Cells.fit(runs_dataset(tmp_path, runs, "a" * 194 + "b" * 6), OPTIONS).kept.tolist() == [0, 3]


def test_cells_grow_on_a_large_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "MOST_POOLED", 100)
    fitted = Cells.fit(runs_dataset(tmp_path, np.ones((2, 40, 60)), "ab"), OPTIONS)
    assert (fitted.row_step, fitted.column_step, len(fitted.kept)) == (4, 6, 100)


def test_every_way_to_a_vector_agrees_on_runs_with_a_noise_floor(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "MOST_KEPT", 200)
    runs = np.random.default_rng(0).lognormal(3, 1, (4, 40, 300)).astype(np.float32)
    dataset = runs_dataset(tmp_path, runs, "abab")
    fitted = Cells.fit(dataset, OPTIONS)
    one_by_one = [fitted.transform(dataset.load(index)) for index in range(4)]
    np.testing.assert_allclose(list(fitted.transform_dataset(dataset)), one_by_one, rtol=1e-6)
    assert (one_by_one[0] == one_by_one[0].min()).sum() > 1  # the floor

    change = np.zeros((40, 300), np.float32)
    row, column = divmod(int(fitted.kept[one_by_one[0].argmax()]), 100)
    change[2 * row, 3 * column] = 500
    changed = fitted.transform_changed(dataset.load(0))(run_from_dense(change))
    np.testing.assert_allclose(changed, fitted.transform(run_from_dense(runs[0] + change)), rtol=1e-5)
