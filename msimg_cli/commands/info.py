"""msimg info"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from msimg_cli.commands import options
from msimg_cli.system.errors import UsageError

if TYPE_CHECKING:
    from msimg_cli.datasets.inputs.masks import MaskOptions

_MOST_LISTED = 12  # --json has all


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_text(item)}" for name, item in value.items())
    if isinstance(value, list) and len(value) > _MOST_LISTED:
        return f"{len(value):,}: {_text([*value[: _MOST_LISTED - 2], '...', value[-1]])}"
    if isinstance(value, list):
        return ("; " if value and isinstance(value[0], dict) else ", ").join(map(_text, value))
    return f"{value:.7g}" if isinstance(value, float) else "" if value is None else str(value)


def _draw(path: Path, kind: str, drawing: "MaskOptions", target: Path, force: bool) -> None:
    if kind not in ("raw", "dataset"):
        raise UsageError("--plot draws a raw file or a dataset; a model's pictures are in its report.html")
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.reports.dataset_plots import plot_dataset
    from msimg_cli.reports.figures import picture_file
    from msimg_cli.reports.raw_plots import plot_raw_file

    with picture_file(target, force) as draft:
        if kind == "raw":
            plot_raw_file(path, drawing.reader, draft, drawing)
        else:
            plot_dataset(open_dataset(path), draft)


def run(
    path: Annotated[str, Argument(metavar="PATH", help="A raw file, a table, a dataset or a model.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    plot: options.Plot = None,
    reader: options.Reader = None,
    channel: Annotated[
        str | None, Option(metavar="NAME", help="Describe this series of scans of a raw file.")
    ] = None,
    mask: Annotated[
        Path | None,
        Option(metavar="FILE", help="Count the pixels in these regions, and draw them with --plot."),
    ] = None,
    mask_scale: Annotated[
        float | None, Option(metavar="N", help="GeoJSON was drawn on an image N times the section's size.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Describe a raw file, a table, a dataset or a model."""
    from msimg_cli.datasets.inputs.masks import MaskOptions
    from msimg_cli.reports import descriptions
    from msimg_cli.system import console
    from msimg_cli.system.json_files import json_text

    kind = descriptions.kind_of(path)
    if channel and kind != "raw":
        raise UsageError("--channel is for a raw file")
    if (mask or mask_scale) and not (mask and kind == "raw"):
        raise UsageError("--mask is for an imaging section, and --mask-scale needs --mask")
    described = descriptions.describe(path, kind, reader, channel)
    masking = MaskOptions(mask, mask_scale, reader, channel)
    if mask:
        described |= descriptions.regions_of(Path(path), mask, masking)
    if plot:
        _draw(Path(path), kind, masking, plot, force)
    if as_json:
        print(json_text(described))
    else:
        described |= {"binning": None, "problems": console.some(described.get("problems", ()), 2)}
        console.result_table([(key, text) for key, value in described.items() if (text := _text(value))])
