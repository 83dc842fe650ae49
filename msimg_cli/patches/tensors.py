"""Building a dataset of tensors from a dataset of runs and a patch file."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.job_key import job_key
from msimg_cli.datasets.layout import DATASET_FOLDER, SHARDS, shard_path, write_description, write_entries
from msimg_cli.datasets.stack import Stack
from msimg_cli.steps.chain import Preparation
from msimg_cli.system.arrays import write_arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.system.outputs import output_folder
from msimg_cli.system.parallel import spread_near_data


def _splits(runs: Dataset, patches: Json) -> list[str]:
    """A run that was added after the patches were chosen goes with its group, or by its sheet."""
    set_aside, choosers = set(patches["set_aside"]), set(patches["chosen_by"])
    is_test = np.array([entry.digest in set_aside or entry.sample.split == "test" for entry in runs.entries])
    has_chosen = np.array([entry.digest in choosers for entry in runs.entries])
    is_test = np.isin(runs.groups, runs.groups[is_test]) & ~np.isin(runs.groups, runs.groups[has_chosen])
    return ["test" if test else "train" for test in is_test] if is_test.any() else [""] * len(runs)


def _write_tensor(folder: Path, preparation: Preparation, one_run: Dataset) -> None:
    stack = preparation.transform(one_run.load(0))
    assert isinstance(stack, Stack)
    write_arrays(shard_path(folder, one_run.entries[0].shard), stack.to_arrays())


def build_tensors(runs: Dataset, patches: Json, target: Path, force: bool) -> None:
    if target.exists() and target.samefile(runs.path):
        raise MsimgError(f"{target}: is the dataset of runs itself; choose another name")
    preparation = Preparation.from_json(patches["preparation"], runs.binning)
    with output_folder(target, DATASET_FOLDER, force, job_key(runs, patches)) as folder:
        (folder / SHARDS).mkdir(exist_ok=True)
        by_shard = {entry.shard: index for index, entry in enumerate(runs.entries)}
        left = [runs.subset([i]) for shard, i in by_shard.items() if not shard_path(folder, shard).exists()]
        for _ in spread_near_data(partial(_write_tensor, folder, preparation), left, "cutting patches"):
            pass
        write_description(folder, "tensors", runs.binning, patches)
        pairs = zip(runs.entries, _splits(runs, patches), strict=True)
        write_entries(
            folder, [replace(entry, sample=replace(entry.sample, split=split)) for entry, split in pairs]
        )
