"""A table of many spectra. This module reads those with the samples in rows."""

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.tiles import Gathering
from msimg_cli.tables.matrix import NumberColumns
from msimg_cli.tables.names import find_features, mark_of, read_axis
from msimg_cli.tables.records import make_records
from msimg_cli.tables.spectra import Faults, Spectra, misfit
from msimg_cli.tables.table import Table
from msimg_cli.tables.wide_columns import read_samples_in_columns


def read_wide(table: Table) -> Spectra:
    if table.shape.features is None:
        return read_samples_in_columns(table)
    names, n_named = table.names, table.header.width
    features = table.shape.features if len(names) == table.header.span else find_features(names)
    columns = NumberColumns(features.positions, len(names), mark_of(features))
    numbers, faults = Gathering(), Faults(features.manner != "mz")
    texts: list[list[str]] = []
    places: list[str] = []
    axis, order = None, None
    for batch in columns.read(table.body()):
        if axis is None:  # the intensities may be needed to tell what 1,234 in the header means
            axis, order = read_axis(names, features, table.header.delimiter, columns.proven).rising()
        unusable = faults.unusable(batch.values)
        faulty = set(np.flatnonzero(unusable.any(axis=1)).tolist())
        for offset, row in enumerate(batch.rows):
            if not batch.counted and (cause := misfit(row, names, n_named)):
                faults.by_sample[len(texts) + offset] = cause
            elif offset in faulty:
                column = int(unusable[offset].argmax())
                position = features.positions[column]
                faults.add(len(texts) + offset, row, position, names[position], batch.values[offset, column])
        numbers.add(batch.values)
        texts += batch.texts
        places += (f"line {row.number}" for row in batch.rows)
    if axis is None:
        raise MsimgError("it has a header but no samples; add a row for each")
    for n, position in enumerate(columns.others):
        if position and not names[position] and any(row[n] for row in texts):
            raise MsimgError(f"column {position + 1} has no name; give it its m/z or a name")
    records = make_records([names[position] for position in columns.others], texts, places)
    return Spectra(records, axis, numbers.finish(order), faults)
