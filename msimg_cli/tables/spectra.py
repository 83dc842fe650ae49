"""What a wide table holds, whichever way round it was saved, and the faults of its samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from msimg_cli.system.tiles import TiledMatrix
from msimg_cli.tables.names import Axis
from msimg_cli.tables.records import Record
from msimg_cli.tables.rows import Row


@dataclass
class Faults:
    """In a feature table an empty cell means "not detected". In a spectrum it may as well mean damage."""

    may_lack_values: bool
    by_sample: dict[int, str] = field(default_factory=dict)

    def unusable(self, values: np.ndarray) -> np.ndarray:
        """Where `values` holds neither a number nor a missing value."""
        return np.isinf(values) if self.may_lack_values else ~np.isfinite(values)

    def add(self, sample: int, row: Row, position: int, feature: str, value: float) -> None:
        cell = row.at([position])[0][:40]
        cause = f"{cell!r} is not a number like the others" if cell else "the cell is empty"
        remedy = "write 0 where nothing was detected" if np.isnan(value) else "correct it"
        self.by_sample.setdefault(sample, f"line {row.number}, m/z {feature}: {cause}; {remedy}")


@dataclass(frozen=True)
class Spectra:
    records: list[Record]
    axis: Axis  # in rising order
    intensities: TiledMatrix  # meaningless for a sample with a fault
    faults: Faults
    in_columns: bool = False  # then the ids are the names of columns, and often those of files
    remark: str = ""  # on a choice of columns that the user should be able to check


def misfit(row: Row, names: Sequence[str], n_named: int) -> str | None:
    """Why the cells of `row` may not stand under their `names`, of which the first `n_named` matter."""
    if row.width > len(names) or row.span < n_named:
        return (
            f"line {row.number} has {row.span} cells and the header {len(names)}; "
            "check that the file is whole, and that no cell holds the separator"
        )
    return None
