"""The ions that differ most between classes, each with its neighbours and isotopes."""

from dataclasses import dataclass, field

import numpy as np

from msimg_cli.explanation.points import Box
from msimg_cli.explanation.survey import Survey

_NEUTRON_DA = 1.00335
_MOST_ISOTOPES = 3


@dataclass(frozen=True)
class Candidate:
    """Positions in the survey's ions and classes."""

    ion: int
    high: int
    low: int
    neighbours: list[int] = field(default_factory=list)  # the same peak, which noise had cut apart
    isotopes: list[int] = field(default_factory=list)
    fringes: list[int] = field(default_factory=list)  # scraps that touch the peak or an isotope

    @property
    def ions(self) -> list[int]:
        return [self.ion, *self.neighbours, *self.isotopes, *self.fringes]

    def box(self, survey: Survey) -> Box:
        return Box.around([survey.ions.boxes[ion] for ion in (self.ion, *self.neighbours)])


def _touch(survey: Survey, one: Box, other: Box) -> bool:
    first, second = sorted([one, other], key=lambda box: box.left)
    if max(one.top, other.top) > min(one.bottom, other.bottom):
        return False
    linked = first.right == second.left and survey.links[second.left // survey.grid.column_step - 1]
    return first.right > second.left or bool(linked)


def _is_isotope(survey: Survey, parent: Candidate, ion: int) -> bool:
    """Heavier by the next number of neutrons, eluting with its parent, and rising and falling with it."""
    binning, (light, heavy) = survey.dataset.binning, (survey.ions.boxes[i] for i in (parent.ion, ion))
    shared = min(light.bottom, heavy.bottom) - max(light.top, heavy.top)
    if binning.feature_names or 2 * shared < heavy.bottom - heavy.top:
        return False
    windows = np.array([binning.mz_window(box.left, box.right) for box in (light, heavy)])
    gap, neutrons = float(np.diff(windows.mean(axis=1))[0]), len(parent.isotopes) + 1
    if neutrons > _MOST_ISOTOPES or abs(gap - neutrons * _NEUTRON_DA) > min(
        0.3, np.ptp(windows, axis=1).max()
    ):
        return False
    pair = [parent.ion, ion]
    own, its = (survey.logs[:, pair] - survey.class_logs[:, pair][survey.targets]).T
    return bool(own @ its > 0.4 * np.linalg.norm(own) * np.linalg.norm(its))


def _take_in(survey: Survey, parent: Candidate, ion: int) -> bool:
    """Add `ion` to the stronger `parent` if it is a part of it."""
    explained, boxes = survey.explained, survey.ions.boxes
    if explained[parent.ion] < explained[ion] / 2:  # it must not hide one that tells much more
        return False
    if _touch(survey, boxes[parent.ion], boxes[ion]):
        # One that tells much less would only widen the window.
        (parent.neighbours if explained[ion] >= explained[parent.ion] / 2 else parent.fringes).append(ion)
    elif any(_touch(survey, boxes[isotope], boxes[ion]) for isotope in parent.isotopes):
        parent.fringes.append(ion)
    elif boxes[ion].left > boxes[parent.ion].left and _is_isotope(survey, parent, ion):
        parent.isotopes.append(ion)
    else:
        return False
    return True


def candidates_of(survey: Survey, most: int) -> list[Candidate]:
    if not survey.ions.boxes:
        return []
    best = np.argsort(-survey.explained, kind="stable")[: 3 * most]
    found: list[Candidate] = []
    for ion in np.sort(best).tolist():  # the greatest difference first
        levels = survey.class_levels[:, ion]
        high, low = int(levels.argmax()), int(levels.argmin())
        if high != low and not any(_take_in(survey, other, ion) for other in found if other.high == high):
            found.append(Candidate(ion, high, low))
    return sorted(found, key=lambda candidate: -survey.explained[candidate.ion])[:most]
