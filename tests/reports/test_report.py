"""report.html, as a browser shows it."""

import base64
import re
import shutil
from html import unescape

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from builders.models import STUDY, new_table, spectra_model
from builders.studies import PATCHES, metrics_in, peak_table, rows_of, runs_study
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.models.model import Model
from msimg_cli.reports import report
from msimg_cli.reports.batch_plots import BatchViews

pytestmark = pytest.mark.report

SECTIONS = [
    *(
        "Scores",
        "Confusion matrix",
        "ROC curves",
        "Precision and recall",
        "Calibration",
        "Per class",
        "Samples most often wrong",
    ),
    *("Map of the samples (t-SNE)", "Top markers", "Methods"),
]
MARKUP = [
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "</td><b>&amp;",
    "$\\frac{$ _\x1b[31m [red]",
    "肝癌 {{ 7 * 7 }}",
]


@pytest.fixture
def shown(browser, tmp_path):
    """Open a model's report, alone in a folder, and see that all of it is there and nothing is fetched."""

    def page_of(model):
        address = shutil.copy(model / "report.html", tmp_path / "sent on.html").as_uri()
        page, complaints, requests = browser.new_page(viewport={"width": 1280, "height": 800}), [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: complaints.append(happening))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert complaints == [] and [url for url in requests if not url.startswith("data:")] == [address]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 200)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        assert set(SECTIONS) <= set(page.locator("h2, h3").all_inner_texts())
        return page

    return page_of


def words_in(model):
    return " ".join(unescape(re.sub("<[^>]*>", " ", (model / "report.html").read_text("utf-8"))).split())


