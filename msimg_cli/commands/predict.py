"""msimg predict"""

from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Argument, Exit, Option

from msimg_cli.commands import options

_INPUTS_HELP = get_args(options.Inputs)[1].help


def run(
    model: options.ModelName,
    inputs: Annotated[list[str] | None, Argument(metavar="INPUT...", help=_INPUTS_HELP)] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The file to write. Default: stdout.")
    ] = None,
    format: Annotated[
        Literal["csv", "jsonl"] | None, Option(help="Default: jsonl if FILE ends in .jsonl, else csv.")
    ] = None,
    per_scan: Annotated[bool, Option("--per-scan", help="One row for each scan or pixel of a file.")] = False,
    by_group: Annotated[bool, Option("--by-group", help="One row for each group of the sheet.")] = False,
    watch: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Answer each file that arrives here. With -o, a restart carries on."),
    ] = None,
    convert: Annotated[
        str | None,
        Option(
            metavar="CMD",
            help="With --watch: run this on each file first, with no shell. It takes {input}, and writes "
            "{output} (an mzML file) or into {outdir}.",
        ),
    ] = None,
    pattern: Annotated[str, Option(metavar="GLOB", help="With --watch: only names that fit.")] = "*",
    settle: Annotated[
        float,
        Option(
            min=0,
            metavar="SECONDS",
            help="With --watch: how long a file with no end mark must stay unchanged to count as complete.",
        ),
    ] = 10,
    device: options.RuntimeDevice = "cpu",
    force: options.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """Classify samples with a trained model: one row each, in the order given."""
    from msimg_cli.system import parallel
    from msimg_cli.system.errors import UsageError

    if bool(inputs) == bool(watch):
        raise UsageError("give either INPUT... or --watch FOLDER")
    if watch and by_group:
        raise UsageError("--by-group needs the groups of a sample sheet, which --watch does not have")
    if not watch and (convert is not None or pattern != "*"):
        raise UsageError("--convert and --pattern work only with --watch FOLDER")
    parallel.configure(jobs)
    parallel.without_blas_threads()

    from msimg_cli.prediction.api import load_model
    from msimg_cli.prediction.printing import line_writer, write_rows
    from msimg_cli.prediction.rows import Rows

    predictor = load_model(model, device)
    rows = Rows(
        predictor.classes,
        format or ("jsonl" if output and output.suffix.lower() == ".jsonl" else "csv"),
        per_scan,
    )
    if watch:
        from msimg_cli.prediction.answers import Answerer
        from msimg_cli.prediction.watch.converter import Converter
        from msimg_cli.prediction.watch.watcher import WatchSettings, watch_folder

        converter = None if convert is None else Converter.parse(convert)
        settings = WatchSettings(watch.resolve(), settle, pattern, converter, output and output.resolve())
        failures = watch_folder(Answerer(predictor.model, per_scan), rows, settings, force)
    else:
        with line_writer(output, force) as write:
            predictions = predictor.stream(inputs or (), per_scan=per_scan, by_group=by_group)
            failures = write_rows(predictions, rows, write)
    if failures:
        raise Exit(1)
