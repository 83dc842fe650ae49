import pytest

from builders.models import run_quietly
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
