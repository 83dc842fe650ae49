"""One look for every picture, and the files that pictures go to."""

import base64
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import EngFormatter, MaxNLocator

from msimg_cli.system.console import printable
from msimg_cli.system.errors import UsageError
from msimg_cli.system.outputs import output_file

_MAKER = "drawn by msimg"
_METADATA: dict[str, Any] = {"png": {"Software": _MAKER}, "svg": {"Creator": _MAKER, "Date": None}}
# The font that comes with matplotlib has no Chinese, Japanese or Korean.
_WIDE_FONTS = {"Microsoft YaHei", "Malgun Gothic", "Hiragino Sans", "Noto Sans CJK JP"}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label may hold dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "msimg",
    "font.family": ["sans-serif", *sorted(_WIDE_FONTS & set(fontManager.get_font_names()))],
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # left to itself, matplotlib measures every tick to place a title
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
    "legend.fontsize": 8.5,
    "savefig.dpi": 130,
}
# The first six are Okabe and Ito's, which the colour-blind can tell apart.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#6a3d9a", "#8c564b", "#8a9a00", "#333333"),
)
_SHAPES = "os^Dv"
_NOT_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")  # such as a file name in another encoding
GREY = "#9aa0a6"


def colour(target: int) -> str:
    return _COLOURS[target % len(_COLOURS)]


def shape(target: int) -> str:
    """With `colour`, tells fifty classes apart."""
    return _SHAPES[target // len(_COLOURS) % len(_SHAPES)]


def short(text: str, most: int = 24) -> str:
    """A user's text, fit for a legend. Names that are alike mostly differ at their ends."""
    text = _NOT_XML.sub("\ufffd", printable(text))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def legend(owner: Axes | Figure, handles: Sequence[Any], names: Sequence[str], **placing: Any) -> None:
    drawn = owner.legend(handles, ["-"] * len(names), **placing)
    for text, name in zip(drawn.get_texts(), names, strict=True):  # matplotlib may drop a name like "_a"
        text.set_text(short(name))


def thousands(axes: Axes) -> None:
    """Few ticks on an axis of intensities, written as 20k and 3M."""
    axes.yaxis.set_major_locator(MaxNLocator(4))
    if axes.get_ylim()[1] > 1000:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))


def stacked(figure: Figure, heights: Sequence[float]) -> list[SubFigure]:
    return list(figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0])


def picture_file(target: Path, force: bool) -> AbstractContextManager[Path]:
    """`output_file` for a picture."""
    if target.suffix[1:].lower() not in _METADATA:
        raise UsageError(f"{target}: a picture's name must end in .png or .svg")
    return output_file(target, force, _MAKER.encode())


@contextmanager
def picture(target: Path | io.BytesIO, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure, in inches, and save it: to a file by its ending, or to memory as SVG."""
    ending = target.suffix[1:].lower() if isinstance(target, Path) else "svg"
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG's viewer has fonts of its own
        figure = Figure((width, height), layout="constrained" if isinstance(target, Path) else None)
        yield figure
        figure.savefig(target, format=ending, metadata=_METADATA.get(ending))


class Panel:
    """One plot for the report. Its margins are fixed, which halves the time that it takes to draw."""

    def __init__(self) -> None:
        self._svg = io.BytesIO()

    @contextmanager
    def axes(self, width: float = 3.9, height: float = 3.2, legend_width: float = 0) -> Iterator[Axes]:
        whole = width + legend_width
        with picture(self._svg, whole, height) as figure:
            yield figure.add_axes((0.62 / whole, 0.48 / height, (width - 0.8) / whole, 1 - 0.8 / height))

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self._svg.getvalue()).decode()
