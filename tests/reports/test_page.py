"""The page of `predict --page`, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

from builders.models import CLASSES, new_spectrum, rows_in, save_spectrum
from msimg_cli import load_model
from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.rows import Rows
from msimg_cli.prediction.watch.watcher import Watcher, WatchSettings
from msimg_cli.reports.page import Page
from msimg_cli.reports.page_plots import plate_of, thumbnail, trend_of

MARKUP = "<img src=x onerror=alert(1)> & \"é'"


@pytest.fixture
def tab(browser):
    """It must run into no error, and fetch nothing but the page."""
    tab, complaints, requests = browser.new_page(), [], set()
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda happening: complaints.append(happening))
    tab.on("request", lambda request: requests.add(request.url))
    yield tab
    assert not complaints and requests == {tab.url}
    tab.close()


def test_it_shows_the_rows_newest_first_and_names_stay_text(msimg, model, tmp_path, tab):
    save_spectrum(tmp_path / "a.mzML", new_spectrum(0))
    (tmp_path / "b.mzML").write_text("<mzML")
    save_spectrum(tmp_path / "c.mzML", np.random.default_rng(0).uniform(size=400))
    save_spectrum(tmp_path / f"{MARKUP}.mzML", new_spectrum(1))
    inputs = [tmp_path / f"{name}.mzML" for name in ("a", "b", "c", MARKUP)]
    rows = rows_in(msimg("predict", model, *inputs, "--page", tmp_path / "page.html", status=1).out)
    tab.goto((tmp_path / "page.html").as_uri())
    assert tab.locator("#newest h1").inner_text() == CLASSES[1]
    assert tab.locator("#newest h2").inner_text() == MARKUP and not tab.locator("img").count()
    shown = [line.split("\t") for line in tab.locator("#answers tr").all_inner_texts()[:0:-1]]
    assert [cells[3].strip() for cells in shown] == ["✓ ok", "✕ error", "! outlier", "✓ ok"]
    assert [(cells[1], cells[4]) for cells in shown] == [(row["sample"], row["reason"]) for row in rows]
    assert tab.locator("#answers svg use").count() == tab.locator("#trend .point").count() - 4 == 3
    assert "--force" in msimg("predict", model, inputs[0], "--page", tmp_path / "page.html", status=1).err
    (tmp_path / "own.html").write_text("<!doctype html>")
    assert (
        "not such"
        in msimg("predict", model, "--watch", tmp_path, "--page", tmp_path / "own.html", status=1).err
    )


def test_it_follows_a_watcher_across_a_restart_and_says_when_that_has_stopped(model, tmp_path, tab):
    answerer, path = Answerer(load_model(model).model, keep_summaries=True), tmp_path / "page.html"
    settings = WatchSettings(tmp_path, 0, output=tmp_path / "rows.csv", page=path)
    save_spectrum(tmp_path / "a.mzML", new_spectrum(0))
    Watcher(answerer, Rows(CLASSES), settings).look()
    (tmp_path / "a.mzML").unlink()
    page = Page(path, answerer.model, tmp_path)
    watcher = Watcher(answerer, Rows(CLASSES), settings, page)
    with page:
        tab.goto(path.as_uri())
        assert tab.locator("#newest h1").inner_text() == CLASSES[0] and tab.locator("#newest svg").count()
        save_spectrum(tmp_path / "b.mzML", new_spectrum(2))
        watcher.look()
        expect(tab.locator("#newest h1")).to_have_text(CLASSES[2], timeout=60_000)
        assert not tab.locator(".alarm").is_visible()
        tab.clock.set_fixed_time("2100-01-01")  # as if the watcher had been killed
        tab.reload()
        assert "out of date" in tab.locator(".alarm:visible").inner_text()
    tab.reload()
    assert "stopped" in tab.locator(".alarm:visible").inner_text()


def answer(name, **facts):
    return Prediction(name, "", CLASSES[1], 0.9, facts.pop("status", "ok"), source=Sample(name), **facts)


def test_the_plate_has_a_sign_for_each_spot(model, tmp_path, tab):
    with Page(tmp_path / "page.html", load_model(model).model) as page:
        page.add(answer(MARKUP, spot="B03"))
        page.add(answer("b/0_H12/1/1SLin/fid", status="outlier"))
    tab.goto((tmp_path / "page.html").as_uri())
    cells = np.reshape(tab.locator("#plate td").all_inner_texts(), (8, 12))
    assert {tuple(at): cells[tuple(at)] for at in np.argwhere(cells != "")} == {(1, 2): "2", (7, 11): "!"}
    assert f"2 {CLASSES[1]}" in tab.locator("#plate p").inner_text()


def test_a_new_plate_does_not_show_the_spots_of_the_last():
    spots = ["A1", "A2", "P24", "A2", "A1", "A2", "A2", "no spot"]
    plate = plate_of([answer(str(number), spot=spot) for number, spot in enumerate(spots)])
    assert {spot: one.sample for spot, one in plate.spots.items()} == {("A", 2): "6", ("A", 1): "4"}


def test_the_trend_is_relative_to_the_median_and_knows_controls_by_name():
    signals = {"QC_01": 40, "aqcb": 10, "day/blank2": 2.5, "b": 10, "qc2": 20}
    trend = trend_of([answer(name, signal=signal) for name, signal in signals.items()])
    assert [point[1:3] for point in trend.points] == [
        *((1, "qc"), (0.5, "sample"), (0, "blank"), (0.5, "sample"), (0.75, "qc"))
    ]
    assert trend.qc_signals == [40, 20] and trend.ticks[0] == (0, "1/4")


def test_a_thumbnail_keeps_a_narrow_peak_and_survives_missing_values():
    summary = np.zeros(2000, np.float32)
    summary[[7, 1003, 1500]] = np.nan, 16, 4
    assert {at: height for at, height in enumerate(thumbnail(summary)) if height} == {200: 100, 300: 50}
