"""MetaboAnalyst's tables, in which the classes follow the samples' names under any heading."""

import re
from dataclasses import replace

from msimg_cli.tables.names import heads_samples, is_fact, key, standard_name
from msimg_cli.tables.plain import plain_layout
from msimg_cli.tables.sheet import as_text
from msimg_cli.tables.table import Layout, SamplesInColumns, SamplesInRows, Table, are_words

_CLASSES = "label|class|diagnosis|disease|condition|treatment|genotype|phenotype|outcome|response|status"


def layout(table: Table) -> Layout | None:
    # The corner is Sample or Patient ID. In lower case, it is that of our own tables.
    starts = [row for row in table.head[:10] if _is_corner(row.first)]
    if not starts or table.widest_header().row not in starts:
        return None
    found = plain_layout(table)
    if isinstance(found, SamplesInRows) and list(found.features) == [*range(2, found.header.row.width)]:
        name, cells = found.header.names[1], found.header.column(1)
    elif isinstance(found, SamplesInColumns) and found.mz is None and found.header.below:
        name, *cells = found.header.below[0].cells
    else:
        return None
    if key(name) == "group":  # ours is the subject, but subjects are many, and have numbers
        is_class = len(set(cells)) ** 2 <= len(cells) and not re.search(r"\d", "".join(cells))
    else:
        is_class = bool(re.fullmatch(_CLASSES, key(name))) or (are_words(cells) and not is_fact(name))
    return (
        replace(found, label=re.escape(standard_name(name) or as_text(name, "the header")))
        if is_class
        else None
    )


def _is_corner(name: str) -> bool:
    return (heads_samples(name) or key(name) == "filename") and not name.islower()  # the second is MZmine's
