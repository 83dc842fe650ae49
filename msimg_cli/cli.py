"""The `msimg` command: finds the subcommand, and turns failures into one line and an exit status."""

import gc
import io
import os
import re
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from msimg_cli import __version__
from msimg_cli.commands.options import Invocation
from msimg_cli.system import console, parallel
from msimg_cli.system.errors import MsimgError, ReportedError, UsageError
from msimg_cli.system.paths import unlimited_argument, unlimited_if_long

COMMANDS = (
    *("demo", "info", "bin", "select-patches", "build-tensors"),
    *("train", "transfer", "cumulate", "baseline", "predict", "evaluate", "adapt"),
    *("explain", "export", "sweep", "compare", "plugins", "zoo", "bundle"),
)


def _show_version(asked: bool) -> None:
    if asked:
        console.result(f"msimg {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """From raw mass-spectrometry files to a classifier you can trust. Start with `msimg demo`."""


def _unlimited(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_unlimited(name, one) for one in value]
    if isinstance(value, Path):
        return unlimited_if_long(value)
    return unlimited_argument(value) if value and name in ("inputs", "path", "dataset") else value


def _with_long_paths(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` its long paths in the form that Windows accepts."""
    return wraps(command)(lambda **given: command(**{name: _unlimited(name, given[name]) for name in given}))


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """Each command module has either a function `run` or, for a group of commands, a Typer `app`."""
    app = typer.Typer(
        name="msimg",
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in names:
        module = import_module(f"msimg_cli.commands.{name.replace('-', '_')}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(_with_long_paths(module.run) if os.name == "nt" else module.run)
    return app


def _explain(failure: Exception) -> str | None:
    """The line for a failure that is not a fault of msimg."""
    from msimg_cli.plugins import TRAINING_PACKAGES

    if isinstance(failure, MsimgError):
        return str(failure)
    if os.name == "nt" and re.search("DLL load failed|Could not find.* module|llvmlite.dll", str(failure)):
        return (
            f"{str(failure).splitlines()[0]} Most often MSVCP140.dll is missing; "
            "install Microsoft's Visual C++ Redistributable (vc_redist.x64.exe)"
        )
    if isinstance(failure, PermissionError) and failure.filename and os.name == "nt":
        return f"{failure.filename}: access is denied; if a program such as Excel has it open, close it"
    if isinstance(failure, OSError):
        return f"{failure.filename}: {failure.strerror}" if failure.filename else str(failure)
    if isinstance(failure, ModuleNotFoundError) and (failure.name or "").split(".")[0] in TRAINING_PACKAGES:
        return 'this command needs the train extra of msimg; install it with: pip install ".[train]"'
    if isinstance(failure, MemoryError) or type(failure).__name__ == "OutOfMemoryError":
        return "out of memory; try fewer --jobs, a smaller --batch-size or larger bins"
    return None


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    names = (arguments[0],) if arguments and arguments[0] in COMMANDS else COMMANDS
    try:
        build_app(names)(arguments, prog_name="msimg", obj=Invocation(arguments, run))
    except SystemExit as end:
        return int(end.code or 0)
    except ReportedError:
        return 1
    except Exception as failure:
        message = _explain(failure)
        if message is None or os.environ.get("MSIMG_DEBUG"):
            raise
        console.error(message)
        return 2 if isinstance(failure, UsageError) else 1
    finally:
        parallel.disconnect()
    return 0


def main() -> None:
    # On Windows a pipe would be cp1252, which lacks most letters. There this encoding is UTF-8.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            errors = "surrogateescape" if stream is sys.stdin else "backslashreplace"
            stream.reconfigure(encoding=sys.getfilesystemencoding(), errors=errors)
    status = run(sys.argv[1:])
    gc.freeze()  # or leaving would search every object of torch and numba for cycles
    sys.exit(status)
