"""msimg bin"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from msimg_cli.commands import options
from msimg_cli.system.errors import ReportedError, UsageError


def _range(option: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise UsageError(f"{option} {text}: give LO:HI, two numbers such as 100:1000") from None
    return low, high


def run(
    inputs: options.Inputs,
    output: options.DatasetOutput,
    mode: Annotated[
        Literal["runs", "spectra", "scans"] | None,
        Option(
            "--as", help="A sample is a run, a file's summed spectrum, or each scan. Default: by the data."
        ),
    ] = None,
    mz: Annotated[str | None, Option(metavar="LO:HI", help="The m/z range. Default: the data's.")] = None,
    bin_size: Annotated[float | None, Option(metavar="DA", help="Default: by the data's resolution.")] = None,
    bins: Annotated[int | None, Option(min=1, metavar="N", help="A fixed number of bins.")] = None,
    rt: Annotated[str | None, Option(metavar="LO:HI", help="Keep scans in this range of seconds.")] = None,
    rows: Annotated[
        Literal["time", "scans"] | None,
        Option(help="Rows of a run lie on a common time grid (the default), or are its scans."),
    ] = None,
    polarity: Annotated[Literal["positive", "negative"] | None, Option(help="Keep only these scans.")] = None,
    channel: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Which scans to take from files that hold several series, such as -45V, FTMS, function1 or "
            "plane2. `msimg info` lists them.",
        ),
    ] = None,
    min_tic: Annotated[
        float | None, Option(metavar="X", help="Keep scans whose total ion count is above this.")
    ] = None,
    profile: Annotated[
        bool | None,
        Option(
            "--profile/--centroid", help="What spectra are, where a file does not say. Default: by spacing."
        ),
    ] = None,
    mask: Annotated[
        Path | None,
        Option(metavar="FILE", help="Label a section's pixels by a label image (PNG, TIFF) or by GeoJSON."),
    ] = None,
    mask_scale: Annotated[
        float | None, Option(metavar="N", help="GeoJSON was drawn on an image N times the section's size.")
    ] = None,
    label_column: options.LabelColumn = "label",
    relabel: options.Relabel = None,
    exclude: options.Exclude = None,
    reader: options.Reader = None,
    force: Annotated[bool, Option("--force", help="Replace the dataset instead of adding to it.")] = False,
    keep_absent: Annotated[
        bool, Option("--keep-absent", help="Keep earlier samples that their sheet, table or folder has lost.")
    ] = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Bin raw files or tables into a dataset, or add them to one."""
    from msimg_cli.datasets.api import POLARITIES, bin_inputs
    from msimg_cli.datasets.building.axes import BinRequest, describe_axes
    from msimg_cli.datasets.inputs.labelling import parse_labelling
    from msimg_cli.datasets.inputs.masks import MaskOptions
    from msimg_cli.system import console, parallel

    request = BinRequest(
        mode=mode,
        mz_range=_range("--mz", mz),
        bin_size_da=bin_size,
        n_bins=bins,
        rt_range_s=_range("--rt", rt),
        rows=rows,
        polarity=POLARITIES.get(polarity or ""),
        min_tic=min_tic,
        profile=profile,
        reader=reader,
        channel=channel,
        labelling=parse_labelling(label_column, relabel, exclude),
    )
    parallel.configure(jobs, cluster)
    built = bin_inputs(inputs, output, request, MaskOptions(mask, mask_scale), force, keep_absent)
    count = len(built.entries)
    news = f", {built.n_new:,} newly binned" if built.n_new != count else ""
    failed = f", {len(built.failures):,} failed" if built.failures else ""
    console.result(f"{output}: {count:,} samples as {built.binning.mode}{news}{failed}")
    console.result(describe_axes(built.binning))
    if built.failures:
        raise ReportedError
