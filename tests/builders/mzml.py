"""Writers of mzML and its relatives, imzML and mzMLb."""

import base64
import gzip
import hashlib
from dataclasses import dataclass

import numpy as np

from builders.codecs import CODECS, NUMBER_TYPES, encode
from builders.scans import Scan

__all__ = ["Scan", "Style", "cv", "mzml_text", "save", "write_imzml", "write_mzml", "write_mzmlb"]

UNITS = {"second": ("UO:0000010", 1), "minute": ("UO:0000031", 60), "millisecond": ("UO:0000028", 1e-3)}
UUID = bytes(range(16))


@dataclass(frozen=True)
class Style:
    mz: tuple[str, str] = ("<f8", "zlib")  # number type, and a key of CODECS
    intensity: tuple[str, str] = ("<f4", "zlib")
    profile: bool = False
    grouped: bool = False  # the level, polarity and array terms lie in parameter groups
    intensity_first: bool = False
    mobility: bool = False  # a third array
    indexed: bool = False
    acquired_at: str = "2024-03-01T09:30:00Z"


def cv(accession, name, value="", more=""):
    vocabulary = accession.split(":")[0]
    return f'<cvParam cvRef="{vocabulary}" accession="{accession}" name="{name}" value="{value}"{more}/>'


def _inline(name, values, dtype, codec):
    text = base64.b64encode(encode(values, dtype, codec)).decode()
    return len(text), "", text


def mzml_text(scans, style=Style(), store=_inline, content=""):
    """`store` gives an array's encoded length, further terms, and text."""
    groups = {}

    def shared(terms):
        if not style.grouped:
            return terms
        return f'<referenceableParamGroupRef ref="{groups.setdefault(terms, f"group{len(groups)}")}"/>'

    def array(term, values, dtype, codec):
        length, located, text = store(term[1], values, dtype, codec)
        terms = "\n".join(cv(*pair) for pair in (NUMBER_TYPES[dtype], *CODECS[codec], term))
        inside = f"{shared(terms)}{located}\n<binary>{text}</binary>"
        return f'<binaryDataArray encodedLength="{length}">\n{inside}\n</binaryDataArray>\n'

    spectra, ids = [], [scan.id or f"scan={n + 1}" for n, scan in enumerate(scans)]
    for index, scan in enumerate(scans):
        terms = [
            cv("MS:1000128", "profile spectrum") if style.profile else cv("MS:1000127", "centroid spectrum")
        ]
        if scan.level is not None:
            terms.append(cv("MS:1000511", "ms level", scan.level))
        if scan.polarity:
            terms.append(
                cv("MS:1000130", "positive scan") if scan.polarity > 0 else cv("MS:1000129", "negative scan")
            )
        when = ""
        if scan.rt is not None:
            unit, seconds = UNITS[scan.unit]
            when = cv(
                "MS:1000016",
                "scan start time",
                scan.rt / seconds,
                f' unitCvRef="UO" unitAccession="{unit}" unitName="{scan.unit}"',
            )
        for axis, place in enumerate(scan.pixel or ()):
            when += cv(f"IMS:100005{axis}", f"position {'xyz'[axis]}", place)
        arrays = [
            array(("MS:1000514", "m/z array"), scan.mz, *style.mz),
            array(("MS:1000515", "intensity array"), scan.intensity, *style.intensity),
        ][:: -1 if style.intensity_first else 1]
        if style.mobility:
            arrays.insert(
                0, array(("MS:1002816", "mean ion mobility array"), np.ones(len(scan.mz)), "<f8", "none")
            )
        described = shared("\n".join(terms + scan.terms))
        spectra.append(
            f'<spectrum index="{index}" id="{ids[index]}" defaultArrayLength="{len(scan.mz)}">\n'
            f"{described}\n"
            f'<scanList count="1">\n<scan>\n{when}\n</scan>\n</scanList>\n'
            f'<binaryDataArrayList count="{len(arrays)}">\n{"".join(arrays)}'
            "</binaryDataArrayList>\n</spectrum>\n"
        )
    listed = "".join(
        f'<referenceableParamGroup id="{name}">{terms}</referenceableParamGroup>\n'
        for terms, name in groups.items()
    )
    head = (
        '<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">\n'
        '<cvList count="1"><cv id="MS" fullName="PSI-MS" version="4.1.79" URI="psi-ms.obo"/></cvList>\n'
        f"<fileDescription><fileContent>{content}</fileContent></fileDescription>\n"
        + (
            f'<referenceableParamGroupList count="{len(groups)}">\n{listed}</referenceableParamGroupList>\n'
            if groups
            else ""
        )
        + '<instrumentConfigurationList count="1"><instrumentConfiguration id="IC">'
        f"{cv('MS:1001911', 'Q Exactive')}</instrumentConfiguration></instrumentConfigurationList>\n"
        '<dataProcessingList count="1"><dataProcessing id="DP"/></dataProcessingList>\n'
        f'<run id="run" defaultInstrumentConfigurationRef="IC" startTimeStamp="{style.acquired_at}">\n'
        f'<spectrumList count="{len(scans)}" defaultDataProcessingRef="DP">\n'
    )
    declaration, ending = '<?xml version="1.0" encoding="utf-8"?>\n', "</spectrumList>\n</run>\n</mzML>\n"
    if not style.indexed:
        return declaration + head + "".join(spectra) + ending
    head = f'{declaration}<indexedmzML xmlns="http://psi.hupo.org/ms/mzml">\n{head}'
    starts = np.cumsum([len(head), *map(len, spectra)])
    offsets = "".join(f'<offset idRef="{ids[n]}">{starts[n]}</offset>\n' for n in range(len(scans)))
    return (
        f"{head}{''.join(spectra)}{ending}"
        f'<indexList count="1">\n<index name="spectrum">\n{offsets}</index>\n</indexList>\n'
        f"<indexListOffset>{starts[-1] + len(ending)}</indexListOffset>\n</indexedmzML>\n"
    )


