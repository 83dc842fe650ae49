"""The ions that differ most between classes, each with its neighbours and isotopes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from msimg_cli.markers.compounds import NEUTRON_DA
from msimg_cli.markers.ion_levels import IonLevels
from msimg_cli.markers.points import Box

_MOST_ISOTOPES = 3
_EXACT_MASS_DA = 0.05  # in wider windows, a mass alone does not make an isotope


@dataclass(frozen=True)
class Candidate:
    """Positions among the ions and the classes."""

    ion: int
    high: int
    low: int
    neighbours: list[int] = field(default_factory=list)  # the same peak, which noise had cut apart
    parts: list[tuple[int, int]] = field(default_factory=list)  # isotopes and scraps, each with its neutrons

    @property
    def ions(self) -> list[int]:
        return [self.ion, *self.neighbours, *(ion for ion, _ in self.parts)]

    @property
    def isotopes(self) -> int:
        return max((neutrons for _, neutrons in self.parts), default=0)

    def box(self, levels: IonLevels) -> Box:
        return Box.around([levels.ions.box(ion) for ion in (self.ion, *self.neighbours)])


def _touch(levels: IonLevels, one: Box, other: Box) -> bool:
    first, second = sorted([one, other], key=lambda box: box.left)
    # A tensor has nothing between two patches, which may have cut one peak in two.
    gap = (one.bottom - one.top) // 2 if levels.dataset.kind == "tensors" else 0
    if max(one.top, other.top) > min(one.bottom, other.bottom) + gap:
        return False
    linked = first.right == second.left and levels.links[second.left // levels.grid.column_step - 1]
    return first.right > second.left or bool(linked)


def _neutrons(levels: IonLevels, parent: Candidate, ion: int) -> int:
    """By how many `ion` is heavier than `parent`, if it is the isotope that elutes with it; else 0."""
    binning, light, heavy = levels.dataset.binning, parent.box(levels), levels.ions.box(ion)
    if binning.has_features or not 0 < binning.mz_centers[heavy.left] - binning.mz_centers[light.left] < 4:
        return 0
    windows = np.array([binning.mz_window(box.left, box.right) for box in (light, heavy)])
    gap, width = float(np.diff(windows.mean(axis=1))[0]), float(np.ptp(windows, axis=1).max())
    neutrons, is_exact = round(gap / NEUTRON_DA), width < _EXACT_MASS_DA
    slack = (light.bottom - light.top) / 3 if is_exact else 0
    if (
        not 1 <= neutrons <= min(parent.isotopes + 1, _MOST_ISOTOPES)
        or abs(gap - neutrons * NEUTRON_DA) > min(width, 0.3)
        or not light.top - slack <= (heavy.top + heavy.bottom) / 2 <= light.bottom + slack
    ):
        return 0
    pair = [parent.ion, ion]
    own, its = (levels.logs[:, pair] - levels.class_logs[:, pair][levels.targets]).T
    rise_together = own @ its > 0.4 * np.linalg.norm(own) * np.linalg.norm(its)
    return neutrons if is_exact or rise_together else 0


def _take_in(levels: IonLevels, parent: Candidate, ion: int) -> bool:
    """Add `ion` to the stronger `parent` if it is a part of it."""
    explained = levels.tests.explained
    if explained[parent.ion] < explained[ion] / 2:  # it must not hide one that tells much more
        return False
    touches = _touch(levels, parent.box(levels), levels.ions.box(ion))
    if touches and explained[ion] >= explained[parent.ion] / 2:  # a poorer one would only widen the window
        parent.neighbours.append(ion)
    elif touches:
        parent.parts.append((ion, 0))
    elif neutrons := _neutrons(levels, parent, ion):
        parent.parts.append((ion, neutrons))
    else:
        return False
    return True


def candidates_of(levels: IonLevels, most: int, only: Sequence[Box] = ()) -> list[Candidate]:
    """Those that the class explains best, and with `only`, that reach into one of its boxes."""
    if not len(levels.ions):
        return []
    visible = np.full(len(levels.ions), not only)
    for box in only:
        visible |= levels.ions.touching(box)
    explained = levels.tests.explained
    by_variance = np.argsort(-explained, kind="stable")
    found: list[Candidate] = []
    for ion in np.sort(by_variance[(visible & levels.is_peak)[by_variance]][: 3 * most]).tolist():
        high, low = int(levels.class_logs[:, ion].argmax()), int(levels.class_logs[:, ion].argmin())
        alike = (other for other in found if other.high == high)  # these differ more, as ions are in order
        if high != low and not any(_take_in(levels, other, ion) for other in alike):
            found.append(Candidate(ion, high, low))
    return sorted(found, key=lambda candidate: -explained[candidate.ion])[:most]
