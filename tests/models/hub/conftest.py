import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from builders.hub import hub_in_use
from msimg_cli import cli
from msimg_cli.models.model import Model
from msimg_cli.system.csv_files import write_csv


@dataclass
class Study:
    """Every name that must stay in the lab has "secret" in it."""

    folder: Path
    spectra: np.ndarray

    @property
    def table(self):
        return self.folder / "secret-table.csv"

    def model(self, kind="lda"):
        target = self.folder / kind
        if not target.exists():
            command = [
                "baseline",
                self.folder / "secret-dataset",
                "-o",
                target,
                "--model",
                kind,
                "--folds",
                2,
            ]
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("MSIMG_NO_REPORT", "1")
                assert cli.run([*map(str, command), "--jobs", "1"]) == 0
        return target


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    spectra = np.random.default_rng(0).uniform(1, 2, (24, 40)).astype(np.float32)
    spectra[0::2, 10:14] += 6
    spectra[1::2, 30:34] += 6
    study = Study(tmp_path_factory.mktemp("secret-folder"), spectra)
    rows = [
        [
            f"secret-sample-{n}",
            ("ill", "well")[n % 2],
            f"secret-patient-{n % 12}",
            f"secret-day-{n % 2}",
            *row,
        ]
        for n, row in enumerate(spectra.tolist())
    ]
    write_csv(study.table, [["sample", "label", "group", "batch", *range(100, 140)], *rows])
    assert cli.run(["bin", str(study.table), "-o", str(study.folder / "secret-dataset"), "--jobs", "1"]) == 0
    return study


@pytest.fixture(autouse=True)
def nameless(monkeypatch):
    """Rows of a model and of its copy then differ only if the models do."""
    identity = Model.identity.func
    monkeypatch.setattr(Model, "identity", property(lambda self: identity(self).rpartition("@")[2]))


@pytest.fixture
def model(study, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(study.model(), tmp_path / "model")


@pytest.fixture
def hub(tmp_path):
    with hub_in_use(tmp_path / "hf") as hub:
        yield hub


@pytest.fixture
def pushed(hub, model, msimg):
    """The private repository lab/tissue, of which this machine's cache holds nothing."""
    msimg("zoo", "push", model, "hf://lab/tissue")
    return hub.repos["lab/tissue"]
