import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from builders.datasets import spectra_dataset
from msimg_cli.plugins import RepresentationOptions
from msimg_registry.representations.stabilised import Stabilised

VIEWS = "smooth", "bands", "local", "log"


def test_views_worked_by_hand():
    spike = np.array([0] * 5 + [8] + [0] * 10, np.float32)
    bands = np.array([0] + [-4 / 9] * 4 + [4 - 4 / 9] + [-4 / 9] * 4 + [0] * 6)
    np.testing.assert_allclose(Stabilised("bands").transform(spike), bands, atol=1e-6)
    roots = np.cbrt([0] * 4 + [2, 4, 2] + [0] * 9)
    np.testing.assert_allclose(
        Stabilised("smooth").transform(spike), 4 * roots / np.linalg.norm(roots), rtol=1e-6
    )
    logs = Stabilised("log").transform(np.array([0, -2, 4, 400], np.float32))
    np.testing.assert_allclose(logs, np.arcsinh([0, -0.5, 1, 100]), rtol=1e-6)


@given(st.sampled_from(VIEWS), st.integers(0, 2), arrays(np.int16, st.integers(1, 450)), st.integers(-60, 60))
def test_the_overall_intensity_does_not_matter(view, halvings, counts, exponent):
    stabilised, spectrum = Stabilised(view, halvings), counts.astype(np.float32)
    features = stabilised.transform(spectrum)
    assert features.dtype == np.float32 and np.isfinite(features).all()
    np.testing.assert_allclose(stabilised.transform(spectrum * 2.0**exponent), features, atol=1e-4)


@pytest.mark.parametrize(("peak_sd", "halvings"), [(0.3, 0), (4, 1), (16, 3)])
def test_wide_peaks_are_sampled_less_often(tmp_path, peak_sd, halvings):
    peaks = np.exp(-0.5 * ((np.arange(3000) % 250 - 125) / peak_sd) ** 2)
    counts = np.random.default_rng(0).poisson(500 * peaks + 200, (20, 3000))
    dataset = spectra_dataset(tmp_path, counts, "ab" * 10)
    fitted = Stabilised.fit(dataset, RepresentationOptions(extra={"view": "bands"}))
    assert Stabilised.restore(fitted.state(), dataset.binning) == Stabilised("bands", halvings)


@given(st.sampled_from(VIEWS), st.integers(0, 2), st.integers(1, 450))
def test_a_spectrum_does_not_depend_on_its_block(view, halvings, n_columns):
    spectra = np.random.default_rng(0).poisson([[0], [0.5], [90]], (3, n_columns)).astype(np.float32)
    stabilised = Stabilised(view, halvings)
    alone = list(map(stabilised.transform, spectra))
    np.testing.assert_allclose(stabilised.transform_many(spectra), alone, atol=1e-5)
