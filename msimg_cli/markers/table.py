"""Markers in the units of the instrument: markers.csv, and the short table for people."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.markers.apexes import apexes_of, together
from msimg_cli.markers.compounds import assign_compounds
from msimg_cli.markers.ion_levels import IonLevels
from msimg_cli.markers.points import Box
from msimg_cli.markers.ranking import Explanation
from msimg_cli.system.csv_files import write_csv

SIGNATURE = b"rank,mz_min,mz_max,rt_min_s,rt_max_s,importance,higher_in"


@dataclass(frozen=True)
class MarkerRow:
    """One line of markers.csv. None is an empty cell."""

    rank: int
    mz_min: float | None
    mz_max: float | None
    rt_min_s: float | None
    rt_max_s: float | None
    importance: float
    higher_in: str
    lower_in: str
    mz_apex: float | None
    rt_apex_s: float | None
    fold_change: float | None
    log_odds: float
    variance_explained: float
    isotopes: int
    feature: str
    compound: int
    adduct: str
    neutral_mass: float | None
    p_value: float | None
    q_value: float | None
    difference: float

    @property
    def place(self) -> str:
        if self.feature or self.mz_min is None or self.mz_max is None:
            return self.feature
        digits = int(np.clip(1 - np.floor(np.log10(max(self.mz_max - self.mz_min, 1e-4)) + 1e-3), 1, 4))
        mz = f"m/z {self.mz_min:.{digits}f}–{self.mz_max:.{digits}f}"
        return mz if self.rt_min_s is None else f"{mz}, {self.rt_min_s:.0f}–{self.rt_max_s:.0f} s"


def _significant(value: float) -> float:
    return float(f"{value:.4g}")


def _known(value: float | None, decimals: int | None = None) -> float | None:
    if value is None or not np.isfinite(value):
        return None
    return _significant(value) if decimals is None else round(float(value), decimals)


def _feature(binning: Binning, box: Box) -> str:
    """A column of a table goes by its own name: the window around it says only where the next ones lie."""
    if binning.feature_names:
        return binning.feature_names[box.left]
    return f"m/z {binning.mz_points[box.left]:.7g}" if binning.mz_points and box.right - box.left == 1 else ""


def _window(levels: IonLevels, box: Box, mz: float, rt_seconds: float) -> list[float]:
    """The bounds in m/z and time. A column of a table has one m/z and one time, and no width."""
    binning = levels.dataset.binning
    if binning.has_features or (_feature(binning, box) and not levels.links.any()):
        return [mz, mz, rt_seconds, rt_seconds]
    times = binning.rt_window(box.top, box.bottom) if binning.mode == "runs" else (np.nan, np.nan)
    return [*binning.mz_window(box.left, box.right), *times]


def marker_rows(explanation: Explanation, top: int) -> list[MarkerRow]:
    levels, binning = explanation.levels, explanation.levels.dataset.binning
    candidates = [marker.candidate for marker in explanation.markers]
    if not candidates:
        return []
    apexes = apexes_of(levels, candidates)
    assignments = assign_compounds(apexes.mz, together(levels, candidates, apexes), binning.polarity)
    rows: list[MarkerRow] = []
    compounds: dict[int, int] = {}
    for number, (marker, assigned) in enumerate(zip(explanation.markers[:top], assignments, strict=False)):
        candidate, box = marker.candidate, marker.candidate.box(levels)
        mz_min, mz_max, start, end = _window(levels, box, apexes.mz[number], apexes.rt_seconds[number])
        high, low = levels.class_levels[[candidate.high, candidate.low], candidate.ion]
        p_value, q_value = levels.significance(candidate.ion)
        row = MarkerRow(
            rank=number + 1,
            mz_min=_known(mz_min, 6),
            mz_max=_known(mz_max, 6),
            rt_min_s=_known(start, 2),
            rt_max_s=_known(end, 2),
            importance=_significant(marker.importance),
            higher_in=levels.classes[candidate.high],
            lower_in=levels.classes[candidate.low],
            mz_apex=_known(apexes.mz[number], 6),
            rt_apex_s=_known(apexes.rt_seconds[number], 2),
            fold_change=_known(high / low) if low > 0 and not levels.are_logarithms else None,
            log_odds=_significant(marker.log_odds),
            variance_explained=_significant(marker.explained),
            isotopes=candidate.isotopes,
            feature=_feature(binning, box),
            compound=compounds.setdefault(assigned.compound, len(compounds) + 1),
            adduct=assigned.adduct,
            neutral_mass=_known(assigned.neutral_mass, 6),
            p_value=_known(p_value),
            q_value=_known(q_value),
            difference=_significant(high - low),
        )
        rows.append(row)
    return rows


def write_markers(path: Path, rows: list[MarkerRow]) -> None:
    write_csv(path, [[field.name for field in fields(MarkerRow)], *map(astuple, rows)])


def marker_table(rows: list[MarkerRow]) -> list[list[str]]:
    """For the terminal and the report, the header first."""
    columns = {
        "rank": [str(row.rank) for row in rows],
        "where": [row.place for row in rows],
        "higher in": [row.higher_in for row in rows],
        "lower in": [row.lower_in for row in rows],
        "fold change": ["-" if row.fold_change is None else f"{row.fold_change:.1f}" for row in rows],
        "importance": [f"{row.importance:.3f}" for row in rows],
        "q": ["-" if row.q_value is None else f"{row.q_value:.2g}" for row in rows],
    }
    if any(row.neutral_mass for row in rows):
        columns["ion of"] = [f"{r.neutral_mass:.4f} {r.adduct}" if r.neutral_mass else "" for r in rows]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]
