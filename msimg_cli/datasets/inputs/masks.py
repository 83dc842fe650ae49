"""Regions drawn on an imaging section, as a label image or as GeoJSON, turned into labelled pixels.

As in imzML, x runs to the right and y downwards from the top left corner, whatever the scan direction.
"""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.datasets.inputs.naming import scan_id
from msimg_cli.datasets.inputs.sheet_paths import locate_files
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import read_scans
from msimg_cli.system.console import note, warn
from msimg_cli.system.errors import MsimgError, UsageError

_JSON = ".geojson", ".json"
_MOST_LABELS = 100
_MOST_PIXELS = 100_000_000  # of a section's grid
_BLACK, _WHITE = 0x000000, 0xFFFFFF
_OVERSHOOT = 0.1  # of the section's size: how far a drawn region may leave it
_NESTED = 0.95  # a region that has this share of its pixels inside a larger one lies within it


@dataclass(frozen=True)
class MaskOptions:
    path: Path | None = None  # of --mask; a sheet names its masks in a column
    scale: float | None = None  # GeoJSON units to a pixel
    reader: str | None = None
    channel: str | None = None


@dataclass(frozen=True)
class Section:
    pixels: np.ndarray  # int64 (n, 2): x and y
    totals: np.ndarray  # each pixel's total ion count
    declared: tuple[int, int] | None  # the width and height that its file states

    @classmethod
    def read(cls, path: Path, reader: str | None = None, channel: str | None = None) -> "Section":
        pixels, totals, planes, declared = [], [], set(), None
        for scans in read_scans(path, reader, channel):
            if scans.pixels is None:
                raise MsimgError(f"{path}: has no pixels; a mask needs an imaging section (imzML)")
            pixels.append(scans.pixels)
            totals.append(scans.total_ion_counts())
            planes |= set(() if scans.planes is None else scans.planes.tolist())
            declared = scans.header.grid
        if len(planes) > 1 or not sum(map(len, pixels)):
            cause = "has several planes; choose one with --channel plane2" if planes else "holds no pixel"
            raise MsimgError(f"{path}: {cause}")
        return cls(np.concatenate(pixels), np.concatenate(totals), declared)

    def grids(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The first pixel and the size of what a mask may show: the whole grid, or just what was recorded."""
        first, last = self.pixels.min(axis=0), self.pixels.max(axis=0)
        corner = np.minimum(first, 1)
        whole = np.maximum(last - corner + 1, self.declared or 0)
        return [(corner, whole), (corner, last - corner + 1), (first, last - first + 1)]


def _image_values(path: Path, section: Section) -> tuple[np.ndarray, np.ndarray, bool]:
    """The first pixel of the grid that the image fits, its values, and whether they are colours."""
    from PIL import Image

    with warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG", "TIFF"]) as image:
        grids = section.grids()
        fitting = [grid for grid in grids if image.size == tuple(grid[1] * (image.width // grid[1][0]))]
        if not fitting:
            width, height = grids[0][1]
            raise MsimgError(
                f"is {image.width} × {image.height} pixels, and the section is {width} × {height}; "
                "draw the mask on that grid or on a whole multiple of it"
            )
        if getattr(image, "n_frames", 1) > 1:
            raise MsimgError("holds several images; save one, with a value for each class")
        if len(image.getbands()) == 1:
            values, are_colours = np.asarray(image), False
        else:
            red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA")), 2, 0)
            are_colours = bool(((red != green) | (red != blue))[alpha > 0].any())
            values = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue if are_colours else red
            values = np.where((alpha > 0) & (values != np.int32(_WHITE)), values, _BLACK)
    corner, size = fitting[0]
    scale = len(values) // size[1]
    blocks = values.reshape(size[1], scale, size[0], scale)
    middles = blocks[:, scale // 2, :, scale // 2]
    is_majority = 2 * (blocks == middles[:, None, :, None]).sum(axis=(1, 3)) > scale**2
    return corner, np.where(is_majority, middles, 0), are_colours


def _image_labels(path: Path, section: Section) -> list[str]:
    corner, values, are_colours = _image_values(path, section)
    x, y = (section.pixels - corner).T
    kinds, numbers = np.unique(values[y, x], return_inverse=True)
    if len(kinds) > _MOST_LABELS or (kinds % 1).any():
        raise MsimgError(
            f"has {len(kinds):,} shades, so it is a picture; a mask has one value for each class"
        )
    names = ["" if not kind else f"#{kind:06x}" if are_colours else str(int(kind)) for kind in kinds.tolist()]
    return [names[number] for number in numbers]


def _polygons(geometry: Any) -> Iterator[list[np.ndarray]]:
    """Each as its border and its holes. Points and lines enclose nothing."""
    kind = geometry and geometry["type"]
    for part in geometry["geometries"] if kind == "GeometryCollection" else ():
        yield from _polygons(part)
    if kind in ("Polygon", "MultiPolygon"):
        for rings in [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]:
            yield [np.array(ring, float)[:, :2] for ring in rings]


def _regions(path: Path) -> list[tuple[str, list[list[np.ndarray]]]]:
    """The class and the polygons of each annotation, as QuPath exports them."""
    content = json.loads(path.read_bytes())
    regions = []
    for feature in content if isinstance(content, list) else content.get("features", [content]):
        properties = feature.get("properties") or {}
        named = properties.get("classification") or properties.get("name") or ""
        if isinstance(named, dict):
            named = named.get("name") or ": ".join(named.get("names", ()))
        is_drawn = properties.get("objectType", "annotation") == "annotation"  # and not a detected cell
        if is_drawn and (polygons := list(_polygons(feature["geometry"]))):
            regions.append((str(named).strip(), polygons))
    if unnamed := sum(not name for name, _ in regions):
        warn(f"{path}: left out {unnamed} regions that have no class and no name")
    return [region for region in regions if region[0]]


def _inside(rings: Sequence[np.ndarray], width: int, height: int) -> np.ndarray:
    """(height, width): the pixels whose middle has an odd number of edges to its left."""
    crossings = np.zeros((height, width + 1), np.uint8)
    for ring in rings:
        (x, y), (next_x, next_y) = ring.T, np.roll(ring, -1, axis=0).T
        first, stop = np.ceil(np.sort([y, next_y], axis=0) - 0.5).clip(0, height).astype(np.int64)
        edges = np.repeat(np.arange(len(ring)), stop - first)
        rows = np.arange(len(edges)) - np.repeat(np.cumsum(stop - first) - stop, stop - first)
        at = x[edges] + (rows + 0.5 - y[edges]) * (next_x - x)[edges] / (next_y - y)[edges]
        np.bitwise_xor.at(crossings, (rows, np.ceil(at - 0.5).clip(0, width).astype(np.int64)), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1] > 0


def _polygon_labels(path: Path, section: Section, scale: float) -> list[str]:
    (corner, size), drawn = section.grids()[0], []
    if size.prod(dtype=float) > _MOST_PIXELS:
        raise MsimgError(
            f"the section's grid, {size[0]} × {size[1]}, is over the limit of {_MOST_PIXELS:,} pixels"
        )
    x, y = (section.pixels - corner).T
    for name, polygons in _regions(path):
        points = np.concatenate([ring for rings in polygons for ring in rings]) / scale
        if not (np.abs(points - size / 2) <= size * (0.5 + _OVERSHOOT) + 1).all():
            raise MsimgError(
                f"a region of {name} reaches {points[:, 0].max():.0f}, {points[:, 1].max():.0f}, and the "
                f"section is {size[0]} × {size[1]} pixels; if drawn on a larger image, give --mask-scale"
            )
        insides = (_inside([ring / scale for ring in rings], *size)[y, x] for rings in polygons)
        drawn.append((name, np.flatnonzero(np.any(list(insides), axis=0))))
    labels, is_drawn = np.full(len(x), "", object), np.zeros(len(x), bool)
    for name, pixels in sorted(drawn, key=lambda region: -len(region[1])):
        # A region within another replaces it there. Where two classes merely overlap, neither is certain.
        is_nested = is_drawn[pixels].sum() >= _NESTED * len(pixels)
        is_clear = is_nested | ~is_drawn[pixels] | (labels[pixels] == name)
        labels[pixels], is_drawn[pixels] = np.where(is_clear & (name != "Ignore*"), name, ""), True
    return list(labels)


def mask_labels(path: Path, section: Section, scale: float | None = None) -> list[str]:
    """The label of each of the section's pixels; empty where no region was drawn."""
    is_json = path.suffix.lower() in _JSON
    if scale is not None and not (is_json and 0 < scale < np.inf):
        raise UsageError(
            "--mask-scale takes a number above 0, and is for GeoJSON; an image's size shows its own"
        )
    try:
        labels = _polygon_labels(path, section, scale or 1) if is_json else _image_labels(path, section)
    except MsimgError as failure:
        raise MsimgError(f"{path}: {failure}") from None
    except FileNotFoundError:
        raise MsimgError(f"{path}: no such mask; check the path") from None
    except Exception as failure:  # Pillow meets a damaged file with any exception at all
        raise MsimgError(f"{path}: not a PNG, TIFF or GeoJSON mask, or damaged ({failure})") from None
    if not any(labels):
        raise MsimgError(f"{path}: no region with a class lies on the section's pixels")
    return labels


def _masked(file: RawFile, mask: Path, options: MaskOptions) -> RawFile:
    section, whole = Section.read(file.path, options.reader, options.channel), file.sample
    labels = mask_labels(mask, section, options.scale)
    if whole.label and len(set(labels) - {""}) == 1 and mask.suffix.lower() not in _JSON:
        labels = [label and whole.label for label in labels]  # the mask marks the tissue of that class
    columns = {name: cell for name, cell in whole.columns.items() if name.lower() != "mask"}
    facts = whole.group or whole.id, whole.batch, whole.split, whole.file, columns
    pixels: dict[tuple[int, ...], Sample] = {
        (x, y): Sample(whole.id and scan_id(whole.id, (x, y)), label, *facts)
        for (x, y), label in zip(section.pixels.tolist(), labels, strict=True)
        if label
    }
    note(f"{file.path.name}: {len(pixels):,} of {len(labels):,} pixels lie in the regions of {mask.name}")
    return replace(file, pixels=pixels)


def with_masks(
    sources: Sequence[Source], sheets: Sequence[str], options: MaskOptions
) -> tuple[list[Source], list[str]]:
    """Each section that has a mask, as its labelled pixels; and what describes each source."""
    if options.path:
        for missing in (source for source in sources if isinstance(source, BadInput)):
            raise MsimgError(missing.message)
        if len(sources) != 1 or not isinstance(sources[0], RawFile) or sources[0].pixels:
            raise UsageError(
                "--mask takes one imzML file; for several, give a sheet with `file` and `mask` columns"
            )
        return [_masked(sources[0], options.path, options)], ["--mask"]
    masked = list(sources)
    for number, (source, sheet) in enumerate(zip(sources, sheets, strict=True)):
        if isinstance(source, RawFile) and source.path.suffix.lower() == ".imzml" and not source.pixels:
            for name in (
                cell for column, cell in source.sample.columns.items() if cell and column.lower() == "mask"
            ):
                masked[number] = _masked(source, locate_files(Path(sheet), [name])[name], options)
    if options.scale is not None and all(new is old for new, old in zip(masked, sources, strict=True)):
        raise UsageError("--mask-scale needs a mask")
    return masked, list(sheets)
