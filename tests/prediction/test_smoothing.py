import pytest

from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.prediction import Evidence, Prediction, Rules
from msimg_cli.prediction.smoothing import smoothed


def pixel(x, y, share, outlier="", file="one"):
    evidence = Evidence(Rules(["a", "b"]), [share, 1 - share], outlier)
    return Prediction.of(Sample(f"{x}_{y}", file=file), evidence, x=x, y=y)


def test_a_pixel_gets_the_mean_of_its_neighbours_on_the_tissue():
    section = [
        pixel(1, 1, 1),
        pixel(2, 1, 0.4),
        pixel(3, 1, 1),
        pixel(1, 2, 0.7),
        pixel(2, 2, 0, "no signal"),
    ]
    found = list(smoothed([*section, pixel(1, 1, 0, file="two")]))
    assert [one.probabilities["a"] for one in found] == pytest.approx([0.7, 0.775, 0.7, 0.7, 0, 0])
    assert (found[1].label, found[4].status) == ("a", "outlier")
