"""Which ions are adducts or isotopes of one compound, and the neutral mass that they imply."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NEUTRON_DA = 1.003355  # carbon-13 less carbon-12
_PROTON_DA, _WATER_DA = 1.007276, 18.010565
_TOLERANCE, _LEAST_TOLERANCE_DA = 10e-6, 0.002


class Adduct(NamedTuple):
    """An ion's m/z is `molecules` times the neutral mass, plus `added_da`."""

    name: str
    added_da: float
    commonness: float  # settles between readings that explain as many ions
    molecules: float = 1


_POSITIVE = (
    Adduct("[M+H]+", _PROTON_DA, 0.4),
    Adduct("[M+Na]+", 22.989221, 0.3),
    Adduct("[M+NH4]+", 18.033826, 0.2),
    Adduct("[M+K]+", 38.963158, 0.2),
    Adduct("[M+H-H2O]+", _PROTON_DA - _WATER_DA, 0.15),
    Adduct("[2M+H]+", _PROTON_DA, 0.1, 2),
    Adduct("[2M+Na]+", 22.989221, 0.05, 2),
    Adduct("[M+2H]2+", _PROTON_DA, 0.05, 0.5),
)
_NEGATIVE = (
    Adduct("[M-H]-", -_PROTON_DA, 0.35),
    Adduct("[M+Cl]-", 34.969401, 0.2),
    Adduct("[M+HCOO]-", 44.998203, 0.2),
    Adduct("[M+CH3COO]-", 59.013853, 0.15),
    Adduct("[M-H-H2O]-", -_PROTON_DA - _WATER_DA, 0.1),
    Adduct("[M+Na-2H]-", 20.974668, 0.1),
    Adduct("[2M-H]-", -_PROTON_DA, 0.05, 2),
)
_ADDUCTS: dict[int, tuple[Adduct, ...]] = {1: _POSITIVE, -1: _NEGATIVE}  # by polarity


@dataclass(frozen=True)
class Assignment:
    compound: int  # the position of one of its ions
    adduct: str = ""
    neutral_mass: float | None = None


def _tolerance(mz: np.ndarray) -> np.ndarray:
    return np.maximum(_TOLERANCE * mz, _LEAST_TOLERANCE_DA)


def _best_reading(mz: np.ndarray, anchor: int, others: np.ndarray, polarity: int) -> tuple[float, dict]:
    """The score of the best way to take `anchor` and some `others` as adducts, and each one's adduct."""
    best: tuple[float, dict[int, Adduct]] = 0, {}
    ions = np.append(anchor, others)
    for adducts in (own for sign, own in _ADDUCTS.items() if polarity != -sign):
        added, molecules = np.array([(adduct.added_da, adduct.molecules) for adduct in adducts]).T
        for mass in (mz[anchor] - added) / molecules:
            errors = np.abs(mz[ions, None] - (mass * molecules + added)) / _tolerance(mz[ions, None])
            nearest = errors.argmin(axis=0)
            reading = {int(ions[at]): adducts[n] for n, at in enumerate(nearest) if errors[at, n] <= 1}
            score = sum(1 + adduct.commonness for adduct in reading.values())
            if len(reading) > 1 and score > best[0]:
                best = score, reading
    return best


def assign_compounds(mz: np.ndarray, together: np.ndarray, polarity: int) -> list[Assignment]:
    """For each ion. `together[i, j]` says that two elute and vary together; an m/z may be NaN.

    A lone ion gets no adduct and no mass: nothing shows which adduct it is.
    """
    together = together & ~np.eye(len(mz), dtype=bool)
    is_isotope_of = together & (np.abs(mz[:, None] - mz - NEUTRON_DA) <= _tolerance(mz[:, None]))
    free = np.isfinite(mz) & ~is_isotope_of.any(axis=1)
    found = [Assignment(ion) for ion in range(len(mz))]

    def reading_of(anchor: int) -> tuple[float, dict[int, Adduct]]:
        return _best_reading(mz, anchor, np.flatnonzero(together[anchor] & free), polarity)

    anchors = np.flatnonzero(free & together.any(axis=1)).tolist()
    for anchor in sorted(anchors, key=lambda anchor: -reading_of(anchor)[0]):
        if free[anchor] and (reading := reading_of(anchor)[1]):
            mass = float(np.mean([(mz[ion] - one.added_da) / one.molecules for ion, one in reading.items()]))
            for ion, adduct in reading.items():
                found[ion], free[ion] = Assignment(anchor, adduct.name, mass), False
    for ion in sorted(np.flatnonzero(is_isotope_of.any(axis=1)).tolist(), key=mz.__getitem__):
        parent = found[is_isotope_of[ion].argmax()]
        name = parent.adduct.removesuffix("isotope").strip()
        found[ion] = Assignment(parent.compound, f"{name} isotope".strip(), parent.neutral_mass)
    return found
