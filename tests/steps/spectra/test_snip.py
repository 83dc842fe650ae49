import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.steps.spectra.snip import snip_baseline


def test_by_hand():
    assert snip_baseline(np.array([2.0, 4, 10, 8, 6]), 2).tolist() == [2, 3, 4, 5, 6]


@given(st.lists(st.integers(-50, 1000), min_size=1, max_size=30), st.integers(0, 20))
def test_it_is_the_definition(values, reach):
    expected = values
    for k in range(reach, 0, -1):
        expected = [
            min(value, (expected[i - k] + expected[i + k]) / 2) if k <= i < len(values) - k else value
            for i, value in enumerate(expected)
        ]
    assert snip_baseline(np.array(values, float), reach).tolist() == expected
    assert snip_baseline(np.array([values] * 2, float), reach).tolist() == [expected] * 2
