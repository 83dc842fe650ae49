"""The kinds of table that we know."""

from dataclasses import dataclass
from typing import Literal

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import Features

Kind = Literal["spectrum", "sheet", "labels", "wide", "export"]


class UnknownTableError(MsimgError):
    """The text is none of the tables that we know."""


@dataclass(frozen=True)
class Shape:
    """`labels` is a sheet with no `file`; `export` is a feature table with m/z and time columns."""

    kind: Kind
    header: int  # its position among the rows; for a spectrum, that of the first point
    transposed: bool = False  # the samples are in columns
    features: Features | None = None  # of a wide table with samples in rows
