"""Listing and changing the samples of any kind of source."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from msimg_cli.datasets.samples import RawFile, Sample, Source, StoredDataset, WideTable


def samples_of(source: Source) -> Iterable[Sample]:
    if isinstance(source, WideTable):
        return source.samples
    if isinstance(source, StoredDataset):
        return source.samples.values()
    if isinstance(source, RawFile) and source.pixels is not None:
        return source.pixels.values()
    return [source.sample]


def map_samples(source: Source, change: Callable[[Sample], Sample | None]) -> Source | None:
    """Apply `change` to each sample, and drop those for which it gives None. None if no sample is left."""
    changed = [change(sample) for sample in samples_of(source)]
    kept = {position: sample for position, sample in enumerate(changed) if sample}
    if not kept:
        return None
    if isinstance(source, WideTable):
        return replace(source, samples=list(kept.values()), intensities=source.intensities[list(kept)])
    if isinstance(source, StoredDataset):
        rows = list(source.samples)
        return replace(source, samples={rows[position]: sample for position, sample in kept.items()})
    if isinstance(source, RawFile) and source.pixels is not None:
        places = list(source.pixels)
        return replace(source, pixels={places[position]: sample for position, sample in kept.items()})
    return replace(source, sample=kept[0])
