"""mzTab-M, and the small molecules of mzTab 1.0.

Its features are taken where it has any, and else its small molecules.
"""

import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from urllib.parse import unquote

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import key
from msimg_cli.tables.table import SamplesInColumns, Table
from msimg_cli.tables.text import held_whole


def layout(table: Table) -> SamplesInColumns | None:
    if table.find_header("mtd", "mztabversion") is None:
        return None
    rows = held_whole(row for row in table.rows() if row.first.upper() in ("MTD", "SMH", "SML", "SFH", "SMF"))
    metadata = {row.cell(1).lower(): row.cell(2) for row in rows if row.first.upper() == "MTD"}
    for kinds in (("SFH", "SMF"), ("SMH", "SML")):
        section = [row for row in rows if row.first.upper() in kinds]
        header = table.section(section) if len(section) > 1 else None
        if header and (assays := header.matching(r"(?:smallmolecule_)?abundance_(assay\[\d+\])")):
            break
    else:
        raise MsimgError(
            "this mzTab file has no abundances of small molecules by assay; export it as mzTab-M"
        )
    ids, classes = [assay.lower() for assay in assays.values()], _study_variables(metadata)
    facts = {
        "study variable": [classes.get(assay, "") for assay in ids],
        "group": [metadata.get(metadata.get(f"{assay}-sample_ref", "").lower(), "") for assay in ids],
    }
    samples = dict(zip(assays, _names(metadata, ids), strict=True))
    mz, rt = header.find("expmasstocharge"), header.find("retentiontimeinseconds", "retentiontime")
    name = None if mz is not None else header.find("chemicalname", "description", "smlid")
    return SamplesInColumns(header, samples, mz, rt, name, rt_unit_s=1, facts=facts, label="study variable")


def _names(metadata: Mapping[str, str], assays: list[str]) -> list[str]:
    """The assays' own names if they tell them apart, else those of their files."""
    names = [metadata.get(assay, "") for assay in assays]
    runs = (metadata.get(f"{assay}-ms_run_ref", "").lower() for assay in assays)
    files = [PureWindowsPath(unquote(metadata.get(f"{run}-location", ""))).name for run in runs]
    return next(found for found in (names, files, assays) if len(set(found) - {"", "null"}) == len(assays))


def _study_variables(metadata: Mapping[str, str]) -> dict[str, str]:
    """The name of each assay's class. An assay may belong to several, such as a diet and a sex."""
    found: dict[str, list[str]] = {}
    for entry, assays in metadata.items():
        if entry.startswith("study_variable") and entry.endswith("-assay_refs"):
            name = metadata.get(variable := entry.removesuffix("-assay_refs"), variable)
            for assay in re.findall(r"assay\[\d+\]", assays.lower()) if key(name) != "undefined" else ():
                found.setdefault(assay, []).append(name)
    return {assay: " | ".join(names) for assay, names in found.items()}
