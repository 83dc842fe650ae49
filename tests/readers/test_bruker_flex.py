import numpy as np
import pytest
from numpy.testing import assert_allclose

from builders.bruker_flex import CONSTANTS, write_flex
from builders.scans import read_back
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import Header
from msimg_cli.readers.summary import summarise
from msimg_cli.system.errors import MsimgError

COUNTS = np.arange(3000) * 9001


@pytest.mark.parametrize("changed", [{}, {"name": "acqus"}, {"BYTORDA": 1}, {"ML3": 0}, {"ML2": "270,0"}])
def test_each_mass_flies_for_the_recorded_time(tmp_path, changed):
    (block,) = read_scans(write_flex(tmp_path, COUNTS, **changed))
    flight = 270 + np.sqrt(1e12 * block.mz / CONSTANTS["ML1"]) + (CONSTANTS | changed)["ML3"] * block.mz
    assert_allclose(flight, 20000 + 2 * np.arange(3000), rtol=1e-13)
    assert block.intensity.tolist() == COUNTS.tolist()
    assert block.header == Header("2024-03-01T09:30:00.000+01:00", "flex", True)


@pytest.mark.parametrize(("said", "polarity"), [(1, 1), (0, -1), (None, 1)])
def test_polarity(tmp_path, said, polarity):
    assert read_back(write_flex(tmp_path, COUNTS, POLARI=said))[0].polarity == polarity


def test_high_precision_calibration(tmp_path):
    terms = "< V1.0CHPCData Order 1 vCoeff V1.0VectorDouble 2 0.05 -1e-005\r\n c2 0 c0 0 endCHPCData >"
    fields = {"HPClOrd": 1, "HPClBLo": 1100, "HPClBHi": 1400, "HPCStr": terms}
    plain, corrected = (
        read_back(write_flex(tmp_path / use, COUNTS, HPClUse=use, **fields))[0].mz for use in ("no", "yes")
    )
    inside, outside = (plain >= 1100) & (plain <= 1400), (plain < 1095) | (plain > 1405)
    assert inside.any() and outside.any()
    assert_allclose((plain - corrected)[inside], 0.05 - 1e-5 * plain[inside], atol=1e-9)
    assert_allclose(corrected[outside], plain[outside], atol=1e-9)


def test_fragment_spectra_are_left_out(tmp_path):
    assert read_back(write_flex(tmp_path, COUNTS, SPType=2)) == []


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"NTBCal": "<V3.0CCalibrator 12 1 V1.0CTOF2CalibrationConstants 48 0.25 1 2 3 4 5 2 >"}, "cubic"),
        ({"name": "notes"}, "acqu .* is missing"),
        ({"ML1": None}, "no valid ML1"),
        ({"ML1": 0}, "no usable calibration"),
        ({"TD": 3001}, "3,000 of 3,001 points"),
        ({"TD": 10**10}, "limit"),
        ({"HPClUse": "yes", "HPClOrd": 3, "HPClBHi": 900, "HPCStr": "<V1.0>"}, "calibration is damaged"),
    ],
)
def test_refusals(tmp_path, changed, cause):
    with pytest.raises(MsimgError, match=cause):
        read_back(write_flex(tmp_path, COUNTS, **changed))


@pytest.mark.parametrize(
    "fields", [{"SPType": 1}, {"SPType": 3}, {"Lift1": 19, "Lift2": 3.5}, {"TLift": 900}]
)
def test_other_spectra_of_fragments_are_left_out(tmp_path, fields):
    assert read_back(write_flex(tmp_path, COUNTS, **fields)) == []


@pytest.mark.parametrize("text", ["<>", "<V1.0CHPCData Order 0 vCoeff V1.0VectorDouble 0  c2 0 c0 0>"])
@pytest.mark.parametrize("high", [0, 3000])
def test_high_precision_with_no_coefficients_is_the_plain_calibration(tmp_path, text, high):
    fields = {"HPClUse": "yes", "HPClOrd": 10, "HPClBLo": 0, "HPClBHi": high, "HPCStr": text}
    (plain,), (found,) = (read_back(write_flex(tmp_path, COUNTS, **own)) for own in ({}, fields))
    assert found.mz.tolist() == plain.mz.tolist()


def test_the_spot(tmp_path):
    assert summarise(write_flex(tmp_path, COUNTS, SPOTNO="<B12>"))["spot"] == "B12"
