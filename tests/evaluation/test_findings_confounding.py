from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from builders.studies import peak_table
from msimg_cli.evaluation import findings_confounding
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle

LABELS = ["case"] * 12 + ["control"] * 12
MIXED = np.random.default_rng(0).permutation(24)


def find_confounders(dataset, **plan):
    return findings_confounding.find_confounders(settle(dataset, Plan("external", **plan)))


def flagged(folder, labels=LABELS, **columns):
    return [finding["column"] for finding in find_confounders(peak_table(folder, labels, **columns))]


@pytest.mark.parametrize(
    "style",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%Y%m%d", "%d/%m/%y 09:30"],
)
def test_dates_as_people_type_them(tmp_path, style):
    """Every sample has a day of its own, so only their order shows that the cases came first."""
    days = np.array([(date(2024, 1, 20) + timedelta(days=4 * n)).strftime(style) for n in range(24)])
    assert flagged(tmp_path / "sorted", **{"Acquisition Date": days}) == ["Acquisition Date"]
    assert flagged(tmp_path / "mixed", **{"Acquisition Date": days[MIXED]}) == []


@pytest.mark.parametrize(("style", "order"), [("%d/%m/%Y", "day/month"), ("%m/%d/%Y", "month/day")])
def test_ambiguous_dates_are_read_both_ways(tmp_path, style, order):
    days = [date(2024, month, day).strftime(style) for month in (3, 4) for day in range(1, 13)]
    (finding,) = find_confounders(peak_table(tmp_path, LABELS, date=days))
    assert f"ambiguous, if they are {order}" in finding["message"]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("batch", ["one"] * 11 + ["two"] * 13),
        ("instrument", ["QE"] * 12 + ["TOF"] * 12),
        ("Site", ["Lille"] * 6 + ["Lyon"] * 6 + ["Metz"] * 12),
        ("run_order", range(24)),
        ("injection", [f"inj_{n:03}" for n in range(24)]),
        ("run order", [*range(6), *range(18, 24), *range(6, 18)]),  # cases, controls, cases: no trend
        ("date", [45322] * 12 + [45350] * 12),
        ("date", ["week one"] * 12 + ["week two"] * 12),
        ("plate", ["1"] * 10 + ["n/a"] * 4 + ["2"] * 10),
        ("Sex", ["F"] * 11 + ["M"] * 13),
        ("age", [f"{40 + n},5" for n in range(24)]),
        ("freezer", ["old"] * 12 + ["new"] * 12),
    ],
)
def test_circumstances_that_give_the_label_away(tmp_path, column, values):
    values = np.array(values)
    assert flagged(tmp_path / "sorted", **{column: values}) == [column]
    assert flagged(tmp_path / "mixed", **{column: values[MIXED]}) == []


def test_the_number_of_scans(tmp_path):
    dataset = peak_table(tmp_path, LABELS)
    entries = [replace(entry, n_scans=900 + 7 * index) for index, entry in enumerate(dataset.entries)]
    (found,) = find_confounders(replace(dataset, entries=entries))
    assert "number of scans: the median is 942 for case and 1026 for control" in found["message"]


def test_columns_that_describe_the_class_or_name_the_sample_are_let_be(tmp_path):
    columns = {
        "Tumour stage": ["II"] * 12 + ["0"] * 12,
        "tube_id": range(24),
        "arm": [f"{x} A" for x in LABELS],
    }
    assert flagged(tmp_path, **columns) == []


@pytest.mark.parametrize("order", [np.arange(96), np.arange(96) % 24], ids=["running", "restarting"])
def test_classes_in_blocks_within_each_batch(tmp_path, order):
    """Cases come first in two batches and last in the others, so the whole sequence has no trend."""
    labels, batches = np.array([*LABELS, *LABELS[::-1]] * 2), np.arange(96) // 24
    assert flagged(tmp_path / "blocks", labels, batch=batches, order=order) == ["order"]
    mixed = np.concatenate([np.random.default_rng(n).permutation(LABELS) for n in range(4)])
    assert flagged(tmp_path / "mixed", mixed, batch=batches, order=order) == []


def test_a_number_that_follows_the_batch(tmp_path):
    dataset = peak_table(tmp_path, [""] * 24, dose=range(24), batch=np.arange(24) // 8, age=MIXED)
    (found,) = find_confounders(dataset, target="dose")
    assert found["message"].startswith("dose can be told from the batch")


@pytest.mark.parametrize(("each", "exact"), [(3, 2 / 20), (4, 2 / 70), (5, 2 / 252)])
def test_a_batch_for_each_class_at_any_size_with_fishers_p(tmp_path, each, exact):
    labels, batches = ["a"] * each + ["b"] * each, [1] * each + [2] * each
    (found,) = find_confounders(peak_table(tmp_path, labels, batch=batches))
    assert found["p_value"] == pytest.approx(exact, rel=0.25)


def test_replicates_are_not_evidence(tmp_path):
    """Eight subjects fall three to one, which chance does often. Their 80 spectra would seem to prove it."""
    labels, batches = np.repeat(list("aaaabbbb"), 10), np.repeat([1, 1, 1, 2, 1, 2, 2, 2], 10)
    assert flagged(tmp_path / "grouped", labels, batch=batches, groups=np.arange(80) // 10) == []
    assert flagged(tmp_path / "independent", labels, batch=batches) == ["batch"]


def test_a_slight_imbalance_in_a_large_cohort_is_let_be(tmp_path):
    batches = [1] * 400 + [2] * 300 + [1] * 300 + [2] * 400
    assert flagged(tmp_path, ["a"] * 700 + ["b"] * 700, batch=batches) == []


def test_randomised_designs_are_seldom_flagged(tmp_path):
    order = np.arange(24)
    days = [f"2024-03-{4 + n // 8:02}T{8 + n % 8:02}:00:00" for n in order]
    dataset = peak_table(tmp_path, LABELS, batch=order // 6, run_order=order, acquired_at=days)
    alarms = 0
    for seed in range(40):
        labels = dict(zip(dataset.ids, np.random.default_rng(seed).permutation(LABELS), strict=True))
        alarms += bool(
            find_confounders(dataset.with_samples(lambda s, of=labels: replace(s, label=of[s.id])))
        )
    assert alarms <= 1
