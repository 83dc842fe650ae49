"""The compound measurements of Progenesis QI, whose header has two rows of titles above it."""

from itertools import takewhile

from msimg_cli.tables.names import key
from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table

_DESCRIPTORS = (
    "chromatographicpeakwidthmin|identifications|anovap|maxfoldchange|isotope(distribution|similarity)"
    "|maximumabundance|minimumcv|accepted.*|fragmentationscore|.*error(ppm|mins)|.*ccs.*|drifttimems"
)


def layout(table: Table) -> SamplesInColumns | None:
    # Raw abundances come first, because all samples had a part in making the normalised ones.
    blocks = ("rawabundance", "normalisedabundance", "normalizedabundance")
    top = next(filter(None, map(table.find_header, blocks)), None)
    if top is None or top.row.first or not (start := top.find(*blocks)):
        return _without_titles(table)
    header = table.header_at(
        len(top.above)
        + 1
        + next((n for n, row in enumerate(top.below) if row.first and row.width > start), 0)
    )
    middle, names = header.above[-1], header.names

    def is_in_block(n: int) -> bool:
        ends = key(middle.cell(n)) == "tags" or key(names[n]).startswith("accepted") or not names[n]
        return not ends and (n == start or not top.row.cell(n))

    samples = {n: names[n] for n in takewhile(is_in_block, range(start, len(names)))}
    # A condition is written only above the first of its samples.
    conditions = middle.at(list(samples))
    for n in range(1, len(conditions)):
        conditions[n] = conditions[n] or conditions[n - 1]
    facts = {} if middle is top.row else {"condition": conditions}
    mz, rt = header.find("mz"), header.find("retentiontimemin")
    name = 0 if mz is None or rt is None else None
    return SamplesInColumns(header, samples, mz, rt, name, facts=facts, label="condition")


def _without_titles(table: Table) -> SamplesInColumns | None:
    header = table.find_header("mz", "retentiontimemin", "chromatographicpeakwidthmin")
    if header is None:
        return None
    # A name that comes twice is of the normalised and then of the raw abundance.
    last = {name: n for n, name in sample_columns(header, _DESCRIPTORS).items()}
    samples = dict(sorted((n, name) for name, n in last.items()))
    return SamplesInColumns(header, samples, header.find("mz"), header.find("retentiontimemin"))
