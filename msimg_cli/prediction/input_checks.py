"""A dataset or a feature table is answered only if it holds enough of what the model reads."""

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.bin_tables import features_in
from msimg_cli.datasets.building.extract import stored_samples
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import StoredDataset, WideTable
from msimg_cli.datasets.layout import shard_path
from msimg_cli.models.model import Model
from msimg_cli.system.arrays import read_arrays
from msimg_cli.system.console import note, some
from msimg_cli.system.errors import MsimgError

_LEAST_WEIGHT = 0.6


def _add_up(stored: Binning, wanted: Binning) -> bool:
    """Whether each wanted bin is a whole number of stored ones. A table's own points are its raw data."""
    if stored.mz_points or wanted.mz_points:
        return bool(stored.mz_points)
    edges = (wanted.mz_edges[:-1] - stored.mz_min) / stored.bin_size_da
    return wanted.bin_size_da > 0.999 * stored.bin_size_da and np.abs(edges - np.rint(edges)).max() < 1e-3


def _lost_points(dataset: Dataset, wanted: Binning) -> bool:
    """Whether the dataset's axis has cut off points that lie on the wanted one."""
    stored, slack = dataset.binning, wanted.bin_size_da / 2
    starts_late, ends_early = stored.mz_min > wanted.mz_min + slack, stored.mz_max < wanted.mz_max - slack
    for shard in {entry.shard for entry in dataset.entries} if starts_late or ends_early else ():
        low, high = read_arrays(shard_path(dataset.path, shard))[1]["mz_extent"]
        if (starts_late and low < stored.mz_min) or (ends_early and high > stored.mz_max):
            return True
    return False


def _misfit(dataset: Dataset, wanted: Binning) -> str:
    """Why the dataset would not give the model what the raw files would, or empty text."""
    stored, is_runs = dataset.binning, dataset.kind == "runs"
    if is_runs != (wanted.mode == "runs"):
        return f"holds {dataset.kind}, and the model takes {'spectra' if is_runs else 'runs'}"
    if not _add_up(stored, wanted):
        return (
            f"its bins, {stored.bin_size_da:g} Da from m/z {stored.mz_min:g}, do not add up to the model's, "
            f"{wanted.bin_size_da:g} Da from {wanted.mz_min:g}"
        )
    if _lost_points(dataset, wanted):
        return (
            f"was cut to m/z {stored.mz_min:g} to {stored.mz_max:g}, "
            f"and the model reads {wanted.mz_min:g} to {wanted.mz_max:g}"
        )
    differences = {
        "--rt": stored.rt_range_s != wanted.rt_range_s and not (is_runs and stored.rt_range_s is None),
        "--min-tic": stored.min_tic not in (None, wanted.min_tic),
        "choice of profiles or centroids": stored.profile != wanted.profile
        and not (is_runs or (stored.mz_points and stored.mz_points == wanted.mz_points)),
    }
    return next(
        (f"was binned with another {what} than the model" for what, is_so in differences.items() if is_so), ""
    )


def checked_samples(source: StoredDataset, model: Model) -> Dataset:
    """The samples as stored, or `MsimgError` unless they are on the model's axis or go onto it exactly."""
    dataset = stored_samples(source)
    model.check_patches(dataset)
    if dataset.fits(model.binning):
        return dataset.on_axes(model.binning)
    if dataset.binning != model.binning and (cause := _misfit(dataset, model.binning)):
        raise MsimgError(f"{dataset.path}: {cause}; give the raw files instead")
    return dataset


def check_features(source: WideTable | StoredDataset, model: Model) -> None:
    """Say how much of the model's weight lies on the features that a table has, and refuse too little."""
    if not model.binning.has_features:
        return
    match = features_in(source if isinstance(source, WideTable) else stored_samples(source), model.binning)
    if match is None or (match.found.all() and not (match.n_by_position and model.binning.feature_names)):
        return
    found, weights = match.found, model.feature_weights
    share = weights[found].sum()
    message = f"{source.path}: {match.summary}, with {share:.0%} of the model's weight"
    if share < _LEAST_WEIGHT:
        names = model.binning.feature_names or [f"m/z {mz:g}" for mz in model.binning.mz_points]
        lacking = [names[index] for index in np.argsort(-weights) if not found[index]]
        raise MsimgError(
            f"{message}, and {_LEAST_WEIGHT:.0%} is needed. It lacks {some(lacking)}; "
            "give the features the training's names, or their m/z and times"
        )
    note(message)
