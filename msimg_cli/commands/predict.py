"""msimg predict"""

from contextlib import ExitStack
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
    by_group: Annotated[
        bool, Option("--by-group", help="One row for each group of the sheet or of --group-pattern.")
    ] = False,
    group_pattern: Annotated[
        str | None,
        Option(
            metavar="REGEX",
            help='With --by-group: the part of a sample\'s name in brackets is its group, as in "(.+)_rep".',
        ),
    ] = None,
    page: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also show the answers on a page that refreshes itself."),
    ] = None,
    map_file: Annotated[
        Path | None, Option("--map", metavar="FILE.png", help="With --per-scan: draw each section's classes.")
    ] = None,
    smooth: Annotated[
        bool, Option("--smooth", help="With --per-scan: average each pixel with the eight around it.")
    ] = False,
    watch: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Answer each file that arrives here. With -o, a restart carries on."),
    ] = None,
    sheet: Annotated[
        Path | None,
        Option(metavar="FILE", help="With --watch: a sample sheet, whose files may arrive later."),
    ] = None,
    replicates: Annotated[
        int,
        Option(min=1, metavar="N", help="With --watch and --group-pattern: answer a group at its Nth file."),
    ] = 1,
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
    from msimg_cli.system.paths import real_path

    output = None if output == Path("-") else output
    of_watch = convert is not None or sheet or (pattern, settle, replicates) != ("*", 10, 1)
    for is_so, refusal in [
        (bool(inputs) == bool(watch), "give either INPUT... or --watch FOLDER"),
        (
            of_watch and not watch,
            "--convert, --pattern, --settle, --sheet and --replicates need --watch FOLDER",
        ),
        (per_scan and by_group, "ask for answers either per scan or by group"),
        (
            (map_file or smooth) and (watch or not per_scan),
            "--map and --smooth need --per-scan, and no --watch",
        ),
        (group_pattern is not None and not by_group, "--group-pattern needs --by-group"),
        (replicates > 1 and group_pattern is None, "--replicates needs --group-pattern"),
        (page and page.suffix.lower() not in (".html", ".htm"), "--page: name a file that ends in .html"),
        (page and output and real_path(page) == real_path(output), "--page and -o need a file each"),
    ]:
        if is_so:
            raise UsageError(refusal)
    parallel.configure(jobs)
    parallel.without_blas_threads()

    from msimg_cli.prediction import voting
    from msimg_cli.prediction.api import load_model
    from msimg_cli.prediction.printing import line_writer, write_rows
    from msimg_cli.prediction.rows import Rows
    from msimg_cli.prediction.watch import groups
    from msimg_cli.reports.page import claimed_page

    names = None if group_pattern is None else groups.parse_pattern(group_pattern)
    predictor = load_model(model, device)
    is_jsonl = output and output.suffix.lower() == ".jsonl"
    rows = Rows(predictor.classes, format or ("jsonl" if is_jsonl else "csv"), per_scan)
    with ExitStack() as outputs:
        shown = outputs.enter_context(claimed_page(page, predictor.model, force, watch)) if page else None
        if watch:
            from msimg_cli.prediction.answers import Answerer
            from msimg_cli.prediction.watch.converter import Converter
            from msimg_cli.prediction.watch.watcher import WatchSettings, watch_folder

            settings = WatchSettings(
                real_path(watch),
                settle,
                pattern,
                converter=None if convert is None else Converter.parse(convert),
                output=output and real_path(output),
                force=force,
                page=page and real_path(page),
                sheet=sheet and real_path(sheet),
                by_group=by_group,
                group_pattern=names,
                replicates=replicates,
            )
            answerer = Answerer(predictor.model, per_scan, keep_summaries=bool(page))
            failures = watch_folder(answerer, rows, settings, shown)
        else:
            predictions = predictor.stream(inputs or (), per_scan=per_scan, keep_summaries=bool(page))
            if smooth:
                from msimg_cli.prediction.smoothing import smoothed

                predictions = smoothed(predictions)
            if map_file:
                from msimg_cli.reports.section_map import section_map

                drawing = outputs.enter_context(section_map(map_file, predictor.classes, force))
                predictions = drawing.recorded(predictions)
            write = outputs.enter_context(line_writer(output, force))
            if shown:
                predictions = outputs.enter_context(shown).showing(predictions)
            if by_group:
                predictions = voting.by_group(groups.with_group(one, names) for one in predictions)
                predictions = shown.showing(predictions, are_groups=True) if shown else predictions
            failures = write_rows(predictions, rows, write)
    if failures:
        raise Exit(1)
