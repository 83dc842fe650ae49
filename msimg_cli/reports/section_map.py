"""The map of `msimg predict --map`. It is drawn with Pillow, because an instrument's PC has no matplotlib."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, PngImagePlugin

from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.outputs import output_file

if TYPE_CHECKING:
    from msimg_cli.prediction.prediction import Prediction

_MAKER = "drawn by msimg"
# The first six are Okabe and Ito's, which the colour-blind can tell apart.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#6a3d9a", "#8c564b", "#8a9a00", "#f0e442"),
)
_DOUBTS = {"uncertain": "#b8b8b8", "outlier": "#202020"}
_SHADES = np.array([[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]])  # low to high
_SIDE, _MARGIN, _LINE, _LEGEND = 560, 20, 24, 300  # in the picture's pixels
_MOST_SECTIONS = 24

_Pixel = tuple[int, int, str, str, float]  # x, y, label, status, and the confidence or the predicted number


def _shade(shares: np.ndarray) -> np.ndarray:
    """(n, 3) colours for numbers from 0 to 1."""
    return np.column_stack([np.interp(shares, np.linspace(0, 1, len(_SHADES)), own) for own in _SHADES.T])


def _panel(places: np.ndarray, colours: np.ndarray) -> Image.Image:
    """The section with (1, 1) at the top left, white where nothing was recorded."""
    places = places - places.min(axis=0)
    places //= int(places.max()) // (4 * _SIDE) + 1
    width, height = places.max(axis=0) + 1
    pixels = np.full((height, width, 3), 255, np.uint8)
    pixels[places[:, 1], places[:, 0]] = colours
    scale = _SIDE // max(width, height) or _SIDE / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)


def _shares(pixels: Sequence[_Pixel], classes: Sequence[str]) -> list[tuple[str, str, float]]:
    """The name, colour and share of the section of each class, and of the pixels that are not `ok`."""
    counts = Counter((label, "ok") if status == "ok" else ("", status) for _, _, label, status, _ in pixels)
    shares = [(name, _COLOURS[n % len(_COLOURS)], counts[name, "ok"]) for n, name in enumerate(classes)]
    shares += [(status, colour, counts["", status]) for status, colour in _DOUBTS.items()]
    return [(name, colour, count / len(pixels)) for name, colour, count in shares]


def _drawn(name: str, pixels: Sequence[_Pixel], classes: Sequence[str]) -> Image.Image:
    x, y, labels, statuses, numbers = map(np.array, zip(*pixels, strict=True))
    legend, places = _shares(pixels, classes), np.column_stack([x, y])
    low, high = (1 / len(classes), 1) if classes else np.quantile(numbers, [0.01, 0.99])
    shaded = _shade((numbers - low) / (high - low or 1))
    colours = shaded.copy()
    for number, (own, colour, _) in enumerate(legend):
        colours[(labels if number < len(classes) else statuses) == own] = ImageColor.getrgb(colour)
    if classes:  # an outlier's confidence means nothing
        shaded[statuses == "outlier"] = ImageColor.getrgb(_DOUBTS["outlier"])
    left, right, top = _panel(places, colours), _panel(places, shaded), _MARGIN + 2 * _LINE
    step = max(left.width, _LEGEND) + _MARGIN
    height = top + max(left.height, (len(legend) + 4) * _LINE) + _MARGIN
    image = Image.new("RGB", (_MARGIN + 2 * step + _LEGEND, height), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)

    def write(x: int, y: int, text: str, anchor: str = "la") -> None:
        draw.text((x, y), console.printable(text), "black", font, anchor)

    extent = f"x {x.min()} to {x.max()}, y {y.min()} (top) to {y.max()}"
    write(_MARGIN, _MARGIN, f"{name}: {len(pixels):,} pixels, {extent}")
    titles = ("Class", "Confidence") if classes else ("Value, where it is ok", "Value")
    for edge, title, panel in zip((_MARGIN, _MARGIN + step), titles, (left, right), strict=True):
        write(edge, top - _LINE, title)
        image.paste(panel, (edge, top))
    edge = _MARGIN + 2 * step
    for line, (own, colour, share) in enumerate(legend):
        draw.rectangle((edge, top + line * _LINE + 2, edge + 16, top + line * _LINE + 18), colour)
        write(edge + 26, top + line * _LINE, f"{own[:24]}  {share:.1%}")
    bar, width = top + (len(legend) + 2) * _LINE, _LEGEND - 3 * _MARGIN
    write(edge, bar - _LINE, titles[1])
    image.paste(
        Image.fromarray(_shade(np.linspace(0, 1, width))[None].repeat(16, 0).astype(np.uint8)), (edge, bar)
    )
    write(edge, bar + 20, f"{low:.3g}")
    write(edge + width, bar + 20, f"{high:.3g}", "ra")
    return image


class SectionMap:
    """Keeps what the map needs of the predictions that pass through `recorded`."""

    def __init__(self) -> None:
        self.sections: defaultdict[str, list[_Pixel]] = defaultdict(list)

    def recorded(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        for one in predictions:
            if one.x is not None and one.y is not None and one.status != "error":
                number = one.confidence if one.value is None else one.value
                self.sections[one.file].append((one.x, one.y, one.label, one.status, number or 0.0))
            elif one.status == "error" and "#" not in one.sample:  # the file as a whole has failed
                self.sections.pop(one.file, None)
            yield one

    def save(self, path: Path, classes: Sequence[str]) -> None:
        drawn: list[Image.Image] = []
        for file, pixels in self.sections.items():
            if len({pixel[:2] for pixel in pixels}) < len(pixels):
                raise MsimgError(
                    f"{file}: has several planes, and a map shows one; choose it with `bin --channel`"
                )
            shares = (f"{name}: {share:.1%}" for name, _, share in _shares(pixels, classes))
            console.note(f"{Path(file).name}, {len(pixels):,} pixels; {', '.join(shares)}")
            drawn += [_drawn(Path(file).name, pixels, classes)] if len(drawn) < _MOST_SECTIONS else []
        if not drawn:
            raise MsimgError(
                "no pixel was answered, so there is no map; --map takes imaging sections (imzML)"
            )
        if len(drawn) < len(self.sections):
            console.warn(f"the map shows the first {len(drawn)} of {len(self.sections)} sections")
        tops = np.cumsum([0, *(one.height for one in drawn)]).tolist()
        image = Image.new("RGB", (max(one.width for one in drawn), tops[-1]), "white")
        facts = PngImagePlugin.PngInfo()
        for top, one in zip(tops, drawn, strict=False):
            image.paste(one, (0, top))
        facts.add_text("Software", _MAKER)
        image.save(path, "PNG", pnginfo=facts, compress_level=3)


@contextmanager
def section_map(target: Path, classes: Sequence[str], force: bool) -> Iterator[SectionMap]:
    """The map is drawn, and each class's share printed, when the block ends well."""
    if target.suffix.lower() != ".png":
        raise UsageError(f"--map {target}: the name must end in .png")
    with output_file(target, force, _MAKER.encode()) as draft:
        yield (drawing := SectionMap())
        drawing.save(draft, classes)
