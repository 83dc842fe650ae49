"""MetaboAnalyst's tables, in which the classes follow the samples' names under any heading."""

import re
from dataclasses import replace

from msimg_cli.tables.names import heads_samples, is_fact, key, standard_name
from msimg_cli.tables.plain import plain_layout
from msimg_cli.tables.table import Layout, SamplesInColumns, SamplesInRows, Table, are_words

_CLASSES = "label|class|diagnosis|disease|condition|treatment|genotype|phenotype|outcome|response|status"


def layout(table: Table) -> Layout | None:
    corner = table.head[0].first
    if not heads_samples(corner) or corner.islower() or len(table.head) < 2:
        return None
    found = plain_layout(table)
    if isinstance(found, SamplesInRows) and found.features[0] == 2 == len(found.header.names) - len(
        found.features
    ):
        name, cells = found.header.names[1], found.header.column(1)
    elif isinstance(found, SamplesInColumns) and found.mz is None:
        name, *cells = table.head[1].cells
    else:
        return None
    is_class = re.fullmatch(_CLASSES, key(name)) or (
        are_words(cells) and not (is_fact(name) or standard_name(name))
    )
    return replace(found, label=re.escape(name)) if is_class else None
