import numpy as np
import pytest

from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.prediction import Evidence, Prediction, Rules
from msimg_cli.prediction.voting import mean_answer


def answer(first, outlier=False):
    return Prediction.of(Sample("scan"), Evidence(Rules("ab"), [first, 1 - first], "noise" * outlier))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([answer(0.875), answer(0.75)], ("a", 0.8125, "ok")),
        ([answer(0.875), answer(0.0)], ("b", 0.5625, "uncertain")),
        ([answer(0.875), answer(0.0, outlier=True)], ("a", 0.875, "ok")),
        ([answer(0.875), answer(0.0, outlier=True), answer(0.0, outlier=True)], ("a", 0.875, "outlier")),
        ([answer(0.25, outlier=True)], ("b", 0.75, "outlier")),
        ([answer(1.0), answer(np.nan), answer(1.0)], ("", None, "error")),
    ],
)
def test_several_answers_become_one(parts, expected):
    whole = mean_answer(Sample("file"), parts)
    assert (whole.sample, whole.label, whole.confidence, whole.status) == ("file", *expected)
