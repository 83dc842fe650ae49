import numpy as np
import pytest

from builders.models import feature_table, feature_values, run_quietly, trained
from msimg_cli.simulation.cohort import Cohort, write_cohort


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Simulated runs in `raw`, their dataset `runs`, `tensors` with a test part, and a `model` of those."""
    folder = tmp_path_factory.mktemp("runs")
    sheet = write_cohort(folder / "raw", Cohort(n_runs=20, n_scans=80, mz_max=160, n_compounds=60))
    run_quietly("bin", sheet, "-o", folder / "runs", "--mz", "100:160", "--bin-size", 0.1)
    patches = "--patches", 8, "--patch-size", 32, "--window", 16
    run_quietly("select-patches", folder / "runs", "-o", folder / "patches.json", *patches)
    run_quietly(
        "build-tensors", folder / "runs", "--patches", folder / "patches.json", "-o", folder / "tensors"
    )
    run_quietly("train", folder / "tensors", "-o", folder / "model", "--folds", 3)
    return folder


@pytest.fixture(scope="session")
def table_model(tmp_path_factory):
    """Of one batch of simulated features, with the classes a and b."""
    labels, folder = "ab" * 30, tmp_path_factory.mktemp("features")
    groups = [f"patient-{number}" for number in range(60)]
    return trained(feature_table(folder / "first.csv", feature_values(labels, 0), labels, group=groups))


@pytest.fixture(scope="session")
def centring_model(tmp_path_factory):
    """Of four simulated batches whose effects are larger than the class's."""
    values = np.vstack([feature_values("ab" * 8, seed, 0.6) for seed in range(4)])
    path, batches = tmp_path_factory.mktemp("batches") / "plates.csv", np.repeat([*"pqrs"], 16)
    return trained(feature_table(path, values, "ab" * 32, batch=batches), "--correct", "centre")


@pytest.fixture(scope="session")
def number_model(tmp_path_factory):
    """Of a dose from 0 to 10, with which the first eight features rise."""
    doses = np.random.default_rng(0).uniform(0, 10, 80).round(2)
    values = feature_values("-" * 80, 0) * np.exp(0.1 * np.outer(doses, np.arange(40) < 8))
    path = tmp_path_factory.mktemp("doses") / "doses.csv"
    sheet = path.with_name("sheet.csv")
    sheet.write_text("sample,dose\n" + "".join(f"doses{n}x,{dose}\n" for n, dose in enumerate(doses)))
    run_quietly("bin", feature_table(path, values, [""] * 80), sheet, "-o", path.with_name("dataset"))
    run_quietly(
        "train", path.with_name("dataset"), "-o", path.with_name("model"), "--target", "dose", "--budget", 2
    )
    return path.with_name("model")