def save(path, content):
    """Text as UTF-8, and gzipped if the name says so."""
    data = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, 1, mtime=0) if path.suffix == ".gz" else data)
    return path


def write_mzml(path, scans, **style):
    return save(path, mzml_text(scans, Style(**style)))


def write_imzml(path, scans, continuous=False, codec="none"):
    """Each scan needs a `pixel`. A continuous file stores the first scan's m/z for all."""
    ibd, places = bytearray(UUID), {}

    def store(name, values, dtype, codec):
        if not (continuous and name == "m/z array" and name in places):
            data = encode(values, dtype, codec)
            places[name] = len(ibd), len(data)
            ibd.extend(data)
        terms = [
            cv("IMS:1000102", "external offset", places[name][0]),
            cv("IMS:1000103", "external array length", len(values)),
            cv("IMS:1000104", "external encoded length", places[name][1]),
        ]
        return 0, "".join(terms), ""

    content = cv("IMS:1000080", "universally unique identifier", UUID.hex())
    content += cv("IMS:1000030", "continuous") if continuous else cv("IMS:1000031", "processed")
    style = Style(("<f8", codec), ("<f4", codec), profile=continuous, grouped=True)
    text = mzml_text(scans, style, store, content + cv("IMS:1000091", "ibd SHA-1", "CHECKSUM"))
    save(path, text.replace("CHECKSUM", hashlib.sha1(ibd).hexdigest()))
    path.with_suffix(".ibd").write_bytes(ibd)
    return path


def write_mzmlb(path, scans, mz_codec="zlib", compression="gzip", as_psims=False):
    """psims gives linear numpress its bytes as a length, and stores plain values under pic and slof."""
    import h5py

    datasets = {}

    def store(name, values, dtype, codec):
        if as_psims and codec.startswith(("pic", "slof")):
            codec = "none"
        numpress = codec.startswith(("linear", "pic", "slof"))
        data = encode(values, dtype, codec.split("+")[0] if "+" in codec else "none")  # HDF5 does the rest
        parts = datasets.setdefault(name.replace("/", ""), [])
        terms = [
            cv("MS:1002841", "external HDF5 dataset", name.replace("/", "")),
            cv("MS:1002842", "external offset", sum(map(len, parts))),
            cv("MS:1002843", "external array length", len(data if numpress and as_psims else values)),
        ]
        parts.append(np.frombuffer(data, "u1" if numpress else dtype))
        return len(data) if numpress and not as_psims else 0, "".join(terms), ""

    text = mzml_text(scans, Style(mz=("<f8", mz_codec)), store)
    with h5py.File(path, "w") as file:
        for name, parts in {"mzML": [np.frombuffer(text.encode(), "i1")], **datasets}.items():
            file.create_dataset(name, data=np.concatenate(parts), compression=compression)
    return path
