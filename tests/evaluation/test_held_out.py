"""Temperatures, thresholds and intervals, with a learner whose true quality is known."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import norm

from builders.datasets import spectra_dataset
from builders.studies import metrics_in, peak_table, rows_of
from msimg_cli.evaluation.learner import Fit
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.metrics import metrics_of
from msimg_cli.evaluation.result import Plan
from msimg_cli.system.errors import UsageError


@dataclass
class Reader:
    """Its own fit: it answers with the first value of a sample, as a number or as exaggerated log-odds."""

    exaggeration: float = 1
    name = "reader"
    members, details = (), {}

    def check(self, dataset):
        pass

    def fold_workers(self, dataset):
        return "none", None

    def fit(self, task) -> Fit:
        return self

    def probabilities(self, dataset, among):
        values = np.concatenate([block.samples[:, :1] for block in dataset.blocks()]).astype(float)
        if dataset.study.has_values:
            return values
        return 1 / (1 + np.exp(self.exaggeration * values * [1, -1]))


def two_classes(folder, n=1000, **columns):
    """The first value is each sample's true log-odds: normal around -2 or 2, with a deviation of 2."""
    targets = np.arange(n) % 2
    log_odds = np.random.default_rng(0).normal(4 * targets - 2, 2)
    return spectra_dataset(
        folder, np.c_[log_odds, np.ones(n)], np.array(["a", "b"])[targets], np.arange(n), **columns
    )


def evaluated(dataset, learner, **plan):
    evaluation = evaluate(
        dataset, learner, Plan(**plan), dataset.path.with_name(str(hash(str([learner, plan]))))
    )
    return evaluation, metrics_of(evaluation, Plan(**plan))


@pytest.mark.parametrize("protocol", ["cv", "holdout", "repeated"])
def test_the_figures_are_those_of_the_calibrated_model(tmp_path, protocol):
    dataset = two_classes(tmp_path / "data")
    (_, fair), (evaluation, loud) = (
        evaluated(dataset, Reader(x), protocol=protocol, repeats=3) for x in (1, 5)
    )
    assert evaluation.calibration.temperature == pytest.approx(5, rel=0.25)
    assert loud["log_loss"] == pytest.approx(fair["log_loss"], abs=0.01) and loud["calibration_error"] < 0.07


def test_under_holdout_each_fold_model_is_calibrated_before_they_are_averaged(tmp_path):
    class Uneven(Reader):
        def fit(self, task):
            return Reader(2 + 6 * (task.seed % 2))

    dataset = two_classes(tmp_path / "data", 400)
    evaluation, _ = evaluated(dataset, Uneven(), protocol="holdout", folds=2)
    log_odds = np.array([dataset[entry.row][0] for entry in evaluation.scored.entries])
    alone = [1 / (1 + np.exp(-x * log_odds / evaluation.calibration.temperature)) for x in (2, 8)]
    assert evaluation.scored.probabilities[:, 1] == pytest.approx(np.mean(alone, axis=0), abs=1e-4)


@pytest.mark.parametrize(("sizes", "most"), [([200, 200], 1), ([195, 195, 10], 1), ([100] * 4, 2)])
def test_a_learner_that_allows_for_new_batches_is_not_softened_twice(tmp_path, sizes, most):
    class Tuned(Reader):
        tunes_confidence = True

    dataset = two_classes(tmp_path / "data", 400, batch=np.arange(len(sizes)).repeat(sizes))
    assert evaluated(dataset, Tuned(5))[0].calibration.temperature == most
    assert evaluated(dataset, Tuned(0.3))[0].calibration.temperature == 1
    assert evaluated(dataset, Reader(5))[0].calibration.temperature > 3


def test_a_folds_own_labels_do_not_calibrate_it(tmp_path):
    """Under holdout, the test part's labels are turned round. Its probabilities must not move."""
    split = np.where(np.arange(200) < 50, "test", "train")
    dataset = two_classes(tmp_path / "one" / "data", 200, split=split)
    matrix = np.stack(list(dataset))
    turned = np.where(split == "test", np.roll(dataset.labels, 1), dataset.labels)
    other = spectra_dataset(tmp_path / "two" / "data", matrix, turned, np.arange(200), split=split)
    first, second = (evaluated(own, Reader(3), positive="b", sensitivity=0.9)[0] for own in (dataset, other))
    assert first.calibration.threshold == second.calibration.threshold
    np.testing.assert_array_equal(first.scored.probabilities, second.scored.probabilities)


