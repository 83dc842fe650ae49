import csv
import io
import subprocess
import sys

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from builders.hub import hub_in_use
from builders.networks import runs, spectra, stored
from msimg_cli.datasets.binning import Binning
from msimg_cli.training.pretrained.memory import Memory
from msimg_cli.training.transfer.trunks import open_trunk

CUMULATIVE = "--from", "cumulative", "--folds", 2


@pytest.mark.parametrize("n_points", [60, 300])
def test_transfer_learns_from_three_samples_a_class(msimg, tmp_path, n_points):
    few, new = (spectra(tmp_path / f"d{n}", range(n, n + 9), 3, n_points) for n in (0, 9))
    msimg("transfer", few.path, *CUMULATIVE, "-o", tmp_path / "m")
    rows = csv.DictReader(io.StringIO(msimg("predict", tmp_path / "m", new.path).out))
    assert [row["label"] for row in rows] == new.labels
    assert stored(tmp_path / "m", "config.json")["learner"] == "few-shot learner from cumulative"


def test_transfer_needs_no_torch(tmp_path):
    code = "import sys; from msimg_cli import cli; sys.exit(cli.run(sys.argv[1:]) or 'torch' in sys.modules)"
    arguments = "transfer", spectra(tmp_path / "d").path, *CUMULATIVE, "-o", tmp_path / "m"
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, capture_output=True)
    assert stored(tmp_path / "m", "metrics.json")["balanced_accuracy"] == 1


def test_it_takes_runs(msimg, tmp_path):
    msimg("transfer", runs(tmp_path / "d").path, *CUMULATIVE, "-o", tmp_path / "m")
    assert stored(tmp_path / "m", "metrics.json")["balanced_accuracy"] == 1


def test_replicates_with_random_labels_score_at_chance(msimg, tmp_path):
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(60), 3)
    matrix = random.gamma(2, 1, (60, 64))[subjects] + 0.1 * random.random((180, 64))
    dataset = spectra_dataset(tmp_path / "d", matrix, subjects % 2, subjects)
    msimg("transfer", dataset.path, *CUMULATIVE, "-o", tmp_path / "m")
    assert 0.3 < stored(tmp_path / "m", "metrics.json")["accuracy"] < 0.7


@pytest.mark.parametrize("command", ["transfer", "cumulate"])
def test_a_threshold_can_be_asked_for(msimg, tmp_path, command):
    threshold = "--positive", "kind-0-1", "--sensitivity", 0.9
    msimg(command, spectra(tmp_path / "d", range(40)).path, *CUMULATIVE, *threshold, "-o", tmp_path / "m")
    assert stored(tmp_path / "m", "config.json")["threshold"]["positive"] == "kind-0-1"


@pytest.mark.parametrize(
    ("options", "learner"),
    [
        ([], "few-shot learner from cumulative"),
        (["--backbone", "lecun"], "lecun from cumulative-lecun (frozen, ridge head)"),
        (["--head", "compact"], "lenet from cumulative-lenet (frozen, compact head)"),
        (["--freeze", "none"], "lenet from cumulative-lenet (fine-tuned, ridge head)"),
    ],
)
def test_options_for_a_network_choose_the_papers_trunks(msimg, tmp_path, options, learner):
    msimg(
        "transfer", spectra(tmp_path / "d").path, *CUMULATIVE, "--epochs", 1, *options, "-o", tmp_path / "m"
    )
    assert stored(tmp_path / "m", "config.json")["learner"] == learner


def hidden_marker(folder, count, seed, **columns):
    """One weak marker among many noisy columns."""
    labels = np.arange(count) % 2
    logs = np.random.default_rng(seed).normal(0, 0.3, (count, 90))
    logs[:, 40] += 0.8 * labels
    return spectra_dataset(folder, np.exp(logs), labels, **columns).path


def test_an_earlier_dataset_shows_where_to_look(msimg, tmp_path):
    earlier = hidden_marker(tmp_path / "earlier", 120, 0)
    target = hidden_marker(tmp_path / "target", 212, 1, split=["train"] * 12 + ["test"] * 200)
    msimg("transfer", target, *CUMULATIVE, "-o", tmp_path / "alone")
    msimg("cumulate", earlier, target, *CUMULATIVE, "-o", tmp_path / "chain")
    alone, chain = (stored(tmp_path / name, "metrics.json") for name in ("alone", "chain"))
    assert chain["accuracy"] > alone["accuracy"] + 0.05
    assert chain["retention"][0]["final"]["accuracy"] > 0.75


def test_a_transferred_model_passes_its_memory_on_through_the_hub(msimg, tmp_path):
    first, second = spectra(tmp_path / "first").path, spectra(tmp_path / "second", range(24, 36)).path
    msimg("transfer", first, *CUMULATIVE, "-o", tmp_path / "a")
    with hub_in_use(tmp_path / "hf"):
        msimg("zoo", "push", tmp_path / "a", "hf://lab/a")
        msimg("transfer", second, "--from", "hf://lab/a", "-o", tmp_path / "b")
        refusal = msimg("transfer", first, "--from", "hf://lab/a", "-o", tmp_path / "c", status=1).err
    assert "has learnt from every sample" in refusal
    assert sum(name.endswith(".places") for name in open_trunk(str(tmp_path / "b")).weights) == 2
    frozen = "--from", tmp_path / "a", "--freeze", "none"
    assert "trains no layer" in msimg("transfer", second, *frozen, "-o", tmp_path / "c", status=2).err


def test_a_table_is_remembered_by_the_names_of_its_features():
    def memory(weights, *names):
        binning = Binning("spectra", 0, len(names), 1, len(names), feature_names=names)
        return Memory.of(weights, "tables", binning, len(names), np.arange(len(names)))

    weights = memory({}, "urea", "lactate").with_dataset(np.array([[3.0], [1.0]]), np.array([[[2.0, -1.0]]]))
    recalled = memory(weights, "lactate", "taurine", "urea").recalled()
    assert recalled.variation.ravel().tolist() == [-1, 0, 2]
    assert np.exp(recalled.relevance.ravel()) == pytest.approx([0.8, 1.2, 1.8], abs=0.01)
    assert memory(weights, "glycine").recalled() is None


@pytest.mark.parametrize("command", ["transfer", "cumulate"])
def test_new_measurements_of_earlier_subjects_are_not_scored(msimg, tmp_path, command):
    first = spectra(tmp_path / "first", groups=[f"patient {n}" for n in range(24)]).path
    second = spectra(tmp_path / "second", range(30, 54), groups=[f"patient {n}" for n in range(18, 42)]).path
    start = [first, second, *CUMULATIVE]
    if command == "transfer":
        msimg("transfer", first, *CUMULATIVE, "-o", tmp_path / "a")
        start = [second, "--from", tmp_path / "a"]
    msimg(command, *start, "-o", tmp_path / "same")
    msimg(command, *start, "--new-subjects", "-o", tmp_path / "others")
    assert stored(tmp_path / "same", "metrics.json")["n_samples"] == 18
    assert stored(tmp_path / "others", "metrics.json")["n_samples"] == 24
