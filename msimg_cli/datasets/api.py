"""`msimg bin` as a function."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

from msimg_cli import plugins
from msimg_cli.datasets.binning import Mode, Rows
from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import BuildResult, build_dataset
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.datasets.inputs.masks import MaskOptions
from msimg_cli.datasets.inputs.resolve import resolve_with_origins
from msimg_cli.datasets.inputs.sources import BadInput, RawFile
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.readers.scans import POLARITY_NAMES
from msimg_cli.system.errors import MsimgError, UsageError

AnyPath = str | PathLike[str]
POLARITIES = {name: sign for sign, name in POLARITY_NAMES.items()}


def _check(request: BinRequest) -> None:
    for option, span in (("--mz", request.mz_range), ("--rt", request.rt_range_s)):
        if span and not (len(span) == 2 and 0 <= span[0] < span[1] < math.inf):
            raise UsageError(f"{option}: give LO:HI, two numbers with the lower first, such as 100:1000")
    if request.bin_size_da is not None and request.n_bins is not None:
        raise UsageError("give --bin-size or --bins, not both")
    for option, size in (("--bin-size", request.bin_size_da), ("--bins", request.n_bins)):
        if size is not None and not 0 < size < math.inf:
            raise UsageError(f"{option} {size:g}: give a number above 0")
    if request.min_tic is not None and not math.isfinite(request.min_tic):
        raise UsageError(f"--min-tic {request.min_tic:g}: give a number")
    if request.mode not in (None, "runs", "spectra", "scans") or request.rows not in (None, "time", "scans"):
        raise UsageError("--as is runs, spectra or scans, and --rows is time or scans")


def bin_inputs(
    inputs: list[str], output: Path, request: BinRequest, masks: MaskOptions, force: bool, keep_absent: bool
) -> BuildResult:
    _check(request)
    request = replace(request, reader=request.reader and plugins.canonical_name("readers", request.reader))
    masks = replace(masks, reader=request.reader, channel=request.channel)
    # A dataset's feature names tell which way round a new table of compounds lies.
    earlier = open_dataset(output).binning if DATASET_FOLDER.holds(output) and not force else None
    sources, origins = resolve_with_origins(inputs, request.labelling, earlier, masks)
    if (request.channel or request.reader) and not any(
        isinstance(one, RawFile | BadInput) for one in sources
    ):
        raise UsageError(
            f"{'--channel' if request.channel else '--reader'} is for raw files, and none is given"
        )
    if request.mode in ("runs", "spectra") and any(getattr(source, "pixels", None) for source in sources):
        raise UsageError(f"each labelled pixel is a sample, so --as {request.mode} does not apply")
    return build_dataset(sources, output, request, force, origins, keep_absent)


def bin_files(
    inputs: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    *,
    mode: Mode | None = None,
    mz: tuple[float, float] | None = None,
    bin_size: float | None = None,
    bins: int | None = None,
    rt: tuple[float, float] | None = None,
    rows: Rows | None = None,
    polarity: Literal["positive", "negative"] | None = None,
    channel: str | None = None,
    min_tic: float | None = None,
    profile: bool | None = None,
    mask: AnyPath | None = None,
    mask_scale: float | None = None,
    label_column: str = "label",
    relabel: Mapping[str, str] | None = None,
    exclude: Iterable[str] = (),
    reader: str | None = None,
    force: bool = False,
    keep_absent: bool = False,
) -> Dataset:
    """Bin raw files or tables into the dataset folder `output`, or add them to it, and open it.

    `inputs` are sample sheets, files, folders, globs, wide tables or datasets. The keywords are the options
    of `msimg bin`: `mode` is its `--as`, `mz` a range of m/z, `bin_size` in Da and `rt` a range in seconds.
    If an input fails, the others are stored, and then `MsimgError` is raised.

    >>> from pathlib import Path
    >>> from msimg_cli import bin_files
    >>> for name, height in [("one", 5), ("two", 7)]:
    ...     _ = Path(f"{name}.txt").write_text(f"mz,intensity\\n100.2,{height}\\n102.7,1\\n")
    >>> dataset = bin_files(["one.txt", "two.txt"], "spectra", mz=(100, 104), bin_size=1)
    >>> dataset.ids, dataset[1].tolist()
    (['one', 'two'], [7.0, 0.0, 1.0, 0.0])
    """
    if polarity not in (None, *POLARITIES):
        raise UsageError(f"polarity {polarity!r}: give positive or negative")
    excluded = frozenset([exclude] if isinstance(exclude, str) else exclude)
    request = BinRequest(
        mode=mode,
        mz_range=mz and (float(mz[0]), float(mz[1])),
        bin_size_da=bin_size and float(bin_size),
        n_bins=bins,
        rt_range_s=rt and (float(rt[0]), float(rt[1])),
        rows=rows,
        polarity=POLARITIES.get(polarity or ""),
        min_tic=min_tic,
        profile=profile,
        reader=reader,
        channel=channel,
        labelling=Labelling(label_column, dict(relabel or {}), excluded),
    )
    names = list(map(str, [inputs] if isinstance(inputs, str | PathLike) else inputs))
    masks = MaskOptions(Path(mask) if mask else None, mask_scale)
    built = bin_inputs(names, Path(output), request, masks, force, keep_absent)
    if built.failures:
        raise MsimgError(
            f"{built.failures[0][1]} ({len(built.failures):,} failed; the others are in {output})"
        )
    return open_dataset(output)