@pytest.mark.parametrize(("rate", "mean", "sign"), [("sensitivity", 2, 1), ("specificity", -2, -1)])
def test_a_threshold_gives_the_rate_that_was_asked_for(tmp_path, rate, mean, sign):
    plan = {"positive": "b", rate: 0.9, "prevalence": 0.01}
    evaluation, metrics = evaluated(two_classes(tmp_path / "data"), Reader(3), **plan)
    least, decision = evaluation.calibration.threshold["probability"], metrics["threshold"]
    log_odds = np.log(least / (1 - least)) * evaluation.calibration.temperature / 3
    assert 0.88 < norm.cdf(sign * (mean - log_odds) / 2) < 0.94
    assert decision["intervals"][rate][0] < 0.9 < decision["intervals"][rate][1]
    true_alarms, false_alarms = 0.01 * decision["sensitivity"], 0.99 * (1 - decision["specificity"])
    assert decision["ppv"] == pytest.approx(true_alarms / (true_alarms + false_alarms))


@pytest.mark.parametrize(
    "plan",
    [
        {"sensitivity": 0.9},
        {"positive": "b", "sensitivity": 90},
        {"positive": "b", "sensitivity": 0.9, "specificity": 0.9},
        {"positive": "b", "target": "age"},
    ],
)
def test_options_that_cannot_be_met(plan):
    with pytest.raises(UsageError):
        Plan(**plan)


def test_the_interval_of_a_number_holds_nine_in_ten(tmp_path):
    rng, batches = np.random.default_rng(0), np.arange(600) // 60
    truth = rng.normal(50, 10, 600)
    measured = truth + rng.normal(0, 2, 600)
    dataset = spectra_dataset(tmp_path / "data", np.c_[measured, truth], [""] * 600, age=truth, batch=batches)
    evaluation, metrics = evaluated(dataset, Reader(), target="age")
    scores = metrics["batches_left_out"]
    assert evaluation.calibration.margin == pytest.approx(1.645 * 2, rel=0.08)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((measured - truth) ** 2)), rel=1e-4)
    assert scores["r2"] == pytest.approx(0.96, abs=0.01) and scores["coverage"] == pytest.approx(
        0.9, abs=0.02
    )


def test_a_number_through_the_command(msimg, tmp_path):
    rng = np.random.default_rng(0)
    matrix, dose = rng.lognormal(5, 0.1, (40, 12)), rng.uniform(1, 4, 40)
    matrix[:, 0] *= dose
    dataset = spectra_dataset(tmp_path / "data", matrix, [""] * 40, dose=dose, shuffled=rng.permutation(dose))
    said = msimg("train", dataset.path, "-o", tmp_path / "dose", "--target", "dose", "--folds", 3).out
    assert said.startswith("R² 0.") and metrics_in(tmp_path / "dose")["r2"] > 0.7
    row = rows_of(tmp_path / "dose" / "predictions.csv")[0]
    assert float(row["truth"]) == dose[0] and float(row["lower"]) < float(row["value"]) < float(row["upper"])
    msimg("train", dataset.path, "-o", tmp_path / "noise", "--target", "shuffled", "--folds", 3)
    assert [finding["kind"] for finding in metrics_in(tmp_path / "noise")["findings"]] == ["chance"]
    assert "R²" in msimg("compare", tmp_path / "dose", tmp_path / "noise").out


def test_the_threshold_is_stored_and_the_scores_are_its_own(msimg, tmp_path):
    dataset, model = peak_table(tmp_path / "data", ["a", "b"] * 30, gain=1.3), tmp_path / "model"
    options = "--positive", "b", "--sensitivity", 0.95, "--folds", 2, "--budget", 1
    assert (
        "calls b when its probability is at least" in msimg("train", dataset.path, "-o", model, *options).out
    )
    stored, metrics = json.loads((model / "config.json").read_text())["threshold"], metrics_in(model)
    assert stored == {"positive": "b", "probability": metrics["threshold"]["probability"]}
    calls = [row["label"] for row in rows_of(model / "predictions.csv") if row["truth"] == "b"]
    assert calls.count("b") / 30 == metrics["threshold"]["sensitivity"] > metrics["threshold"]["specificity"]
