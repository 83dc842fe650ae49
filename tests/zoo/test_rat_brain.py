"""The recipe, on a simulated download: the paper's sets, classes, file kinds and m/z ranges, but small."""

import json

import numpy as np
import pytest

from builders.hub import hub_in_use
from builders.mzxml import write_mzxml
from builders.scans import Scan
from msimg_cli.system.arrays import read_arrays
from msimg_cli.system.csv_files import write_csv
from msimg_cli.system.errors import MsimgError, WorkStoppedError
from msimg_recipes import rat_brain
from msimg_recipes.mendeley import BEEF_LIVER, MICROORGANISMS, RAT_BRAIN, bin_set, find_files

MICROBES = "S_aureus", "E_coli_D31", "P_aeruginosa", "E_faecalis", "C_albicans"


def simulated(rng, kind, count):
    spectra = rng.uniform(500, 1000, (count, 100)).round()
    spectra[:, 10 * kind + 5 : 10 * kind + 9] *= 20
    return spectra


def write_shots(path, spectra, polarity):
    """Every other scan lies between two laser shots."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scans = [scale * spectrum for spectrum in spectra for scale in (1, 0.01)]
    mz = np.linspace(101, 1999, 100)
    write_mzxml(path, [Scan(mz, scan, float(n), polarity) for n, scan in enumerate(scans)])


@pytest.fixture
def download(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "download"
    (folder / "Rat brain gray and white").mkdir(parents=True)
    for kind, name in enumerate(["Gray_matter", "White_matter"]):
        rows = [[f"Spot {n}", *row] for n, row in enumerate(simulated(rng, kind, 15).tolist())]
        header = ["sample", *np.linspace(300.5, 1299.5, 100).round(3).tolist()]
        write_csv(folder / "Rat brain gray and white" / f"{name}.csv", [header, *rows])
    for kind, (name, polarity) in enumerate([("Pos", 1), ("Neg", -1)]):
        for piece in 1, 2:
            path = folder / "Beef-liver" / "mzXML" / f"20170228_Bl_{name}_{piece}.mzXML"
            write_shots(path, simulated(rng, kind, 4), polarity)
    for kind, name in enumerate(MICROBES):
        write_shots(folder / "Microorganisms" / f"{name}_neg.mzXML", simulated(rng, kind, 3), -1)
    return folder


def test_one_command_builds_the_models_and_another_publishes_them(download, tmp_path, msimg, monkeypatch):
    output, grey = tmp_path / "seddiki", next(download.rglob("Gray_matter.csv"))
    size = "--backbone", "lecun", "--bins", 100, "--epochs", 12
    built = msimg("zoo", "build", "rat-brain", download, "-o", output, *size)
    assert "grey matter: 15 spectra, where the paper has 4,635" in built.err
    names = "rat-brain", "scenario-a", "scenario-b"
    assert {path.name for path in output.iterdir()} == {"catalogue.toml", *names}
    lineage = json.loads((output / "scenario-b" / "config.json").read_text())["lineage"]
    assert [(stage["dataset"], stage["n_samples"], len(stage["classes"])) for stage in lineage] == [
        *(("rat-brain", 30, 2), ("beef-liver", 16, 2), ("microorganisms", 15, 5))
    ]
    a, b = (read_arrays(output / name / "members" / "trunk.safetensors")[0] for name in names[1:])
    assert not np.array_equal(a["trunk.0.weight"], b["trunk.0.weight"])

    with hub_in_use(tmp_path / "hf") as hub:
        (tmp_path / "lab.toml").write_text(msimg("zoo", "push", output / "catalogue.toml", "hf://lab").out)
        assert set(hub.repos) == {f"lab/{name}" for name in names}
        card = hub.repos["lab/rat-brain"].files["README.md"].decode()
        assert "Seddiki" in card
        assert "inflates the scores" in card
        monkeypatch.setenv("MSIMG_CATALOGUE", str(tmp_path / "lab.toml"))
        assert msimg("predict", "rat-brain", grey).out.count(",grey matter,") == 15
        msimg("zoo", "pull", "scenario-b", "-o", tmp_path / "pulled")
        assert "--freeze all-but-last" in (tmp_path / "pulled" / "README.md").read_text()


def test_scans_between_shots_are_left_out(download, tmp_path):
    dataset = bin_set(download, BEEF_LIVER, 150, tmp_path / "liver")
    assert sorted(dataset.labels) == ["negative"] * 8 + ["positive"] * 8
    assert (dataset.binning.mz_min, dataset.binning.mz_max, dataset.binning.n_bins) == (100, 1600, 150)


def test_files_are_labelled_by_the_nearest_name(download):
    assert list(find_files(download, RAT_BRAIN).values()) == ["grey matter", "white matter"]
    assert len(find_files(download, BEEF_LIVER)) == 4
    assert len(set(find_files(download, MICROORGANISMS).values())) == 5


def test_beef_liver_is_labelled_by_its_polarity_where_no_name_says(download):
    for path in download.rglob("*_Neg_*"):
        path.rename(path.with_name(path.name.replace("Neg", "day")))
    assert list(find_files(download, BEEF_LIVER).values()) == ["positive"] * 2 + ["negative"] * 2


def test_brain_spectra_may_be_the_columns_of_an_imaging_export(download, tmp_path):
    path = next(download.rglob("White_matter.csv"))
    rows = [line.split(",") for line in path.read_text().replace("sample", "m/z").splitlines()]
    path.write_text("# Exported region\n" + "\n".join(map(";".join, zip(*rows, strict=True))))
    dataset = bin_set(download, RAT_BRAIN, 100, tmp_path / "brain")
    assert dataset.labels == ["grey matter"] * 15 + ["white matter"] * 15
    assert dataset[0].argmax() in range(5, 9) and dataset[29].argmax() in range(15, 19)


def test_a_stopped_build_goes_on(download, tmp_path, msimg, monkeypatch):
    def stop(*_):
        raise WorkStoppedError("stopped")

    command = "zoo", "build", "rat-brain", download, "-o", tmp_path / "out", "--bins", 32, "--epochs", 1
    with monkeypatch.context() as patch:
        patch.setattr(rat_brain, "train_chain", stop)
        assert "final model" in msimg(*command, status=1).err
    assert not (tmp_path / "out").exists()
    assert "final model" not in msimg(*command).err
    lineage = json.loads((tmp_path / "out" / "scenario-a" / "config.json").read_text())["lineage"]
    assert [stage["n_samples"] for stage in lineage] == [30, 16]


def test_a_missing_class_is_named_before_any_work(download):
    next(download.rglob("C_albicans*")).unlink()
    with pytest.raises(MsimgError, match="Candida albicans, whose path must match albicans"):
        find_files(download, MICROORGANISMS)
