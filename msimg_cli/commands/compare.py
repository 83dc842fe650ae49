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
    from msimg_cli import console
    from msimg_cli.evaluation.comparison import compare, comparison_table
    from msimg_cli.hub.resolve import resolve_model
    from msimg_cli.storage import json_text

    rows = compare({name: resolve_model(name) for name in models})
    if as_json:
        console.result(json_text(rows, indent=None))
        return
    console.result_table(comparison_table(rows))
    for row in rows:
        if row["note"]:
            console.note(f"{row['model']}: {row['note']}")
