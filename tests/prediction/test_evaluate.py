import json

import pytest
from numpy.testing import assert_allclose

from builders.models import (
    CLASSES,
    STUDY,
    column,
    new_spectrum,
    new_table,
    probabilities_in,
    rows_in,
    run_quietly,
    save_spectrum,
)
from msimg_cli.simulation.spectra import simulate_spectrum


@pytest.fixture
def evaluate(msimg, model, tmp_path):
    def run(*inputs, status=0, model=model):
        msimg("evaluate", model, *inputs, "-o", tmp_path / "scores", "--force", status=status)
        return json.loads((tmp_path / "scores" / "metrics.json").read_text())

    return run


def cohort(folder, rows):
    """Each row is a spectrum, or None for a missing file, its label and its group."""
    lines = ["file,label,group"]
    for number, (spectrum, label, group) in enumerate(rows):
        if spectrum is not None:
            save_spectrum(folder / f"f{number}.mzML", spectrum)
        lines.append(f"f{number}.mzML,{label},{group}")
    (folder / "sheet.csv").write_text("\n".join(lines))
    return folder / "sheet.csv"


def new_rows(count):
    return [(new_spectrum(n), CLASSES[n % 3], f"new{n}") for n in range(count)]


def test_the_metrics_are_those_of_training(evaluate, msimg, model, tmp_path):
    sheet = cohort(tmp_path, [*new_rows(6), (new_spectrum(7), "class-01", "mislabelled")])
    metrics, trained = evaluate(sheet), json.loads((model / "metrics.json").read_text())
    assert set(trained) - set(metrics) == {"plan"} and metrics["protocol"] == "external"
    assert metrics["confusion_matrix"] == [[2, 1, 0], [0, 2, 0], [0, 0, 2]]
    assert_allclose([metrics["accuracy"], metrics["balanced_accuracy"]], [6 / 7, 8 / 9])
    assert sorted(path.name for path in (tmp_path / "scores").iterdir()) == [
        "metrics.json",
        "predictions.csv",
    ]
    scored, predicted = (
        (tmp_path / "scores" / "predictions.csv").read_text(),
        msimg("predict", model, sheet).out,
    )
    assert_allclose(probabilities_in(rows_in(scored)), probabilities_in(rows_in(predicted)), atol=1e-5)


def test_a_training_sample_is_caught_in_another_format_and_takes_its_group_with_it(evaluate, tmp_path):
    seen = [(simulate_spectrum(STUDY, 4), "class-02", "again"), (new_spectrum(10), "class-02", "again")]
    metrics = evaluate(cohort(tmp_path, [*seen, *new_rows(3)]))
    assert metrics["not_scored"]["trained_on"] == ["f0", "f1"] and metrics["n_samples"] == 3
    assert "trained on them" in metrics["findings"][0]["message"]


@pytest.mark.parametrize("name", ["training.csv", "dataset"])
def test_the_training_set_gets_no_score(msimg, model, tmp_path, name):
    outcome = msimg("evaluate", model, model.with_name(name), "-o", tmp_path / "scores", status=1)
    assert "the model was trained on" in outcome.err and not any(tmp_path.iterdir())


def test_of_a_holdout_dataset_only_the_test_part_is_scored(evaluate, study):
    trained = json.loads((study / "model" / "metrics.json").read_text())
    for name in "tensors", "runs", "raw/samples.csv":
        metrics = evaluate(study / name, model=study / "model")
        assert metrics["confusion_matrix"] == trained["confusion_matrix"]
        assert metrics["log_loss"] == pytest.approx(trained["log_loss"], abs=1e-4)


def test_what_cannot_be_scored_is_listed_and_the_rest_is_scored(evaluate, tmp_path):
    others = [(None, "class-01", "x"), (new_spectrum(5), "other", "y"), (new_spectrum(6), "", "z")]
    others += [(new_spectrum(7), "QC", ""), (new_spectrum(8) / 99, "blank", "")]
    sheet = cohort(tmp_path, [*new_rows(3), *others])
    metrics = evaluate(sheet, status=1)
    reasons = {reason: list(ids) for reason, ids in metrics["not_scored"].items() if ids}
    assert reasons == {"failed": ["f3"], "unknown_label": ["f4"], "unlabelled": ["f5"]}
    assert column(rows_in((tmp_path / "scores" / "predictions.csv").read_text()), "label") == CLASSES
    assert evaluate(sheet, "--relabel", "other=class-03", status=1)["n_samples"] == 4


@pytest.mark.parametrize(("label", "cause"), [("", "no sample has a label"), ("sick", "--relabel")])
def test_a_cohort_with_none_of_the_classes_is_refused(msimg, model, tmp_path, label, cause):
    sheet = cohort(tmp_path, [(new_spectrum(0), label, "")])
    assert cause in msimg("evaluate", model, sheet, "-o", tmp_path / "scores", status=1).err
    assert not (tmp_path / "scores").exists()


def test_new_measurements_of_training_subjects_are_left_out_unless_they_are_other_people(evaluate, tmp_path):
    sheet = cohort(tmp_path, [(new_spectrum(6), "class-01", "subject-00001"), *new_rows(3)])
    metrics = evaluate(sheet)
    assert metrics["not_scored"]["training_subjects"] == ["f0"] and metrics["n_samples"] == 3
    assert "--new-subjects" in metrics["findings"][0]["message"]
    assert evaluate(sheet, "--new-subjects")["n_samples"] == 4


def test_one_class_gets_its_sensitivity_and_the_reason_why_the_rest_is_undefined(evaluate, tmp_path):
    weak = [(new_spectrum(n) / 100, "class-01", "") for n in (3, 6)]
    metrics = evaluate(cohort(tmp_path, [(new_spectrum(0), "class-01", ""), *weak]))
    findings = {finding["kind"]: finding for finding in reversed(metrics["findings"])}
    assert findings["outliers"]["message"].startswith("2 of the 3")
    assert "needs samples of another class" in findings["small-class"]["message"]
    own = metrics["per_class"]["class-01"]
    assert own["sensitivity"] == metrics["confusion_matrix"][0][0] / 3 and "sensitivity" in own["intervals"]
    assert (metrics["roc_auc"], metrics["balanced_accuracy"], own["specificity"]) == (None, None, None)


def test_a_model_is_never_replaced_by_scores(msimg, own_model, tmp_path):
    table = new_table(tmp_path / "table.csv")
    assert (
        "not a folder of scores"
        in msimg("evaluate", own_model, table, "-o", own_model, "--force", status=1).err
    )


@pytest.mark.report
def test_the_report_is_written(msimg, model, tmp_path):
    run_quietly("bin", new_table(tmp_path / "table.csv", 12), "-o", tmp_path / "dataset")
    assert "new cohort of 12" in msimg("evaluate", model, tmp_path / "dataset", "-o", tmp_path / "scores").out
    assert "new cohort" in (tmp_path / "scores" / "report.html").read_text(encoding="utf-8")
