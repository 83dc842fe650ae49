import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study import Study, joined_groups


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=25))
def test_joined_groups_are_the_connected_components_in_order_of_name(rows):
    names, links = np.array(sorted(rows)).T
    expected = connected_components((names[:, None] == names) | (links[:, None] == links))[1]
    assert joined_groups(names[::-1].tolist(), links[::-1].tolist()).tolist() == expected[::-1].tolist()


def test_a_sample_is_not_joined_to_a_group_of_its_own_name():
    samples = [Sample("P1"), Sample("a", group="P1"), Sample("b", group="P1"), Sample("P10")]
    assert Study.of(samples).groups.tolist() == [0, 1, 1, 2]
