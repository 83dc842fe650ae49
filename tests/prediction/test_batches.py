"""New batches, and tables whose features are not exactly the model's."""

import numpy as np
from numpy.testing import assert_allclose

from builders.models import (
    FEATURES,
    column,
    feature_table,
    feature_values,
    probabilities_in,
    rows_in,
    trained,
)
from msimg_cli.prediction import reading

LABELS = "ab" * 12


def predicted(msimg, model, path, values, labels=LABELS, **columns):
    return rows_in(msimg("predict", model, feature_table(path, values, labels, **columns)).out)


def right_and_ok(rows, labels=LABELS):
    return sum(
        (row["label"], row["status"]) == (label, "ok") for row, label in zip(rows, labels, strict=True)
    )


def test_a_batch_is_corrected_from_its_own_samples_and_the_row_says_so(
    msimg, centring_model, tmp_path, monkeypatch, little_memory
):
    values, path = feature_values(LABELS, 9, 0.6), tmp_path / "new.csv"
    rows = predicted(msimg, centring_model, path, values, batch=["t"] * 24)
    assert right_and_ok(rows) >= 20 and set(column(rows, "batch_used")) == {"t"}

    # Neither its labels, nor another batch, nor the way in which it is cut into blocks has a say.
    little_memory()
    monkeypatch.setattr(reading, "_BLOCK_SPECTRA", 5)
    both = np.vstack([values, feature_values(LABELS, 10, 0.6)])
    beside = predicted(msimg, centring_model, path, both, "b" * 48, batch=["t"] * 24 + ["u"] * 24)
    assert_allclose(probabilities_in(beside[:24]), probabilities_in(rows), atol=1e-5)


def test_without_a_batch_an_answer_depends_on_no_other_sample_and_is_seldom_ok(
    msimg, centring_model, tmp_path
):
    values = feature_values(LABELS, 9, 0.6)
    rows = predicted(msimg, centring_model, tmp_path / "new.csv", values)
    alone = predicted(msimg, centring_model, tmp_path / "one.csv", values[:1], "a")
    assert_allclose(probabilities_in(alone)[0], probabilities_in(rows)[0], atol=1e-5)
    assert set(column(rows, "batch_used")) == {""} and "ok" not in column(rows, "status")


def test_a_shifted_batch_is_told_to_adapt_and_a_like_one_is_left_alone(msimg, table_model, tmp_path):
    path, batch = tmp_path / "new.csv", ["t"] * 24
    like = predicted(msimg, table_model, path, feature_values(LABELS, 9), batch=batch)
    assert right_and_ok(like) >= 21 and set(column(like, "batch_used")) == {""}
    shifted = predicted(msimg, table_model, path, feature_values(LABELS, 9, 0.6), batch=batch)
    assert all(row["reason"].startswith("batch unlike training: adapt") for row in shifted)
    assert set(column(shifted, "batch_used")) == {"t"}


def test_a_table_is_answered_while_it_has_most_of_the_weight(msimg, table_model, tmp_path):
    values, path = feature_values(LABELS, 9), tmp_path / "new.csv"
    outcome = msimg("predict", table_model, feature_table(path, values[:, :20], LABELS, FEATURES[:20]))
    assert "20 of 40 features found" in outcome.err and right_and_ok(rows_in(outcome.out)) >= 20
    feature_table(path, values[:, 8:], LABELS, FEATURES[8:])
    outcome = msimg("predict", table_model, path, status=1)
    assert column(rows_in(outcome.out), "status") == ["error"] and "60% is needed" in outcome.err
    assert "60% is needed" in msimg("evaluate", table_model, path, "-o", tmp_path / "scores", status=1).err


def test_a_failed_injection_has_no_say_in_the_correction_of_its_batch(msimg, centring_model, tmp_path):
    values, path = feature_values("ab" * 4, 9, 0.6), tmp_path / "new.csv"
    values[7, 10:] /= 1e4
    beside = predicted(msimg, centring_model, path, values, "ab" * 4, batch="t" * 8)
    without = predicted(msimg, centring_model, path, values[:7], "abababa", batch="t" * 7)
    assert beside[7]["status"] == "outlier"
    assert_allclose(probabilities_in(beside[:7]), probabilities_in(without), atol=1e-5)


def test_the_features_of_another_run_of_the_feature_finder_are_matched_by_mz_and_time(msimg, tmp_path):
    mz, seconds = np.random.default_rng(0).uniform(100, 900, (2, 40))

    def table(name, seed, ppm, later_s):
        names = [f"{m * (1 + ppm * 1e-6):.4f}@{t + later_s:.1f}" for m, t in zip(mz, seconds, strict=True)]
        return feature_table(tmp_path / name, feature_values(LABELS, seed)[:, ::-1], LABELS, names[::-1])

    outcome = msimg("predict", trained(table("first.csv", 0, 0, 0)), table("second.csv", 1, 3, 20))
    assert "40 of 40 features found" in outcome.err and "100% of the model's weight" in outcome.err
    assert right_and_ok(rows_in(outcome.out)) >= 20
