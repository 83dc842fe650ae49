"""Markers in the units of the instrument: markers.csv, and the short table for people."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.markers.points import Box
from msimg_cli.markers.ranking import Explanation
from msimg_cli.system.csv_files import write_csv

SIGNATURE = b"rank,mz_min,mz_max,rt_min_s,rt_max_s,importance,higher_in"


@dataclass(frozen=True)
class MarkerRow:
    """One line of markers.csv. None is an empty cell."""

    rank: int
    mz_min: float
    mz_max: float
    rt_min_s: float | None
    rt_max_s: float | None
    importance: float
    higher_in: str
    lower_in: str
    mz_apex: float
    rt_apex_s: float | None
    fold_change: float | None
    log_odds: float
    variance_explained: float
    isotopes: int
    feature: str

    @property
    def place(self) -> str:
        digits = int(np.clip(1 - np.floor(np.log10(max(self.mz_max - self.mz_min, 1e-4)) + 1e-3), 1, 4))
        mz = self.feature or f"m/z {self.mz_min:.{digits}f}–{self.mz_max:.{digits}f}"
        return mz if self.rt_min_s is None else f"{mz}, {self.rt_min_s:.0f}–{self.rt_max_s:.0f} s"


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _feature(binning: Binning, box: Box) -> str:
    """A column of a table goes by its own name: the window around it says only where the next ones lie."""
    if binning.feature_names:
        return binning.feature_names[box.left]
    return f"m/z {binning.mz_points[box.left]:.7g}" if binning.mz_points and box.right - box.left == 1 else ""


def marker_rows(explanation: Explanation, top: int) -> list[MarkerRow]:
    survey, binning = explanation.survey, explanation.survey.dataset.binning
    rows = []
    for rank, marker in enumerate(explanation.markers[:top], 1):
        candidate = marker.candidate
        box = candidate.box(survey)
        mz_min, mz_max = binning.mz_window(box.left, box.right)
        start, end = binning.rt_window(box.top, box.bottom)
        apex = survey.ions.apexes[candidate.ion]
        apex_s = float(np.mean(binning.rt_window(apex.top, apex.bottom)))
        high, low = survey.class_levels[[candidate.high, candidate.low], candidate.ion]
        row = MarkerRow(
            rank=rank,
            mz_min=round(mz_min, 6),
            mz_max=round(mz_max, 6),
            rt_min_s=round(start, 2) if binning.mode == "runs" else None,
            rt_max_s=round(end, 2) if binning.mode == "runs" else None,
            importance=_rounded(marker.importance),
            higher_in=survey.classes[candidate.high],
            lower_in=survey.classes[candidate.low],
            mz_apex=round(float(binning.mz_centers[apex.left : apex.right].mean()), 6),
            rt_apex_s=round(apex_s, 2) if binning.mode == "runs" else None,
            fold_change=_rounded(high / low) if low > 0 else None,
            log_odds=_rounded(marker.log_odds),
            variance_explained=_rounded(marker.explained),
            isotopes=candidate.isotopes,
            feature=_feature(binning, box),
        )
        rows.append(row)
    return rows


def write_markers(path: Path, rows: list[MarkerRow]) -> None:
    write_csv(path, [[field.name for field in fields(MarkerRow)], *map(astuple, rows)])


def marker_table(rows: list[MarkerRow]) -> list[list[str]]:
    """For the terminal and the report, the header first."""
    table = [["rank", "where", "higher in", "lower in", "fold change", "importance"]]
    for row in rows:
        fold = "-" if row.fold_change is None else f"{row.fold_change:.1f}"
        table.append([str(row.rank), row.place, row.higher_in, row.lower_in, fold, f"{row.importance:.3f}"])
    return table
