"""Each step against what MALDIquant made of simulated spectra; see maldiquant_answers/make.R."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from msimg_cli.datasets.binning import Binning
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.system.errors import MsimgError
from msimg_registry.representations import maldiquant
from msimg_registry.representations.maldiquant import MaldiQuant


def answer(name):
    path = Path(__file__).with_name("maldiquant_answers") / f"{name}.csv.gz"
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2).T


MZ, *SPECTRA = answer("spectra")


def dataset_of(folder, spectra, **binning):
    axis = Binning("spectra", MZ[0], MZ[-1], 1.0, len(MZ), mz_points=tuple(MZ), **binning)
    return replace(spectra_dataset(folder, spectra, ["a"] * len(spectra)), binning=axis)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return MaldiQuant.fit(dataset_of(tmp_path_factory.mktemp("chain"), SPECTRA), RepresentationOptions())


def test_logarithm_baseline_and_area():
    logged = maldiquant.logarithm(SPECTRA[0])
    flat = maldiquant.without_baseline(logged)
    steps = [logged, flat, maldiquant.at_unit_area(flat, MZ)]
    np.testing.assert_allclose(steps, answer("first_steps"), rtol=1e-9, atol=1e-14)


def test_the_peaks_that_are_aligned_on(chain):
    number, *expected = answer("peaks_snr2")
    for index, spectrum in enumerate(SPECTRA):
        np.testing.assert_allclose(
            chain.detect(spectrum)[:2], np.array(expected)[:, number == index], rtol=1e-9
        )


def test_the_reference_peaks(chain):
    np.testing.assert_allclose(chain.reference_mz, answer("reference")[0], rtol=1e-9)


def test_the_warped_peaks(chain):
    number, *expected = answer("peaks_warped")
    assert not np.isin(expected[0], MZ).any()
    for index, spectrum in enumerate(SPECTRA):
        found = maldiquant.aligned_peaks(chain.detect(spectrum), chain.reference_mz)
        np.testing.assert_allclose(found, np.array(expected)[:, number == index], rtol=1e-9)


def test_the_peak_table(chain):
    column_mz, *table = answer("peak_table")
    np.testing.assert_allclose(chain.column_mz, column_mz, rtol=1e-9)
    np.testing.assert_allclose([chain.heights(spectrum) for spectrum in SPECTRA], table, rtol=1e-9)
    features = [chain.transform(spectrum) for spectrum in SPECTRA]
    np.testing.assert_allclose(features, table / np.max(table, axis=0), rtol=1e-6)


def test_a_new_spectrum_that_has_drifted_lands_in_the_same_columns(chain):
    is_common = np.abs(chain.column_mz[:, None] - chain.reference_mz).min(axis=1) < 1
    later = np.pad(SPECTRA[3], (2, 0), "edge")[:-2]
    own, drifted = (chain.heights(spectrum)[is_common] for spectrum in (SPECTRA[3], later))
    assert np.count_nonzero(own) >= 10
    assert drifted == pytest.approx(own, rel=0.02)


def test_spectra_that_the_logarithm_erases_are_refused(chain, tmp_path):
    relative = [spectrum / spectrum.max() for spectrum in SPECTRA]
    with pytest.raises(MsimgError, match="none of the model's peaks"):
        chain.transform(relative[0])
    with pytest.raises(MsimgError, match=r"finds no peak .* raw counts"):
        MaldiQuant.fit(dataset_of(tmp_path, relative), RepresentationOptions())


def test_a_feature_table_is_refused(tmp_path):
    table = dataset_of(tmp_path, SPECTRA, feature_names=tuple(map(str, MZ)))
    with pytest.raises(MsimgError, match="feature table"):
        MaldiQuant.fit(table, RepresentationOptions())
