from dataclasses import replace

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from msimg_cli import open_dataset
from msimg_cli.evaluation.replicates import find_replicates
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum
from msimg_cli.system.errors import MsimgError


def simulated(folder, **settings):
    study = SpectraSet(n_points=500, **settings)
    numbers = range(study.n_spectra)
    labels = [number // study.replicates % study.n_classes for number in numbers]
    return spectra_dataset(folder, [simulate_spectrum(study, number) for number in numbers], labels)


@pytest.mark.parametrize("replicates", [2, 3, 10])
def test_unnamed_replicates_stop_training_until_the_user_decides(tmp_path, replicates):
    dataset = simulated(tmp_path, replicates=replicates)
    with pytest.raises(MsimgError, match=r"look like replicates.*`group`.*--ignore-groups"):
        settle(dataset, Plan())
    assert len(set(settle(dataset, Plan(ignore_groups=True)).groups)) == 60


def named(folder, pattern, likeness, n_subjects=20, n_replicates=3, batch_effect=0.0):
    """Subjects of random classes, each measured once in each batch."""
    rng = np.random.default_rng(0)
    batch, subject = np.divmod(np.arange(n_subjects * n_replicates), n_subjects)
    logs = likeness * rng.normal(size=(n_subjects, 150))[subject] + 0.2 * rng.normal(size=(len(batch), 150))
    logs += batch_effect * rng.normal(size=(n_replicates, 150))[batch]
    labels = rng.permutation(["case", "control"] * (n_subjects // 2))[subject]
    dataset = spectra_dataset(folder, np.exp(logs), labels)
    names = {
        name: pattern.format(
            s=subject[n], r=batch[n] + 1, letter="abcdefghij"[batch[n]], n=n, label=labels[n]
        )
        for n, name in enumerate(dataset.ids)
    }
    return dataset.with_samples(lambda sample: replace(sample, id=names[sample.id])), subject


@pytest.mark.parametrize(
    "pattern",
    [
        *("batch{r:02}_C{s:02}", "P{s}_rep{r}", "P{s}-{r}", "P{s}{letter}", "P{s}Rep{r}_pos", "P{s} ({r})"),
        *("2024030{r}_P{s}_inj{n}", "{label}_{s}_{r}", "{label}_day{r}_{s}", "{label}/P{s}.{r}"),
    ],
)
@pytest.mark.parametrize("batch_effect", [0, 0.6])
def test_replicates_that_show_in_their_names_are_grouped(tmp_path, capsys, pattern, batch_effect):
    dataset, subjects = named(tmp_path, pattern, 0.15, batch_effect=batch_effect)
    groups = settle(dataset, Plan()).groups
    assert ((groups[:, None] == groups) == (subjects[:, None] == subjects)).all()
    assert "are grouped as replicates" in capsys.readouterr().err


@pytest.mark.parametrize("pattern", ["{label}_{n}", "{label}_rep{n}", "plate{r}_A{s}", "{label}_b{r}_{s}"])
def test_names_that_only_count_samples_make_no_groups(tmp_path, pattern):
    dataset, _ = named(tmp_path, pattern, 0, batch_effect=0.3)
    assert len(set(settle(dataset, Plan()).groups)) == 60


def test_a_few_large_sets_of_namesakes_are_asked_about(tmp_path):
    with pytest.raises(MsimgError, match="look like replicates"):
        settle(named(tmp_path, "P{s}_{r}", 0.1, n_subjects=6, n_replicates=10)[0], Plan())


@pytest.mark.parametrize(
    "settings", [{}, {"n_spectra": 12}, {"n_classes": 20, "n_markers": 20, "fold_change": 30}]
)
def test_independent_samples_and_tight_classes_are_no_replicates(tmp_path, settings):
    assert find_replicates(simulated(tmp_path, **settings)) is None


def test_samples_that_share_a_day_are_no_replicates(tmp_path):
    rng = np.random.default_rng(0)
    days = rng.lognormal(0, 1, (4, 200)).repeat(4, axis=0)
    dataset = spectra_dataset(tmp_path, days * rng.lognormal(0, 0.1, days.shape), list("abab" * 4))
    assert find_replicates(dataset) is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("spectra/prostate-peaks.csv.gz", True),
        ("spectra/bacteria-isolates.csv.gz", True),
        ("spectra/bacteria-species.csv.gz", True),
        ("spectra/ovarian.csv.gz", False),
        ("spectra/plant-pos.csv.gz", False),
        ("runs/faahko/samples.csv", False),
    ],
)
def test_public_data_without_their_groups(msimg, public_data, tmp_path, name, expected):
    msimg("bin", public_data / name, "-o", tmp_path / "data")
    dataset = open_dataset(tmp_path / "data")
    ungrouped = dataset.with_samples(lambda sample: replace(sample, group=""))
    assert bool(find_replicates(ungrouped)) == expected


@pytest.mark.parametrize("n_features", [4, 6, 10])
def test_samples_that_pair_up_by_chance_never_stop_training(tmp_path, n_features):
    """Where few features vary, many samples have one neighbour that is far nearer than the next."""
    rng = np.random.default_rng(0)
    for number, n_samples in enumerate([6, 8, 12, 24, 60] * 4):
        matrix = rng.lognormal(5, 0.2, (n_samples, n_features))
        matrix[1::2, 0] *= 4
        dataset = spectra_dataset(tmp_path / str(number), matrix, ["a", "b"] * (n_samples // 2))
        assert len(set(settle(dataset, Plan()).groups)) == n_samples


def test_a_condition_in_the_names_of_every_class_is_no_subject(tmp_path):
    rng, (genotypes, sexes) = np.random.default_rng(0), np.divmod(np.arange(40) // 10, 2)
    logs = 0.2 * rng.normal(size=(2, 150))[sexes] + rng.normal(0, 0.2, (40, 150))
    names = [f"{('WT', 'KO')[genotypes[n]]}_{('male', 'female')[sexes[n]]}_{n % 10}" for n in range(40)]
    dataset = spectra_dataset(tmp_path, np.exp(logs), genotypes)
    named = dataset.with_samples(lambda sample: replace(sample, id=names[int(sample.id[1:])]))
    assert find_replicates(named) is None
