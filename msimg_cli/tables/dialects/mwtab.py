"""The mwTab files of the Metabolomics Workbench."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.feature_names import Features
from msimg_cli.tables.feature_rows import read_features
from msimg_cli.tables.names import key, standard_name
from msimg_cli.tables.rows import Row
from msimg_cli.tables.table import SamplesInColumns, Table
from msimg_cli.tables.text import held_whole


def layout(table: Table) -> SamplesInColumns | None:
    comments = (row for row in table.head[:30] if "#" in row.text[:3])
    if not any(key(row.first).startswith("metabolomicsworkbench") for row in comments):
        return None
    rows = held_whole(table.rows())
    data = [row for row in _section(rows, "msmetabolitedata") if key(row.first) != "factors"]
    if not data:
        raise MsimgError("this mwTab file has no MS_METABOLITE_DATA; give the study's results file instead")
    header = table.section(data)
    samples = {n: name for n, name in enumerate(header.names) if n and name}
    lines = {
        row.cell(2): row for row in rows if key(row.first) == "subjectsamplefactors" and "#" not in row.first
    }
    said = [_facts(lines.get(name)) for name in samples.values()]
    names = dict.fromkeys(name for facts in said for name in facts)
    facts = {name: [one.get(name, "") for one in said] for name in names}
    factors = {name for row in lines.values() for name in _pairs(row.cell(3), "|", ":")}
    label = "|".join(map(re.escape, factors))
    return SamplesInColumns(header, samples, name=0, facts=facts, label=label, described=_listed(table, rows))


def _section(rows: list[Row], name: str) -> Iterator[Row]:
    inside = dropwhile(lambda row: key(row.first) != f"{name}start", rows)
    next(inside, None)
    return takewhile(lambda row: key(row.first) != f"{name}end", inside)


def _listed(table: Table, rows: list[Row]) -> Features | None:
    if len(metabolites := list(_section(rows, "metabolites"))) < 2:
        return None
    header = table.section(metabolites)
    mz, rt = (
        header.find("moverzquant", "quantifiedmz", "quantitatedmz", "mz"),
        header.find("retentiontime", "rt"),
    )
    return read_features(SamplesInColumns(header, {}, mz, rt, name=0))


def _facts(row: Row | None) -> dict[str, str]:
    """The cells are the subject, the sample, `Diet:oats | Sex:f` and `Batch=2; Weight=31`."""
    if row is None:
        return {}
    return {"group": row.cell(1).strip("-")} | _pairs(row.cell(4), ";", "=") | _pairs(row.cell(3), "|", ":")


def _pairs(text: str, separator: str, sign: str) -> dict[str, str]:
    """A factor called Group is a class, and must not pass for our `group`."""
    pairs = (map(str.strip, pair.split(sign, 1)) for pair in text.split(separator) if sign in pair)
    return {
        name if standard_name(name) in (None, "batch") else f"factor {name}": "" if value == "-" else value
        for name, value in pairs
    }
