"""`msimg plugins`."""

from typing import Annotated

from typer import Exit, Option


def run(
    check: Annotated[
        bool, Option("--check", help="Load each plugin, and fail if one is broken or a name is taken twice.")
    ] = False,
) -> None:
    """List the installed readers, dialects, representations, backbones and baselines."""
    from msimg_cli.commands.plugin_checks import installed_plugins
    from msimg_cli.system import console

    found = installed_plugins(check)
    rows = [(plugin.kind, plugin.name, plugin.provider, plugin.status) for plugin in found]
    console.result_table([("kind", "name", "from", "status" if check else ""), *rows])
    faults = [plugin.fault for plugin in found if plugin.fault]
    for fault in dict.fromkeys(faults):
        (console.error if check else console.warn)(fault)
    if check and faults:
        raise Exit(1)
