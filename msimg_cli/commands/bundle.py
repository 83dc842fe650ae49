"""msimg bundle"""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from msimg_cli.commands import options


def run(
    model: options.ModelName,
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="The folder to write.")],
    platform: Annotated[
        Literal["windows", "linux"] | None, Option(help="The PC's system, on x86-64. Default: as here.")
    ] = None,
    python: Annotated[
        str | None, Option(metavar="VERSION", help="The PC's Python, such as 3.12. Default: as here.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Make a folder from which msimg and a model are installed on a PC with no network."""
    from msimg_cli.models.hub.bundle import write_bundle
    from msimg_cli.models.hub.resolve import resolve_model
    from msimg_cli.system import console
    from msimg_cli.system.errors import UsageError

    version = re.fullmatch(r"(3\.(?:1[1-9]|[2-9]\d))(\.\d+)?", python or "")
    if python is not None and not version:
        raise UsageError(f"--python {python}: give a version from 3.11 on, such as 3.12")
    write_bundle(resolve_model(model), output, platform, version[1] if version else None, force)
    console.result(f"{output}: copy this folder to the PC, and there run: python install.py")
