import numpy as np

from msimg_registry.representations import memo


def test_a_full_memo_keeps_what_it_has_and_computes_the_rest_again(monkeypatch):
    monkeypatch.setattr(memo, "MOST_BYTES", 16)
    kept, computed = memo.Memo(), []

    def square(number):
        return kept.get(number, lambda: computed.append(number) or np.array([number**2.0]))[0]

    assert [square(number) for number in (1, 2, 3, 1, 2, 3)] == [1, 4, 9] * 2
    assert computed == [1, 2, 3, 3]
