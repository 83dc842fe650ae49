"""`msimg explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from msimg_cli.commands import options


def run(
    model: options.ModelName,
    dataset: options.DatasetPath,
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

    from msimg_cli import console, parallel
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.explanation.request import explain
    from msimg_cli.explanation.table import SIGNATURE, marker_rows, marker_table, write_markers
    from msimg_cli.hub.resolve import resolve_model
    from msimg_cli.inference.model import Model
    from msimg_cli.outputs import output_file

    parallel.configure(jobs)
    with ExitStack() as outputs:
        if output:
            output = outputs.enter_context(output_file(output, force, SIGNATURE))
        if plot:
            from msimg_cli.reports.figures import picture_file
            from msimg_cli.reports.marker_plots import plot_markers

            plot = outputs.enter_context(picture_file(plot, force))
        explanation = explain(Model.open(resolve_model(model)), open_dataset(dataset), top, sample)
        rows = marker_rows(explanation, top)
        if output:
            write_markers(output, rows)
        if plot:
            plot_markers(explanation, rows, plot)
    console.result_table(marker_table(rows))
