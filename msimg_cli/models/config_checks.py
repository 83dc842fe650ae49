"""Telling a damaged or edited config.json from the one that was saved."""

import hashlib
import json
import math
import re

from msimg_cli.system.json_files import Json

SEAL = "seal"
_TYPES = {
    "kind": str,
    "classes": list,
    "learner": str,
    "temperature": int | float,
    "binning": dict,
    "members": list,
    "lineage": list,
    "files": dict,
}
# Folders and a name of plain characters, none starting with a dot: no root, no drive, no "..".
_INSIDE = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)


def sealed(config: Json) -> Json:
    """`config` with a checksum of all its other keys. Whatever writes a config.json calls this last."""
    rest = {key: value for key, value in config.items() if key != SEAL}
    text = json.dumps(rest, sort_keys=True, default=lambda number: number.tolist())
    return rest | {SEAL: hashlib.sha256(text.encode()).hexdigest()}


def _agrees_with_itself(config: Json) -> bool:
    """Format 1 has no checksum, but says some things twice and follows rules that an edit will break."""
    classes, shares = config["classes"], [member["share"] for member in config["members"]]
    binning = config["binning"]
    points, n_bins, width = binning["mz_points"], binning["n_bins"], binning["mz_max"] - binning["mz_min"]
    return (
        classes == config["lineage"][-1]["classes"] == sorted(set(classes))
        and min(shares) >= 0
        and math.isclose(sum(shares), 1, rel_tol=1e-3)
        and 0 < config["temperature"] < math.inf
        and (not config["novelty"] or len(config["novelty"]["limits"]) == 3)
        and (
            len(points) == n_bins
            if points
            else n_bins - 1.01 < width / binning["bin_size_da"] < n_bins + 0.01
        )
    )


def config_fault(config: Json) -> str:
    """Why this config.json cannot be trusted, or empty text."""
    if wrong := [key for key, kind in _TYPES.items() if not isinstance(config.get(key), kind)]:
        return f"damaged, it lacks {', '.join(wrong)}"
    if not config["members"]:
        return "damaged, it lacks members"
    if outside := [name for name in config["files"] if not _INSIDE.fullmatch(name)]:
        return f"names a file outside the model's folder, {outside[0]}"
    is_unsealed = config["format_version"] == 1 and SEAL not in config
    try:
        is_intact = _agrees_with_itself(config) if is_unsealed else sealed(config) == config
    except (LookupError, TypeError, ValueError, ArithmeticError):
        is_intact = False
    return "" if is_intact else "damaged or edited since the model was saved"
