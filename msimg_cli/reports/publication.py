"""What may leave the lab. Only what is listed here is published, so a new field starts as private."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from msimg_cli.evaluation.predictions import read_predictions
from msimg_cli.evaluation.subjects import read_subjects
from msimg_cli.models.config_checks import sealed
from msimg_cli.models.hub.push import Publication
from msimg_cli.models.model import CARD, CONFIG, MEMBERS, METRICS, NOVELTY, TRAINED_ON, Model
from msimg_cli.reports.card import holds_samples, model_card
from msimg_cli.system.arrays import read_arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, json_text, read_json

_CONFIG_KEYS = (
    *("format", "format_version", "kind", "classes", "learner", "temperature"),
    *("lineage", "about", "versions", "files", "members", "novelty", "binning"),
    *("findings", "held_out", "threshold", "target", "ok_from"),
)
_STAGE_KEYS = ("classes", "n_samples", "learner", "licence")
_METRICS_KEYS = (
    *("protocol", "learner", "accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "intervals", "chance"),
    *("n_samples", "n_groups", "classes", "per_class", "confusion_matrix", "log_loss", "calibration_error"),
    *("fold_models", "permutation", "batches_left_out", "by_group", "threshold", "target"),
    *("r2", "rmse", "mae", "coverage", "n_batches"),
)
_WITHHELD = "The details may name samples, and stay with those who trained the model."
_ABSOLUTE_PATH = re.compile(r"(?:^|[\s=\"'(])(?:~?/[^/\s]+/|[A-Za-z]:[\\/]|\\\\\w)")


def _only(keys: tuple[str, ...], stored: Json) -> Json:
    return {key: stored[key] for key in keys if key in stored}


def _public_metrics(folder: Path) -> Json:
    if not (folder / METRICS).is_file():
        return {}
    metrics = read_json(folder / METRICS)
    kinds = dict.fromkeys(finding["kind"] for finding in metrics.get("findings", ()))
    public = _only(_METRICS_KEYS, metrics) | {"findings": [{"kind": k, "message": _WITHHELD} for k in kinds]}
    if "plan" in metrics:  # whether groups were ignored decides what the scores are worth
        public["plan"] = _only(("protocol", "folds", "repeats", "seed", "ignore_groups"), metrics["plan"])
    return public


def _public_config(config: Json) -> Json:
    lineage = [
        {"dataset": f"dataset {number}", **_only(_STAGE_KEYS, stage)}
        for number, stage in enumerate(config["lineage"], 1)
    ]
    files = {
        name: digest
        for name, digest in config["files"].items()
        if name.startswith(f"{MEMBERS}/") or name in (NOVELTY, TRAINED_ON)
    }
    return _only(_CONFIG_KEYS, config) | {"lineage": lineage, "files": files}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def _sample_names(model: Model) -> set[str]:
    names = {row.get(column, "") for row in read_predictions(model.folder) for column in ("sample", "group")}
    names |= set(read_subjects(model.folder)["names"])
    # A number or a letter or two says nothing, and could be any key.
    return {name for name in names - set(model.classes) if len(name) > 2 and not name.isdigit()}


def _check_states(model: Model, config: Json, files: dict[str, Path]) -> None:
    """Plugins write their own states, which cannot be trimmed without breaking the model."""
    stored = [read_arrays(path) for name, path in files.items() if name.endswith(".safetensors")]
    learners = [config.get("learner"), *(stage.get("learner") for stage in config["lineage"])]
    states = [config["members"], learners, *([list(arrays), facts] for arrays, facts in stored)]
    names = _sample_names(model)
    for text in _texts(states):
        if text in names or _ABSOLUTE_PATH.search(text):
            raise MsimgError(
                f"{model.folder}: not published, because its fitted state holds {text!r}, "
                "a sample's or group's name or a local path; the plugin that trained it must leave that out"
            )


def _json_bytes(value: Json) -> bytes:
    return f"{json_text(value)}\n".encode()


def publication_of(model: Model, card: Path | None = None) -> Publication:
    """`card` replaces the generated model card."""
    config, metrics = _public_config(model.config), _public_metrics(model.folder)
    copied = {name: model.file(name) for name in config["files"]}
    _check_states(model, config, copied)
    text = card.read_text(encoding="utf-8-sig", errors="replace") if card else model_card(config, metrics)
    written = {CARD: text.encode()}
    if metrics:
        written[METRICS] = _json_bytes(metrics)
        config["files"][METRICS] = hashlib.sha256(written[METRICS]).hexdigest()
    written[CONFIG] = _json_bytes(sealed(config))
    return Publication(
        {**written, **copied}, hashlib.sha256(written[CONFIG]).hexdigest(), holds_samples(config)
    )
