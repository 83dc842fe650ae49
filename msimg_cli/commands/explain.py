"""`msimg explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from msimg_cli.commands import options


def run(
    model: options.ModelName,
    dataset: Annotated[
        str, Argument(metavar="DATASET", help="A dataset, or a sheet, folder or table of raw samples.")
    ],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Write the markers as CSV.")
    ] = None,
    top: Annotated[int, Option(min=1, max=1000, metavar="N", help="Markers to list.")] = 20,
    sample: Annotated[
        str | None, Option(metavar="ID|FILE", help="Explain the answer for one sample or raw file.")
    ] = None,
    plot: options.Plot = None,
    force: options.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """List the m/z and time windows that a model's answers rest on."""
    from contextlib import ExitStack
    from tempfile import TemporaryDirectory

    from msimg_cli.datasets.inputs.resolve import resolve_inputs
    from msimg_cli.markers.request import explain
    from msimg_cli.markers.table import SIGNATURE, marker_rows, marker_table, write_markers
    from msimg_cli.models.hub.resolve import resolve_model
    from msimg_cli.models.model import METRICS, Model
    from msimg_cli.prediction.cohort import on_model_axes
    from msimg_cli.reports.wording import marker_caution
    from msimg_cli.system import console, parallel
    from msimg_cli.system.errors import UsageError
    from msimg_cli.system.json_files import read_json
    from msimg_cli.system.outputs import output_file

    if output and output.suffix.lower() in (".png", ".svg", ".jpg", ".jpeg", ".pdf", ".html", ".xlsx"):
        raise UsageError(f"{output}: -o writes CSV, so name it .csv; --plot draws the markers")
    parallel.configure(jobs)
    with ExitStack() as stack:
        if output:
            output = stack.enter_context(output_file(output, force, SIGNATURE))
        if plot:
            from msimg_cli.reports.figures import picture_file
            from msimg_cli.reports.marker_plots import plot_markers

            plot = stack.enter_context(picture_file(plot, force))
        opened = Model.open(resolve_model(model))
        opened.load()
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        samples, failed = on_model_axes(
            resolve_inputs([dataset], binning=opened.binning), opened, scratch / "binned"
        )
        explanation = explain(opened, samples, dataset, top, sample)
        rows = marker_rows(explanation, top)
        if output:
            write_markers(output, rows)
        if plot:
            plot_markers(explanation, rows, samples, plot)
        del samples, explanation  # on Windows, their mapped files could not be removed
    console.result_table(marker_table(rows))
    if not rows:
        console.note("found no ion that differs between the classes")
    metrics = opened.folder / METRICS
    if metrics.is_file() and (caution := marker_caution(read_json(metrics))):
        console.warn(caution)
    if failed:
        raise Exit(1)
