"""XCMS: peak tables, difference reports and feature definitions, also from CAMERA and XCMS Online."""

import re
from collections.abc import Iterator

import numpy as np

from msimg_cli.tables.feature_names import xcms_unit
from msimg_cli.tables.numbers import read_number
from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import Header, SamplesInColumns, Table

# Those of XCMS Online, of CAMERA's ion identities, and of featureSummary.
_DESCRIPTORS = (
    r"namecustom|featureidx|log2fold|updown|maxint|(mean|sd)\d+|.+(mean|sd)|peakgroup|usernotes"
    "|annotationnetworknumber|bestion|identifiedbyn|partners|neutralmmass|correlationgroupid|automs2verify"
    "|(multi)?(count|perc)|x"
)


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("mzmed", "rtmed") or table.find_header("mz", "rt", "npeaks")
    if header is None:
        return None
    mz, rt = header.find("mzmed", "mz"), header.find("rtmed", "rt")
    samples = sample_columns(header, _DESCRIPTORS, taken=set(_class_counts(header)))
    times = np.array([read_number(cell.replace(",", "."), ".") for cell in header.column(rt or 0)])
    unit_s = xcms_unit(times[np.isfinite(times)]) if header.find("updown") is None else None  # XCMS Online's
    # Without samples it is featureDefinitions, which describes the FT0001... of a featureValues beside it.
    return SamplesInColumns(header, samples, mz, rt, name=None if samples else 0, rt_unit_s=unit_s)


def _class_counts(header: Header) -> Iterator[int]:
    """Beside `npeaks`, a column for each class counts its samples that have the peak."""
    total = header.find("npeaks")
    if total is None:
        return
    left = np.array([read_number(cell.replace(",", "."), ".") for cell in header.column(total)])
    for positions in (range(total + 1, len(header.names)), range(total - 1, -1, -1)):
        for position in positions:
            cells = [re.sub(r"[.,]0+$", "", cell) for cell in header.column(position)]
            if not all(map(str.isdecimal, cells)) or (np.array(cells, float) > left).any():
                break
            left -= np.array(cells, float)
            yield position
