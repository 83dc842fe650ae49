import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from builders.models import run_quietly
from builders.studies import metrics_in, peak_table, rows_of
from msimg_cli.evaluation.comparison import sign_flip_p_value


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    dataset = peak_table(folder / "data", ["a", "b"] * 30, gain=1.6).path
    for name, *options in (("lda", "lda"), ("svm", "svm"), ("reseeded", "lda", "--seed", 1)):
        run_quietly("baseline", dataset, "-o", folder / "models" / name, "--model", *options)
    return folder / "models"


@given(st.integers(0, 40), st.integers(1, 40))
def test_single_samples_give_mcnemars_exact_test(gains, losses):
    differences = np.array([0.01] * gains + [-0.01] * losses + [0] * 9)
    assert sign_flip_p_value(differences) == pytest.approx(binomtest(gains, gains + losses).pvalue, abs=0.012)


def test_groups_flip_whole():
    assert sign_flip_p_value(np.array([0.3, 0.2, -0.1])) == 4 / 8  # of ±0.6, ±0.4, ±0.2 and 0 twice


def test_models_that_share_folds_are_tested_against_the_best(msimg, models):
    best, other = json.loads(msimg("compare", models / "lda", models / "svm", "--json").out)
    lda, svm = (rows_of(models / name / "predictions.csv") for name in ("lda", "svm"))
    right = np.array([[row["label"] == row["truth"] for row in rows] for rows in (lda, svm)])
    apart = right[0] != right[1]
    assert apart.any() and other["against"] == best["model"] and best["p_value"] is None
    assert other["p_value"] == pytest.approx(binomtest(right[0, apart].sum(), apart.sum()).pvalue, abs=0.012)
    assert other["difference"] == pytest.approx(other["balanced_accuracy"] - best["balanced_accuracy"])


def test_other_folds_are_listed_but_not_tested(msimg, models):
    outcome = msimg("compare", models / "*")
    lines = {line.split()[0]: line for line in outcome.out.splitlines()[1:]}
    assert set(lines) == {str(models / name) for name in ("lda", "svm", "reseeded")}
    assert outcome.out.count("p = ") == 1 and "reseeded: not tested" in outcome.err
    assert f"{metrics_in(models / 'reseeded')['balanced_accuracy']:.3f}" in lines[str(models / "reseeded")]


def test_scores_on_a_new_cohort_are_compared_too(msimg, models, tmp_path):
    cohort = peak_table(tmp_path / "new", ["a", "b"] * 15, gain=1.6, seed=5).path
    for name in ("lda", "reseeded"):
        msimg("evaluate", models / name, cohort, "-o", tmp_path / name)
    _, other = json.loads(msimg("compare", tmp_path / "lda", tmp_path / "reseeded", "--json").out)
    assert (other["protocol"], other["difference"], other["p_value"]) == ("external", 0, 1)


def test_a_folder_without_scores_is_refused(msimg, models):
    assert "has no metrics.json" in msimg("compare", models / "lda", models.parent / "data", status=1).err


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-30], lambda content: content.replace(b",a,", b",\xe4,", 1)]
)
def test_damaged_predictions_are_refused(msimg, models, tmp_path, damage):
    path = shutil.copytree(models / "svm", tmp_path / "svm") / "predictions.csv"
    path.write_bytes(damage(path.read_bytes()))
    assert "scores were changed" in msimg("compare", models / "lda", path.parent, status=1).err
