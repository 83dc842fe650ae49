"""subjects.json: whom a model was trained on, so that `evaluate` can leave them out. Never published."""

from pathlib import Path

import numpy as np

from msimg_cli.datasets.study_facts import cells_of, columns_of, plain_name
from msimg_cli.evaluation.predictions import read_predictions
from msimg_cli.evaluation.replicates import subject_names
from msimg_cli.evaluation.settling import Settled
from msimg_cli.models.model import SUBJECTS
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_json, write_json

_KEYS = ("columns", "name_rules", "names")


def read_subjects(folder: Path) -> Json:
    """Of a model folder. In format 1 only the groups of the scored samples are known."""
    if not (folder / SUBJECTS).is_file():
        rows = read_predictions(folder)
        is_test_part = len({row.get("fold") for row in rows}) == 1  # under holdout, never trained on
        names = set() if is_test_part else {row.get("group", "") for row in rows} - {""}
        return {"columns": [], "name_rules": [], "names": sorted(names)}
    stored = read_json(folder / SUBJECTS)
    lists = [stored.get(key) for key in _KEYS] if isinstance(stored, dict) else [None]
    if not all(isinstance(own, list) and all(isinstance(text, str) for text in own) for own in lists):
        raise MsimgError(f"{folder / SUBJECTS}: damaged; copy the model again")
    return stored


def write_subjects(folder: Path, training: Settled, earlier: Path | None = None) -> None:
    """Those of `training`, and those of the `earlier` model that this one has learnt from."""
    names = [name for entry in training.entries for name in entry.sample.subjects]
    own = dict(zip(_KEYS, (training.subject_columns, [training.name_rule], names), strict=True))
    known = read_subjects(earlier) if earlier else {}
    write_json(folder / SUBJECTS, {key: sorted({*own[key], *known.get(key, ())} - {""}) for key in _KEYS})


def of_training_subjects(folder: Path, cohort: Settled) -> np.ndarray:
    """For each sample, whether the model in `folder` was trained on a subject of that name."""
    known, samples = read_subjects(folder), [entry.sample for entry in cohort.entries]
    wanted, names = set(map(plain_name, known["columns"])), {name.casefold() for name in known["names"]}
    lists = [cells_of(samples, column) for column in columns_of(samples) if plain_name(column) in wanted]
    lists += [subject_names(rule, cohort.ids) for rule in known["name_rules"]]
    return np.array(
        [
            any(name.casefold() in names for name in (*sample.subjects, *others))
            for sample, *others in zip(samples, *lists, strict=True)
        ],
        bool,
    )