@pytest.mark.parametrize("n_classes", [2, 20])
def test_the_report_shows_the_figures_of_metrics_json(msimg, shown, tmp_path, n_classes):
    labels = [f"Enterococcus strain {number % n_classes:02}" for number in range(120)]
    dataset, model = peak_table(tmp_path / "data", labels, gain=2, batch=np.arange(120) // 40), tmp_path / "m"
    msimg("baseline", dataset.path, "-o", model, "--model", "lda")
    page, metrics = shown(model), metrics_in(model)["batches_left_out"]

    verdict, (low, high) = page.locator(".verdict").inner_text(), metrics["intervals"]["balanced_accuracy"]
    assert f"{metrics['balanced_accuracy']:.3f} (95 % interval {low:.3f} to {high:.3f})" in verdict
    assert f"chance is {1 / n_classes:.3f}" in verdict
    cells = page.locator(".matrix td").all_inner_texts()
    assert list(map(int, cells)) == np.ravel(metrics["confusion_matrix"]).tolist()
    wrong = [row for row in rows_of(model / "predictions.csv") if row["label"] != row["truth"]]
    surest = max(wrong, key=lambda row: float(row["confidence"]))
    assert f"{surest['sample']} {surest['truth']} {surest['label']}" in words_in(model)
    assert page.locator("pre").inner_text() == f"msimg baseline {dataset.path} -o {model} --model lda"
    assert page.get_by_alt_text("By batch").count() == 1


def test_markup_stays_text_everywhere(msimg, shown, tmp_path):
    batches = [f"<script>{number % 5}" for number in range(50)]
    dataset, model = peak_table(tmp_path / "&lt;$x$", MARKUP * 10, batch=batches).path, tmp_path / "m"
    said = msimg("baseline", dataset, "-o", model, "--model", "lda").out
    page, spelt = shown(model), sorted(label.replace("\x1b", "\\x1b") for label in MARKUP)
    assert page.locator(".matrix tr:first-child th").all_inner_texts()[1:] == spelt
    assert page.locator("script, td b, img:not([src^='data:image/svg'])").count() == 0
    assert "&lt;$x$" in page.title() and "<script>" in page.locator(".finding").first.inner_text()
    drawn = base64.b64decode(page.get_by_alt_text("By class").get_attribute("src").split(",")[1]).decode()
    assert ">&lt;/td&gt;&lt;b&gt;&amp;amp;<" in drawn and ">$\\frac{$ _\\x1b[31m [red]<" in drawn

    said += msimg("explain", model, dataset, "-o", tmp_path / "m.csv", "--plot", tmp_path / "m.png").out
    msimg("info", dataset, "--plot", tmp_path / "data.png")
    assert "\x1b" not in said and all(label in said for label in spelt)
    named = {row["higher_in"] for row in rows_of(tmp_path / "m.csv")}
    assert "'=1+1" in named and "=1+1" not in named


@pytest.mark.parametrize(
    ("dataset", "command", "expected"),
    [
        ("runs", ("train", "--budget", 2), ["Models tried", "weighed 2 models"]),
        ("runs", ("baseline", "--model", "svm", "--protocol", "repeated", "--repeats", 2), ["60/20/20"]),
        ("runs", ("train", "--backbone", "patchnet", "--epochs", 2, *PATCHES), ["Learning curves"]),
        (
            "runs",
            ("train", "--representation", "image", "--budget", 1, "--protocol", "holdout"),
            ["set aside"],
        ),
        ("tensors", ("train", "--budget", 1), ["chosen beforehand, without labels"]),
    ],
)
def test_models_of_runs(msimg, tmp_path_factory, tmp_path, dataset, command, expected):
    msimg(*command, runs_study(tmp_path_factory) / dataset, "-o", tmp_path / "m", "--folds", 2)
    words = words_in(tmp_path / "m")
    assert [phrase for phrase in [*SECTIONS, *expected, "20 runs (case: 10"] if phrase not in words] == []


def test_cumulate_transfer_and_evaluate(msimg, tmp_path_factory, tmp_path):
    dataset, quick = spectra_model(tmp_path_factory).with_name("dataset"), ("--epochs", 1, "--folds", 2)
    msimg("bin", new_table(tmp_path / "other.csv", 30, seed=STUDY.seed + 1), "-o", tmp_path / "other")
    said = msimg("cumulate", tmp_path / "other", dataset, "-o", tmp_path / "c", "--compare", *quick).out
    metrics = metrics_in(tmp_path / "c")
    retained = f"other {metrics['retention'][0]['after_stage']['balanced_accuracy']:.3f} ("
    scratch = metrics["comparison"]["scratch"]
    for words in (" ".join(said.split()), words_in(tmp_path / "c")):
        assert retained in words and f"{scratch['learner']} {scratch['balanced_accuracy']:.3f} (" in words

    msimg("bin", new_table(tmp_path / "third.csv", 30, seed=STUDY.seed + 2), "-o", tmp_path / "third")
    msimg("transfer", tmp_path / "third", "--from", tmp_path / "c", "-o", tmp_path / "t", *quick)
    assert "first trained on other, dataset" in words_in(tmp_path / "t")
    msimg("evaluate", tmp_path / "c", new_table(tmp_path / "new.csv", 18), "-o", tmp_path / "e")
    assert "on a new cohort of 18 samples" in words_in(tmp_path / "e")


@pytest.mark.parametrize(("count", "classes"), [(1, 1), (3, 1), (2, 3)])
def test_a_tiny_new_cohort_has_a_report(msimg, tmp_path_factory, tmp_path, count, classes):
    cohort = new_table(tmp_path / "new.csv", count, n_classes=classes)
    msimg("evaluate", spectra_model(tmp_path_factory), cohort, "-o", tmp_path / "e")
    assert "small-class" in words_in(tmp_path / "e")


def test_the_report_reads_a_bounded_number_of_samples(msimg, tmp_path, monkeypatch):
    loaded, load, write = set(), Dataset.load, report.write_report

    def counted(*arguments):
        monkeypatch.setattr(Dataset, "load", lambda self, i: loaded.add(self.ids[i]) or load(self, i))
        write(*arguments)

    monkeypatch.setattr(report, "write_report", counted)
    dataset = peak_table(tmp_path / "data", ["a", "b"] * 1500, gain=1.5).path
    msimg("baseline", dataset, "-o", tmp_path / "m", "--model", "lda", "--folds", 2)
    assert 0 < len(loaded) <= 600 and (tmp_path / "m/report.html").stat().st_size < 500_000


def test_batches_and_qcs_are_shown_before_and_after_correction(msimg, shown, tmp_path):
    order, labels = np.arange(90), ["a", "b", "a", "b", "QC"] * 18
    matrix = np.random.default_rng(0).lognormal(8, 0.1, (90, 30))
    matrix[np.array(labels) == "b", :3] *= 2
    matrix *= np.random.default_rng(1).lognormal(0, 1, (3, 30))[order // 30]
    dataset = spectra_dataset(
        tmp_path / "data",
        matrix,
        labels,
        order // 5 * 5 + np.array([0, 1, 0, 1, 4] * 18),
        batch=order // 30,
        order=order % 30,
    )
    options = "--correct", "qc", "--budget", 1, "--positive", "b", "--sensitivity", 0.9
    msimg("train", dataset.path, "-o", tmp_path / "m", *options)
    titles = set(shown(tmp_path / "m").locator("h3").all_inner_texts())
    assert {
        "Batches before correction",
        "Drift after correction",
        "ROC curves by group",
        "Volcano plot",
    } <= titles

    views = BatchViews.of(settle(dataset, Plan()), Model.open(tmp_path / "m"))
    qcs = views.study.roles == "qc"
    assert views.after[0][qcs].std(axis=0).max() < views.before[0][qcs].std(axis=0).max() / 3
    assert sorted(views.run_order) == order.tolist()


def test_the_report_of_a_number(msimg, tmp_path):
    doses, matrix = np.arange(40) % 9, np.random.default_rng(0).lognormal(8, 0.1, (40, 30))
    matrix[:, 4] *= 1 + doses
    dataset = spectra_dataset(tmp_path / "data", matrix, [""] * 40, dose=doses)
    msimg("train", dataset.path, "-o", tmp_path / "m", "--target", "dose", "--budget", 1, "--folds", 2)
    words = words_in(tmp_path / "m")
    assert "Predicted and true values" in words and "Largest errors" in words and "Per class" not in words
    assert "1 m/z 104.0–105.0 high dose" in words
