from dataclasses import dataclass, replace

import numpy as np
import pytest

from builders.datasets import runs_dataset, spectra_dataset
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import prepare
from msimg_cli.steps.step import AFTER_REPRESENTATION, Step


@dataclass(frozen=True)
class Centring(Step):
    uses_batches = True
    mean: float = 0

    def for_batches(self, blocks):
        assert not any(label for block in blocks() for label in block.study.labels)
        return Centring(np.concatenate([block.samples for block in blocks()]).mean(axis=0))

    def transform(self, block):
        return block.samples - self.mean


@pytest.mark.parametrize(
    ("name", "build", "shape"), [("root", spectra_dataset, (6, 9)), ("cells", runs_dataset, (6, 90, 40))]
)
def test_a_batch_step_sees_the_controls_and_no_label(tmp_path, monkeypatch, name, build, shape):
    monkeypatch.setitem(AFTER_REPRESENTATION, "test", "Centring")
    whole = build(tmp_path, np.random.default_rng(0).uniform(1, 9, shape), "ababab")
    plain = Preparation.fit(name, whole, RepresentationOptions())
    vectors = np.array([plain.transform(whole.load(index)) for index in range(6)])
    dataset = replace(whole, entries=whole.entries[:4], controls=whole.entries[4:])
    centred = list(prepare(plain.with_step("test", Centring()), dataset))
    np.testing.assert_allclose(centred, vectors[:4] - vectors.mean(axis=0), atol=1e-6)


def test_views_of_a_dataset_compose(tmp_path):
    dataset = spectra_dataset(tmp_path, [[1, 2], [3, 4]], "ab")
    view = dataset.mapped(lambda block: block.samples + 1, "a").mapped(lambda block: block.samples * 2, "b")
    assert view.load(1).tolist() == [8, 10]
