import numpy as np

from builders.datasets import spectra_dataset
from msimg_cli.plugins import RepresentationOptions
from msimg_registry.representations.log_ratios import LogRatios


def test_dilution_drops_out_of_ratios_to_the_typical_sample(tmp_path):
    dataset = spectra_dataset(tmp_path, [[1, 100], [4, 400]], "ab")
    fitted = LogRatios.restore(LogRatios.fit(dataset, RepresentationOptions()).state(), dataset.binning)
    for sample in ([20, 2000], [2, 200]):
        np.testing.assert_allclose(
            fitted.transform(np.array(sample, np.float32)), np.arcsinh([10, 10]), rtol=1e-5
        )
