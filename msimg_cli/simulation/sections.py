"""Simulated imaging sections: three kinds of tissue on a slide, written as imzML with a label image."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CLASSES = ("stroma", "tumour", "necrosis")  # 1, 2 and 3 in a mask; 0 is the slide beside the tissue


@dataclass(frozen=True)
class Sections:
    """`seed` fixes the ions. Each section has its own shapes, levels and patchy sensitivity."""

    width: int = 48
    height: int = 36
    n_ions: int = 200  # the first tenth are the matrix's, and are all that the slide gives
    n_markers: int = 24  # the last ions; each is raised in one class, the classes taking turns
    fold_change: float = 3.0
    counts: float = 30.0  # of a typical ion in a pixel
    seed: int = 0


def regions(study: Sections, number: int) -> np.ndarray:
    """uint8 (height, width). The tumour lies at the upper left, so that a flipped map shows."""
    rng = np.random.default_rng([study.seed, 1, number])
    y, x = np.meshgrid(np.linspace(-1, 1, study.height), np.linspace(-1, 1, study.width), indexing="ij")
    kinds = np.zeros(x.shape, np.uint8)
    for kind, (middle, radius) in enumerate([(0, 0.92), (-0.3 - 0.25j, 0.45), (0.4 + 0.3j, 0.25)], 1):
        offset = x + 1j * y - middle - complex(*rng.normal(0, 0.04, 2))
        waves = sum(0.06 * np.cos(order * np.angle(offset) + rng.uniform(0, 7)) for order in (2, 3, 5))
        kinds[np.abs(offset) < radius * (1 + waves)] = kind
    return kinds


def _lines(study: Sections, number: int) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """The m/z and intensities of each pixel, line by line from the top."""
    rng = np.random.default_rng([study.seed, 0])
    mz, levels = rng.uniform(600, 1000, study.n_ions), rng.lognormal(np.log(study.counts), 1, study.n_ions)
    profiles = np.tile(levels, (len(CLASSES) + 1, 1))
    profiles[0, study.n_ions // 10 :] = 0
    markers = np.arange(study.n_ions - study.n_markers, study.n_ions)
    profiles[1 + markers % len(CLASSES), markers] *= study.fold_change
    rng, order = np.random.default_rng([study.seed, 2, number]), np.argsort(mz)
    profiles *= rng.lognormal(0, 0.1, study.n_ions)
    across, down, phase = rng.uniform(0, 7, (3, study.n_ions))
    for y, kinds in enumerate(regions(study, number)):
        patches = np.sin(across * np.linspace(0, 1, study.width)[:, None] + down * y / study.height + phase)
        expected = profiles[kinds] * np.exp(0.15 * patches) * rng.lognormal(0, 0.2, (study.width, 1))
        counts = rng.poisson(expected * rng.lognormal(0, 0.15, expected.shape))[:, order].astype("<f4")
        masses = mz[order] * (1 + rng.normal(0, 2e-6, counts.shape))
        yield [(own[row > 0], row[row > 0]) for own, row in zip(masses, counts, strict=True)]


def _term(accession: str, name: str, value: object = "") -> str:
    vocabulary = accession.partition(":")[0]
    return f'<cvParam cvRef="{vocabulary}" accession="{accession}" name="{name}" value="{value}"/>\n'


def _array(group: str, offset: int, values: np.ndarray) -> str:
    return (
        f'<binaryDataArray encodedLength="0"><referenceableParamGroupRef ref="{group}"/>\n'
        + _term("IMS:1000103", "external array length", len(values))
        + _term("IMS:1000104", "external encoded length", values.nbytes)
        + _term("IMS:1000102", "external offset", offset)
        + "<binary/></binaryDataArray>\n"
    )


def _spectrum(index: int, x: int, y: int, offset: int, mz: np.ndarray, intensity: np.ndarray) -> str:
    return (
        f'<spectrum id="pixel={index + 1}" index="{index}" defaultArrayLength="0">\n'
        f"{_term('MS:1000511', 'ms level', 1)}{_term('MS:1000127', 'centroid spectrum')}"
        f'<scanList count="1"><scan>{_term("IMS:1000050", "position x", x)}'
        f'{_term("IMS:1000051", "position y", y)}</scan></scanList>\n<binaryDataArrayList count="2">'
        f"{_array('mzArray', offset, mz)}{_array('intensityArray', offset + mz.nbytes, intensity)}"
        "</binaryDataArrayList></spectrum>\n"
    )


def _opening(study: Sections, uuid: bytes, checksum: str) -> str:
    stored = _term("MS:1000576", "no compression") + _term("IMS:1000101", "external data", "true")
    return f"""<?xml version="1.0" encoding="utf-8"?>
<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1">
<fileDescription><fileContent>{_term("MS:1000579", "MS1 spectrum")}{_term("MS:1000127", "centroid spectrum")}
{_term("IMS:1000080", "universally unique identifier", uuid.hex())}{_term("IMS:1000031", "processed")}
{_term("IMS:1000091", "ibd SHA-1", checksum)}</fileContent></fileDescription>
<referenceableParamGroupList count="2"><referenceableParamGroup id="mzArray">
{_term("MS:1000514", "m/z array")}{_term("MS:1000523", "64-bit float")}{stored}</referenceableParamGroup>
<referenceableParamGroup id="intensityArray">{_term("MS:1000515", "intensity array")}
{_term("MS:1000521", "32-bit float")}{stored}</referenceableParamGroup></referenceableParamGroupList>
<scanSettingsList count="1"><scanSettings id="scan">{_term("IMS:1000401", "top down")}
{_term("IMS:1000042", "max count of pixels x", study.width)}
{_term("IMS:1000043", "max count of pixels y", study.height)}</scanSettings></scanSettingsList>
<instrumentConfigurationList count="1"><instrumentConfiguration id="simulated">
{_term("MS:1000031", "instrument model", "simulated")}</instrumentConfiguration></instrumentConfigurationList>
<run id="simulated" defaultInstrumentConfigurationRef="simulated">
<spectrumList count="{study.width * study.height}">
"""


def write_section(path: Path, study: Sections, number: int) -> Path:
    """Write the imzML file `path`, its .ibd, and its regions as a label image that ends in .png."""
    from PIL import Image

    uuid, spectra = np.random.default_rng([study.seed, 3, number]).bytes(16), list[str]()
    with path.with_suffix(".ibd").open("w+b") as ibd:
        ibd.write(uuid)
        for y, line in enumerate(_lines(study, number), 1):
            for x, (mz, intensity) in enumerate(line, 1):
                spectra.append(_spectrum(len(spectra), x, y, ibd.tell(), mz, intensity))
                ibd.write(mz.astype("<f8").tobytes() + intensity.tobytes())
        ibd.seek(0)
        checksum = hashlib.file_digest(ibd, "sha1").hexdigest()
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines([_opening(study, uuid, checksum), *spectra, "</spectrumList></run></mzML>\n"])
    Image.fromarray(regions(study, number)).save(path.with_suffix(".png"))
    return path


def write_sections(folder: Path, study: Sections = Sections()) -> Path:
    """Write section-1.imzML to section-4.imzML, and give a sheet of the first three and their masks."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [write_section(folder / f"section-{number}.imzML", study, number).stem for number in range(1, 5)]
    sheet = folder / "sections.csv"
    sheet.write_text("file,mask\n" + "".join(f"{name}.imzML,{name}.png\n" for name in names[:3]), "utf-8")
    return sheet
