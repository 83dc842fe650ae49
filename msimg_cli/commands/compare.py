"""`msimg compare`."""

from typing import Annotated

from typer import Argument, Option


def run(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="Models, or folders that `msimg evaluate` wrote.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Put models in one table, and test each against the best where they were scored on the same folds."""
    from msimg_cli.datasets.inputs.discovery import expand
    from msimg_cli.evaluation.comparison import compare
    from msimg_cli.models.hub.resolve import resolve_model
    from msimg_cli.reports.wording import comparison_table
    from msimg_cli.system import console
    from msimg_cli.system.json_files import json_text

    names = []
    for name in models:
        _, matches = expand(name) or (None, [])  # the shells of Windows leave a glob as it is
        names += [str(match) for match in matches if match.is_dir()] or [name]
    rows = compare({name: resolve_model(name) for name in names})
    if as_json:
        console.result(json_text(rows, indent=None))
        return
    console.result_table(comparison_table(rows))
    for row in rows:
        if row["note"]:
            console.note(f"{row['model']}: {row['note']}")
