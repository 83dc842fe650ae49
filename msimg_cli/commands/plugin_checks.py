"""Every installed plugin, with what is wrong with it."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import EntryPoint

from msimg_cli import plugins

_REPRESENTATION = ("accepts", "fit", "restore", "state", "transform")
_EXTRAS = dict.fromkeys(plugins.TRAINING_PACKAGES, "train") | {"openreadout": "vendor"}


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    provider: str
    status: str = ""
    fault: str = ""  # one line


def _try_loading(group: plugins.Group, entry: EntryPoint) -> tuple[str, str]:
    """The status, and the cause if it is broken."""
    try:
        with redirect_stdout(sys.stderr):
            loaded = entry.load()
    except (Exception, SystemExit) as failure:
        if isinstance(failure, ModuleNotFoundError) and failure.name in _EXTRAS:
            return f"needs the {_EXTRAS[failure.name]} extra", ""
        return "broken", repr(failure)
    needed = _REPRESENTATION if group == "representations" else ("__call__",)
    lacking = [name for name in needed if not hasattr(loaded, name)]
    return ("broken", f"{entry.value} has no {', '.join(lacking)}") if lacking else ("ok", "")


def _describe(group: plugins.Group, entry: EntryPoint, rivals: list[EntryPoint], load: bool) -> Plugin:
    kind, name, provider = group.removesuffix("s"), entry.name.lower(), plugins.provider(entry)
    status, cause = _try_loading(group, entry) if load else ("", "")
    if cause:
        return Plugin(kind, name, provider, status, f"{kind} {name!r} from {provider} is broken: {cause}")
    if len(rivals) > 1 and provider != plugins.DISTRIBUTION:
        providers = " and ".join(sorted(map(plugins.provider, rivals)))
        fault = f"{kind} {rivals[0].name.lower()!r} is offered by both {providers}; uninstall one"
        return Plugin(kind, name, provider, "duplicate", fault)
    return Plugin(kind, name, provider, status)


def installed_plugins(load: bool) -> list[Plugin]:
    """Unless `load` is set, no plugin is imported, and only duplicates can be found."""
    return [
        _describe(group, entry, rivals, load)
        for group in plugins.GROUPS
        for rivals in plugins.installed(group).values()
        for entry in rivals
    ]
