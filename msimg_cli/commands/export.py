"""msimg export"""

from pathlib import Path
from typing import Annotated

from typer import Option

from msimg_cli.commands import options


def run(
    dataset: options.DatasetPath,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The table to write: .csv or .tsv.")
    ],
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="Give the features as this model prepares them.")
    ] = None,
    facts: Annotated[
        Path | None,
        Option(metavar="FILE", help="Put the facts but the label into this second table, for MetaboAnalyst."),
    ] = None,
    force: options.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """Write a dataset as a table: a row for each sample, with its facts and its features."""
    from tempfile import TemporaryDirectory

    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.reports.feature_table import export_table
    from msimg_cli.system import console, parallel
    from msimg_cli.system.errors import ReportedError

    parallel.configure(jobs)
    samples, opened, has_failures = open_dataset(dataset), None, False
    with TemporaryDirectory() as folder:
        if model:
            from msimg_cli.datasets.inputs.resolve import resolve_inputs
            from msimg_cli.prediction.api import load_model
            from msimg_cli.prediction.cohort import on_model_axes

            opened = load_model(model).model
            samples, failed = on_model_axes(resolve_inputs([str(dataset)]), opened, Path(folder, "binned"))
            has_failures = bool(failed)
        console.result(f"{output}: {export_table(samples, opened, output, facts, force)}")
    if has_failures:
        raise ReportedError
