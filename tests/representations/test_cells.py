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
