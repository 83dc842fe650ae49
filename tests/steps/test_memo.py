import numpy as np

from builders.datasets import spectra_dataset
from msimg_cli.steps import memo


def test_a_full_memo_keeps_what_it_has_and_computes_the_rest_again(monkeypatch, tmp_path):
    monkeypatch.setattr(memo, "MOST_BYTES", 8)
    monkeypatch.setattr(memo, "_of_samples", memo.Memo())
    dataset, computed = spectra_dataset(tmp_path, [[1], [2], [3]], "aab"), []

    def square(sample):
        computed.append(int(sample[0]))
        return sample**2

    for _ in range(2):
        assert np.ravel(list(memo.each_once(dataset, square))).tolist() == [1, 4, 9]
    assert computed == [1, 2, 3, 3]
    doubled = dataset.mapped(lambda block: 2 * block.samples, "doubled")
    assert np.ravel(list(memo.each_once(doubled, square))).tolist() == [4, 16, 36]
