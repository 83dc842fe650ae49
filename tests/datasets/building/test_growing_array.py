from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.datasets.building import growing_array


@pytest.fixture(autouse=True)
def slabs_of_four(monkeypatch):
    monkeypatch.setattr(growing_array, "_SLAB_BYTES", 16)
    monkeypatch.setattr(growing_array, "_spare", deque(maxlen=2))


def grown(*parts):
    collected = growing_array.GrowingArray(np.int32)
    for part in parts:
        collected.add(np.array(part, np.int32))
    return collected.take()


@given(st.lists(st.lists(st.integers(0, 99), max_size=12), max_size=5))
def test_values_come_back_in_order_across_slabs(parts):
    assert grown(*parts).tolist() == [value for part in parts for value in part]


def test_a_slab_is_used_again_only_when_no_view_of_it_is_left():
    view = grown([1, 2, 3, 4]).reshape(2, 2)[0]
    address = view.ctypes.data
    other = grown([5, 6, 7, 8])
    assert (view.tolist(), other.tolist()) == ([1, 2], [5, 6, 7, 8])
    del view
    assert grown([9, 9, 9]).ctypes.data == address
