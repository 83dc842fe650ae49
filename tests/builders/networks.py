"""Small simulated cohorts for networks, and a look inside the models trained on them."""

import json

import numpy as np
from safetensors.numpy import load_file

from builders.datasets import runs_dataset, spectra_dataset
from msimg_cli.datasets.stack import Stack
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum


def spectra(folder, numbers=range(24), n_classes=2, n_points=120, seed=0, **columns):
    """Classes that are easy to tell apart. Equal `numbers` and settings give equal spectra."""
    study = SpectraSet(n_classes=n_classes, n_points=n_points, n_peaks=12, fold_change=5, seed=seed)
    labels = [f"kind-{seed}-{number % n_classes}" for number in numbers]
    return spectra_dataset(folder, [simulate_spectrum(study, n) for n in numbers], labels, **columns)


def runs(folder, count=12, n_classes=2, seed=0):
    """Two crowded places, in the first of which each class has a bright line of its own."""
    random, dense_runs = np.random.default_rng(seed), np.zeros((count, 40, 200), np.float32)
    for number, run in enumerate(dense_runs):
        for left in 30, 140:
            run[12:28, left : left + 16] = random.random((16, 16)) * (random.random((16, 16)) < 0.6)
        run[14:26, 34 + 3 * (number % n_classes)] = 5
    return runs_dataset(folder, dense_runs, [f"kind-{number % n_classes}" for number in range(count)])


def random_stack(shape, seed=0, share=0.2):
    random = np.random.default_rng(seed)
    filled = random.random((shape[0] * shape[1], shape[2])) < share
    counts, columns = filled.sum(axis=1).astype(np.uint16), filled.nonzero()[1].astype(np.uint16)
    return Stack(shape, counts, columns, random.random(len(columns)).astype(np.float16))


def stored(model, name):
    return json.loads((model / name).read_text(encoding="utf-8"))


def weights_of(model):
    return load_file(model / stored(model, "config.json")["members"][0]["weights"])


def changed_in_trunk(before, after):
    """The names of the trunk's arrays, batch-norm statistics included, that are not bit for bit the same."""
    one, other = ({k: v for k, v in weights_of(m).items() if k.startswith("trunk.")} for m in (before, after))
    assert one.keys() == other.keys() and any("running_var" in name for name in one)
    return {name for name in one if one[name].tobytes() != other[name].tobytes()}
