"""`msimg zoo`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from msimg_cli.commands.options import Force, ModelName

app = Typer(help="List, download and publish models.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_models() -> None:
    """List the catalogue: the built-in names, and those in the files that MSIMG_CATALOGUE names."""
    from msimg_cli import console
    from msimg_cli.hub.catalogue import catalogue

    rows = [(entry.name, entry.availability, entry.description) for entry in catalogue().values()]
    console.result_table([("name", "weights", "description"), *rows])


@app.command()
def pull(
    model: ModelName,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FOLDER", help="Also copy it here, to carry to an offline PC."),
    ] = None,
    force: Force = False,
) -> None:
    """Download or update a model, check its hashes, and print its folder."""
    from msimg_cli import console
    from msimg_cli.hub.pull import copy_model
    from msimg_cli.hub.resolve import resolve_model
    from msimg_cli.inference.model import Model

    folder = resolve_model(model, refresh=True)
    Model.open(folder)
    if output:
        copy_model(folder, output, force)
    console.result(str(output or folder))
