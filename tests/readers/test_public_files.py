"""Files from many writers, against totals on which other readers agree."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from builders.scans import assert_same, read_back
from msimg_cli.readers.summary import summarise


def test_every_file_gives_the_agreed_totals(msimg, public_data):
    cases = json.loads((public_data / "formats/expected.json").read_text("utf-8"))
    assert len(cases) == 54
    for name, expected in cases.items():
        found = json.loads(msimg("info", public_data / "formats" / name, "--json").out)
        for key in expected.keys() - {"readers_agreeing", "note"}:
            wanted = expected[key]
            close = pytest.approx(wanted, rel=1e-9) if isinstance(wanted, float) else wanted
            assert found[key] == close, (name, key)


@pytest.mark.parametrize(
    ("fid", "export"),
    [("hpc_A20/1/1SRef", "bruker_hpc.mzXML"), ("gibb_A2/1/1SLin", "bruker_compassxport.mzXML")],
)
def test_flex_agrees_with_the_vendors_export_within_a_ppm(public_data, fid, export):
    (ours,) = read_back(public_data / "formats/bruker_flex" / fid / "fid")
    (theirs,) = read_back(public_data / "formats/mzxml" / export)
    assert_allclose(ours.mz[ours.intensity > 0], theirs.mz[theirs.intensity > 0], rtol=1e-6)
    assert np.array_equal(ours.intensity[ours.intensity > 0], theirs.intensity[theirs.intensity > 0])


@pytest.mark.parametrize("name", ["thermo_with_pda.mzML", "waters_level0.mzML", "rams_ms3_empty.mzML.gz"])
def test_pymzml_gives_the_same_points(public_data, name):
    path = public_data / "formats/mzml" / name
    assert_same(read_back(path, "pymzml"), read_back(path))


def test_layouts_give_their_totals_or_name_their_channels(public_data):
    cases = json.loads((public_data / "layouts/expected.json").read_text("utf-8"))
    for name in cases.keys() - {"_about"}:
        found = summarise(public_data / "layouts" / name / cases[name]["command"].split()[2])
        for key, wanted in cases[name]["expected"].items():
            if key == "warning_or_refusal_naming":
                assert wanted in found["ambiguity"], name
            elif key in found:
                assert found[key] == (wanted if key == "polarities" else pytest.approx(wanted)), (name, key)
