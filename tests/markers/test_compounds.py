import numpy as np
import pytest

from msimg_cli.markers.compounds import assign_compounds

# Glucose, 180.06339 Da, from tables of adducts.
POSITIVE = {"[M+Na]+": 203.05261, "[M+H]+": 181.07066, "[M+K]+": 219.02655, "[M+Na]+ isotope": 204.05596}
NEGATIVE = {"[M-H]-": 179.05611, "[M+Cl]-": 215.03279, "[M+HCOO]-": 225.06159}


@pytest.mark.parametrize(("ions", "polarity"), [(POSITIVE, 1), (POSITIVE, 0), (NEGATIVE, -1), (NEGATIVE, 0)])
def test_the_ions_of_glucose_are_one_compound(ions, polarity):
    mz = np.array([*ions.values(), 250.1, np.nan])
    *own, lone, unknown = assign_compounds(mz, np.ones((len(mz), len(mz)), bool), polarity)
    assert [one.adduct for one in own] == list(ions)
    assert [one.neutral_mass for one in own] == pytest.approx([180.06339] * len(ions), abs=2e-5)
    assert len({one.compound for one in own}) == 1
    assert len({own[0].compound, lone.compound, unknown.compound}) == 3 and lone.neutral_mass is None


def test_ions_that_elute_apart_are_not_one_compound():
    found = assign_compounds(np.array([181.07066, 203.05261]), np.eye(2, dtype=bool), 1)
    assert [(one.compound, one.adduct) for one in found] == [(0, ""), (1, "")]
