from dataclasses import replace

import numpy as np

from builders.datasets import spectra_dataset
from msimg_cli.datasets.study import Block
from msimg_cli.steps.feature_filter import FeatureFilter
from msimg_cli.steps.imputation import Imputation


def test_what_was_not_detected_is_low_and_what_was_not_looked_for_is_typical(tmp_path):
    dataset = spectra_dataset(tmp_path, [[4, 1, np.nan], [np.nan, 49, np.nan], [64, 16, np.nan]], "aba")
    step = Imputation.restore(Imputation.fit(dataset).state(), dataset.binning)
    new = Block.of(np.array([[np.nan, 64, np.nan]], np.float32))
    np.testing.assert_allclose(step.transform(new), [[4, 64, 0]])
    # The mean roots are 4 and 4, and this sample is four times as strong as the typical one.
    np.testing.assert_allclose(step.lacking(np.array([True, False, False])).transform(new), [[64, 64, 0]])


def test_background_and_imprecise_features_are_dropped(tmp_path):
    """The columns: sound; as strong in the blank; noisy in the QCs; noisy there, but far more in samples."""
    samples = [[100, 100, 100, 10], [120, 110, 130, 20], [90, 90, 80, 30], [110, 100, 100, 1000]]
    qcs = [[100, 100, level, level] for level in (50, 150, 60, 140, 100)]
    whole = spectra_dataset(tmp_path, [*samples, *qcs, [1, 60, 1, 1]], "abab" + " " * 6)
    controls = [
        replace(entry, sample=replace(entry.sample, role=role))
        for entry, role in zip(whole.entries[4:], ["qc"] * 5 + ["blank"], strict=True)
    ]
    step = FeatureFilter.fit(replace(whole.subset(range(4)), controls=controls))
    assert step.transform(whole.block(slice(1))).tolist() == [[100, 0, 0, 10]]
