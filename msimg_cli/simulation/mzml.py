"""Writing simulated scans as mzML, the way converters do by default: zlib, 64-bit m/z, 32-bit intensity."""

from pathlib import Path

import deflate
import numpy as np
import pybase64

from msimg_cli.readers.scans import Scans


def _term(accession: str, name: str, value: object = "", unit: str = "") -> str:
    return f'<cvParam cvRef="MS" accession="MS:{accession}" name="{name}" value="{value}"{unit}/>'


_SECONDS = ' unitCvRef="UO" unitAccession="UO:0000010" unitName="second"'
_OPENING = f"""<?xml version="1.0" encoding="utf-8"?>
<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">
<cvList count="2">
<cv id="MS" fullName="PSI-MS" version="4.1.0" URI="http://purl.obolibrary.org/obo/ms.obo"/>
<cv id="UO" fullName="Unit Ontology" version="1.0" URI="http://purl.obolibrary.org/obo/uo.obo"/>
</cvList>
<fileDescription><fileContent>{_term("1000579", "MS1 spectrum")}</fileContent></fileDescription>
<softwareList count="1"><software id="msimg" version="1">
{_term("1000799", "custom unreleased software tool", "msimg simulator")}</software></softwareList>
<instrumentConfigurationList count="1"><instrumentConfiguration id="simulated">
{_term("1000031", "instrument model", "simulated")}</instrumentConfiguration></instrumentConfigurationList>
<dataProcessingList count="1"><dataProcessing id="simulation"><processingMethod order="0" softwareRef="msimg">
{_term("1000544", "Conversion to mzML")}</processingMethod></dataProcessing></dataProcessingList>
"""


def _array(values: np.ndarray, terms: str) -> str:
    text = pybase64.b64encode_as_string(deflate.zlib_compress(values.tobytes(), 1))
    return (
        f'<binaryDataArray encodedLength="{len(text)}">\n{terms}\n{_term("1000574", "zlib compression")}\n'
        f"<binary>{text}</binary>\n</binaryDataArray>\n"
    )


def _spectrum(scans: Scans, index: int) -> str:
    mz, intensity = scans.scan(index)
    return (
        f'<spectrum index="{index}" id="scan={index + 1}" defaultArrayLength="{len(mz)}">\n'
        f"{_term('1000511', 'ms level', 1)}\n{_term('1000579', 'MS1 spectrum')}\n"
        f"{_term('1000130', 'positive scan')}\n{_term('1000127', 'centroid spectrum')}\n"
        f'<scanList count="1">{_term("1000795", "no combination")}<scan>\n'
        f"{_term('1000016', 'scan start time', f'{scans.rt_seconds[index]:.4f}', _SECONDS)}\n"
        '</scan></scanList>\n<binaryDataArrayList count="2">\n'
        + _array(mz.astype("<f8"), _term("1000523", "64-bit float") + _term("1000514", "m/z array"))
        + _array(
            intensity.astype("<f4"), _term("1000521", "32-bit float") + _term("1000515", "intensity array")
        )
        + "</binaryDataArrayList>\n</spectrum>\n"
    )


def write_mzml(path: Path, scans: Scans) -> None:
    """Write positive-mode centroids."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(
            f'{_OPENING}<run id="simulated" defaultInstrumentConfigurationRef="simulated" '
            f'startTimeStamp="{scans.header.acquired_at}">\n'
            f'<spectrumList count="{len(scans)}" defaultDataProcessingRef="simulation">\n'
        )
        file.writelines(_spectrum(scans, index) for index in range(len(scans)))
        file.write("</spectrumList>\n</run>\n</mzML>\n")
