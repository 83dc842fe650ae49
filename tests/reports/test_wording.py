import pytest

from msimg_cli.reports import wording


@pytest.mark.parametrize(
    ("kinds", "tone", "words"),
    [
        ([], "sound", "gets 99% right"),
        (["small-class"], "doubt", "cautions"),
        (["replicates"], "grave", "inflated"),
        (["small-class", "confounded"], "grave", "learnt something other"),
        (["confounded", "chance"], "grave", "guessing"),
    ],
)
def test_the_gravest_finding_sets_the_verdict(kinds, tone, words):
    metrics = {"balanced_accuracy": 0.996, "protocol": "cv", "findings": [{"kind": kind} for kind in kinds]}
    assert wording.verdict(metrics)[0] == tone and words in wording.verdict(metrics)[1]


def test_a_long_table_of_classes_keeps_the_weakest():
    rates = {"a": 1.0, "b": None, "c": 0.0, "d": 0.5}
    metrics = {"per_class": {name: {"n": 2, "n_groups": 2, "sensitivity": s} for name, s in rates.items()}}
    assert [row[0] for row in wording.class_table(metrics, 2)] == ["weakest 2 of 4 classes", "c", "d"]
