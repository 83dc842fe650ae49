"""When an answer is `ok`, and the reason that it gives when it is not."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.models import FEATURES, column, feature_table, feature_values, rows_in, trained
from msimg_cli import load_model
from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.prediction import Evidence, Prediction, Rules
from msimg_cli.simulation.sections import Sections, regions, write_sections
from msimg_cli.system.csv_files import write_csv

LABELS = "ab" * 15


def answer(outputs, rules=None, **evidence):
    return Prediction.of(Sample("s"), Evidence(rules or Rules(["a", "b"]), outputs, **evidence))


def test_remoteness_divides_the_log_odds_by_its_square():
    remote = answer([81 / 82, 1 / 82], remoteness=2**0.5)
    assert (remote.confidence, remote.status) == (pytest.approx(0.9), "ok")
    far = answer([16 / 17, 1 / 17], remoteness=2)
    assert (far.confidence, far.status) == (pytest.approx(2 / 3), "uncertain")
    assert far.reason == "further from the training samples than usual"


def test_a_weak_model_needs_more_confidence():
    one = answer([0.8, 0.2], Rules(["a", "b"], ok_from=0.85))
    assert (one.label, one.status, one.reason) == ("a", "uncertain", "confidence below 0.85")


def test_the_stored_threshold_decides_the_label():
    rules = Rules(["a", "b"], threshold={"positive": "b", "probability": 0.2})
    low, high = answer([0.81, 0.19], rules), answer([0.7, 0.3], rules)
    assert (low.label, low.status, high.label, high.status, high.confidence) == (
        "a",
        "ok",
        "b",
        "uncertain",
        0.3,
    )


def test_an_interval_widens_with_remoteness_and_a_value_far_out_of_range_is_not_ok():
    rules = Rules([], target={"below": 1, "above": 2}, values=[0, 10])
    wide = answer([5], rules, remoteness=2)
    assert (wide.lower, wide.value, wide.upper, wide.status) == (3, 5, 9, "uncertain")
    assert [answer([value], rules).status for value in (-3, 12, 13)] == ["uncertain", "ok", "uncertain"]


@given(st.floats(0, 1), st.floats(0, 10), st.sampled_from(["", "noise"]), st.sampled_from(["", "a QC"]))
def test_only_ok_has_no_reason_and_a_stored_answer_is_the_same(first, remoteness, outlier, doubt):
    one = answer([first, 1 - first], outlier=outlier, doubt=doubt, remoteness=remoteness)
    assert (one.status == "ok") == (one.reason == "") == (one.confidence >= 0.75 and not outlier + doubt)
    assert 0.5 <= one.confidence <= max(first, 1 - first) + 1e-12
    assert Prediction.from_json(json.loads(json.dumps(one.to_json()))) == one


def test_a_model_at_chance_never_says_ok(msimg, tmp_path):
    model = trained(feature_table(tmp_path / "noise.csv", feature_values("-" * 30, 3), LABELS))
    outcome = msimg(
        "predict", model, feature_table(tmp_path / "new.csv", feature_values("-" * 30, 4), LABELS)
    )
    rows = [row for row in rows_in(outcome.out) if row["status"] != "outlier"]
    assert {(row["status"], row["reason"]) for row in rows} == {
        ("uncertain", "the model scored no better than chance")
    }
    assert "no better than chance" in outcome.err


def test_predict_warns_of_a_confounded_training(msimg, tmp_path):
    table = feature_table(tmp_path / "t.csv", feature_values(LABELS, 0), LABELS, batch="pq" * 15)
    assert "confounded" in msimg("predict", trained(table), table).err


@pytest.mark.parametrize("names", [FEATURES, np.arange(100, 140)])
def test_a_table_of_negative_logarithms_is_answered(tmp_path, names):
    def table(name, values):
        return feature_table(tmp_path / name, np.log(values) - 20, LABELS, names)

    model = load_model(trained(table("logs.csv", feature_values(LABELS, 0))))
    answers = model.predict(table("new.csv", feature_values(LABELS, 1)))
    assert (
        sum(one.status == "ok" and one.label == label for one, label in zip(answers, LABELS, strict=True))
        >= 25
    )
    strangers = model.predict(table("other.csv", feature_values(LABELS, 1, 1.5)))
    assert {one.status for one in strangers} == {"outlier"}


@pytest.mark.parametrize("kept", [4, 20, 28])
def test_a_blank_that_shares_the_background_features_is_an_outlier(table_model, tmp_path, kept):
    values = feature_values(LABELS, 1)
    values[:, np.argsort(values.mean(axis=0))[:-kept]] /= 30
    answers = load_model(table_model).predict(feature_table(tmp_path / "blanks.csv", values, LABELS))
    assert {one.status for one in answers} == {"outlier"}


def test_a_diluted_sample_is_ok_and_qcs_and_blanks_are_not(table_model, tmp_path):
    table = feature_table(tmp_path / "new.csv", feature_values("aaa", 1) / 5, ["", "QC", "blank"])
    assert [one.status for one in load_model(table_model).predict(table)] == ["ok", "uncertain", "outlier"]


def test_a_number_comes_with_an_interval_that_holds_nine_in_ten(msimg, number_model, tmp_path):
    doses = np.random.default_rng(1).uniform(0, 10, 300)
    values = feature_values("-" * 300, 1) * np.exp(0.1 * np.outer(doses, np.arange(40) < 8))
    values[0, 20:] /= 100
    table = feature_table(tmp_path / "new.csv", values, [""] * 300)
    rows = rows_in(msimg("predict", number_model, table).out)
    assert list(rows[0])[:7] == ["sample", "file", "value", "lower", "upper", "status", "reason"]
    assert rows[0]["status"] == "outlier" and column(rows, "status").count("ok") > 280
    value, lower, upper = (np.array(column(rows, name), float) for name in ("value", "lower", "upper"))
    assert 0.82 < np.mean((lower <= doses) & (doses <= upper)) < 0.97

    write_csv(
        tmp_path / "sheet.csv",
        [("sample", "dose"), *zip(column(rows, "sample"), doses.tolist(), strict=True)],
    )
    msimg("evaluate", number_model, table, tmp_path / "sheet.csv", "-o", tmp_path / "scores")
    metrics = json.loads((tmp_path / "scores" / "metrics.json").read_text())
    assert metrics["rmse"] == pytest.approx(np.sqrt(np.mean((value - doses) ** 2)), rel=1e-4)
    assert metrics["coverage"] == pytest.approx(np.mean((lower <= doses) & (doses <= upper)))


def test_a_model_of_two_sections_answers_ok_on_the_tissue_only(msimg, tmp_path):
    study = Sections(width=20, height=14, n_ions=60, n_markers=15)
    sheet = write_sections(tmp_path, study)
    sheet.write_text("".join(sheet.read_text().splitlines(keepends=True)[:3]))
    msimg("bin", sheet, "-o", tmp_path / "data", "--bin-size", 1)
    msimg("train", tmp_path / "data", "-o", tmp_path / "model", "--budget", 1)
    truth, called = regions(study, 4), np.zeros((14, 20), int)
    for one in load_model(tmp_path / "model").predict(tmp_path / "section-4.imzML", per_scan=True):
        called[one.y - 1, one.x - 1] = int(one.label) * (one.status == "ok")
    assert not called[truth == 0].any() and (called == truth)[truth > 0].mean() > 0.9


def test_a_cohort_without_the_number_is_refused_by_its_name(msimg, number_model, tmp_path):
    table = feature_table(tmp_path / "new.csv", feature_values("ab", 1), "ab")
    error = msimg("evaluate", number_model, table, "-o", tmp_path / "scores", status=1).err
    assert "error: the model predicts dose: the sheet has no such column" in error
