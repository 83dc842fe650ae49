"""Write commands.md from the commands' own help. A test holds the page to this."""

from collections.abc import Iterator
from pathlib import Path

from typer.main import get_command

from msimg_cli.cli import build_app

PAGE = Path(__file__).with_name("commands.md")
OPENING = """# Commands

Results go to stdout, and progress and messages to stderr. The exit status is 0 when all was done, 1 when
an input or the work failed, and 2 for a wrong command line. In a batch, one bad file never stops the others.

| Environment variable | Effect |
|---|---|
| `MSIMG_JOBS` | The default of `--jobs`. |
| `MSIMG_NO_REPORT` | If set, training writes no `report.html`. |
| `MSIMG_DEBUG` | If set, a failure shows its traceback. |

[The zoo](zoo.md) has those for catalogues and the hub.
"""


def _sections(group, parent) -> Iterator[str]:
    for name, command in group.commands.items():
        context = command.make_context(name, [], parent, resilient_parsing=True, terminal_width=110)
        if hasattr(command, "commands"):
            yield from _sections(command, context)
        else:
            title = context.command_path.removeprefix("msimg ")
            yield f"\n## {title}\n\n```text\n{command.get_help(context)}\n```\n"


def page() -> str:
    root = get_command(build_app())
    return OPENING + "".join(_sections(root, root.make_context("msimg", [], resilient_parsing=True)))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
