"""MS-DIAL's alignment results, of LC-MS and GC-MS, and its table for GNPS."""

from collections import Counter

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import key
from msimg_cli.tables.table import Header, SamplesInColumns, Table, are_words

_FACTS = {
    "class": "Class",
    "type": "role",
    "filetype": "role",
    "injectionorder": "Injection order",
    "batchid": "batch",
}


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_any_header(["alignmentid"], ["averagertmin", "averagemz", "metabolitename"])
    if header is None:
        return None
    # The rows of facts have their titles above the last descriptor, and cells only above the intensities.
    titles = {key(cell): (row, n) for row in header.above for n, cell in reversed([*enumerate(row.cells)])}
    rows = {fact: titles[title] for title, fact in _FACTS.items() if title in titles}
    if rows:
        columns = {n for row, at in rows.values() for n, cell in enumerate(row.cells) if cell and n != at}
    else:
        columns = set(_without_facts(header))
    samples = {
        n: name
        for n, name in enumerate(header.names)
        if n in columns and not are_words(header.column(n))
        if not any(key(row.cell(n)) in ("average", "stdev") for row in header.above)  # of each class
    }
    facts = {fact: row.at(list(samples)) for fact, (row, _) in rows.items()}
    types = [key(cell) for cell in facts.get("role", ())]
    if types and "Class" in facts:  # a standard belongs to no class of the study
        facts["Class"] = [
            "" if kind == "standard" else c for kind, c in zip(types, facts["Class"], strict=True)
        ]
    if types:  # `Sample` is the default, and must not overrule a class called QC
        facts["role"] = [kind if kind in ("qc", "blank") else "" for kind in types]
    facts = {fact: cells for fact, cells in facts.items() if fact != "batch" or set(cells) != {"1"}}
    mz, rt = header.find("averagemz", "quantmass"), header.find("averagertmin")
    return SamplesInColumns(header, samples, mz, rt, header.find("metabolitename"), facts=facts)


def _without_facts(header: Header) -> list[int]:
    """With the rows of facts cut off, a class's average and deviation are known by their shared name."""
    last, repeats = header.find("msmsspectrum", "eispectrum"), Counter(header.names)
    if last is None:
        raise MsimgError(
            "it lacks the rows Class and File type of MS-DIAL's export; give it as it was exported"
        )
    return [n for n, name in enumerate(header.names) if n > last and name and repeats[name] == 1]
