import numpy as np

from builders.datasets import run_from_dense, runs_dataset
from msimg_cli.steps.alignment import Alignment

ROWS = np.arange(300)
APEXES = np.linspace(30, 270, 40)
COLUMNS = np.random.default_rng(0).permutation(120)[:40]


def drifted(shift, bend, seed):
    rng, dense = np.random.default_rng(seed), np.zeros((len(ROWS), 120))
    apexes = APEXES + shift + bend * np.sin(np.pi * APEXES / len(ROWS))
    dense[:, COLUMNS] = rng.lognormal(8, 0.5, 40) * np.exp(-0.5 * ((ROWS[:, None] - apexes) / 2.5) ** 2)
    return np.where(dense > 10, dense, 0)


def test_a_new_run_is_brought_to_the_timing_of_a_typical_training_run(tmp_path):
    training = [drifted(shift, 0, seed) for seed, shift in enumerate([-9, 0, 0, 0, 12])]
    dataset = runs_dataset(tmp_path / "runs", training, "aaaaa")
    alignment = Alignment.restore(Alignment.fit(dataset).state(), dataset.binning)
    for shift, bend in [(0, 0), (14, 0), (-9, -8), (5, 12)]:
        aligned = alignment.apply(run_from_dense(drifted(shift, bend, 99))).to_scipy().toarray()
        assert np.abs(aligned[:, COLUMNS].argmax(axis=0) - APEXES).max() < 2.5


def test_a_run_with_nothing_to_match_stays_as_it_is(tmp_path):
    alignment = Alignment.fit(runs_dataset(tmp_path / "runs", [drifted(0, 0, 0), drifted(4, 0, 1)], "aa"))
    assert alignment.source_rows(run_from_dense(np.ones((300, 120)))).tolist() == ROWS.tolist()
