from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.building import pile


@pytest.fixture(autouse=True)
def slabs_of_four(monkeypatch):
    monkeypatch.setattr(pile, "_SLAB_BYTES", 16)
    monkeypatch.setattr(pile, "_spare", deque(maxlen=2))


def piled(*parts):
    collected = pile.Pile(np.int32)
    for part in parts:
        collected.add(np.array(part, np.int32))
    return collected.take()


@given(st.lists(st.lists(st.integers(0, 99), max_size=12), max_size=5))
def test_values_come_back_in_order_across_slabs(parts):
    assert piled(*parts).tolist() == [value for part in parts for value in part]


def test_a_slab_is_used_again_only_when_no_view_of_it_is_left():
    view = piled([1, 2, 3, 4]).reshape(2, 2)[0]
    address = view.ctypes.data
    other = piled([5, 6, 7, 8])
    assert (view.tolist(), other.tolist()) == ([1, 2], [5, 6, 7, 8])
    del view
    assert piled([9, 9, 9]).ctypes.data == address
