import numpy as np

from builders.datasets import spectra_dataset
from msimg_cli.plugins import RepresentationOptions
from msimg_registry.representations.log_ratios import LogRatios


def test_dilution_drops_out_of_ratios_to_the_typical_sample(tmp_path):
    dataset = spectra_dataset(tmp_path, [[1, 100], [4, 400]], "ab")
    fitted = LogRatios.restore(LogRatios.fit(dataset, RepresentationOptions()).state(), dataset.binning)
    for sample in ([20, 2000], [2, 200]):
        np.testing.assert_allclose(
            fitted.transform(np.array(sample, np.float32)), np.arcsinh([1e4, 1e4]), rtol=1e-5
        )


def test_a_far_lower_response_is_an_offset_unless_the_feature_can_be_zero(tmp_path):
    dataset = spectra_dataset(tmp_path, [[1, 0], [4, 2]], "ab")
    fitted = LogRatios.fit(dataset, RepresentationOptions(extra={"normalise": False}))
    low, doubled = fitted.transform(np.array([[0.01, 0], [0.02, 0.02]], np.float32))
    np.testing.assert_allclose(doubled - low, [np.log(2), 0.1], rtol=0.01)
