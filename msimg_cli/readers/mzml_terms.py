"""The terms of the PSI-MS and imaging vocabularies that the mzML family's readers act on."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from msimg_cli.readers.codecs import NUMPRESS, Encoding
from msimg_cli.readers.scans import seconds_in
from msimg_cli.system.errors import MsimgError

Terms = dict[str, Element]  # by accession
Groups = dict[str | None, Element]  # the referenceable parameter groups, by id

MS_LEVEL = "MS:1000511"
MS1_SPECTRUM = "MS:1000579"
MSN_SPECTRUM = "MS:1000580"
POSITIVE_SCAN = "MS:1000130"
NEGATIVE_SCAN = "MS:1000129"
CENTROID = "MS:1000127"
PROFILE = "MS:1000128"
START_TIME = "MS:1000016"
MZ_ARRAY = "MS:1000514"
INTENSITY_ARRAY = "MS:1000515"
WAVELENGTH_ARRAY = "MS:1000617"
CALIBRATION_SPECTRUM = "MS:1000928"
SERIAL_NUMBER = "MS:1000529"
CUSTOMIZATION = "MS:1000032"
FILTER, FAIMS_VOLTAGE = "MS:1000512", "MS:1001581"
WINDOW_LOW, WINDOW_HIGH = "MS:1000501", "MS:1000500"
SCAN_KINDS = {"MS:1000582": "SIM", "MS:1000497": "zoom"}
POSITION_X, POSITION_Y, POSITION_Z = "IMS:1000050", "IMS:1000051", "IMS:1000052"
GRID = "IMS:1000042", "IMS:1000043"
UUID = "IMS:1000080"
IBD_CHECKSUMS = {"IMS:1000091": "sha1", "IMS:1000092": "sha256", "IMS:1000090": "md5"}  # quickest first
IBD_OFFSET, IBD_COUNT, IBD_BYTES, IN_IBD = "IMS:1000102", "IMS:1000103", "IMS:1000104", "IMS:1000101"
HDF5_DATASET, HDF5_OFFSET, HDF5_COUNT = "MS:1002841", "MS:1002842", "MS:1002843"

# Spectra of light, and those of the lock-mass calibrant.
NOT_THE_SAMPLES_MASSES = {"MS:1000804", "MS:1000805", "MS:1000806", "MS:1000620", CALIBRATION_SPECTRUM}

# Where an accession is wrong or missing, the name still says what is meant.
_BY_NAME = {
    "ms level": MS_LEVEL,
    "MS1 spectrum": MS1_SPECTRUM,
    "MSn spectrum": MSN_SPECTRUM,
    "positive scan": POSITIVE_SCAN,
    "negative scan": NEGATIVE_SCAN,
    "centroid spectrum": CENTROID,
    "profile spectrum": PROFILE,
    "scan start time": START_TIME,
    "m/z array": MZ_ARRAY,
    "intensity array": INTENSITY_ARRAY,
    "calibration spectrum": CALIBRATION_SPECTRUM,
    "FAIMS compensation voltage": FAIMS_VOLTAGE,
    "filter string": FILTER,
}
_NAMED = set(_BY_NAME.values())

_NUMBER_TYPES = {
    "MS:1000520": "<f2",
    "MS:1000521": "<f4",
    "MS:1000523": "<f8",
    "MS:1000519": "<i4",
    "MS:1000522": "<i8",
    "IMS:1100000": "<i1",
    "IMS:1100001": "<i2",
    "IMS:1000141": "<i4",
    "IMS:1000142": "<i8",
}
_FLOAT_NAMES = {"16-bit float": "<f2", "32-bit float": "<f4", "64-bit float": "<f8"}
_CODECS = {  # compression, transform
    "MS:1000576": ("", ""),
    "MS:1000574": ("zlib", ""),
    "MS:1002312": ("", "linear"),
    "MS:1002313": ("", "pic"),
    "MS:1002314": ("", "slof"),
    "MS:1002746": ("zlib", "linear"),
    "MS:1002747": ("zlib", "pic"),
    "MS:1002748": ("zlib", "slof"),
    "MS:1003088": ("zlib", ""),
    "MS:1003089": ("zlib", "delta"),
    "MS:1003090": ("zlib", "extrapolation"),
    "MS:1003780": ("zstd", ""),
    "MS:1003781": ("zstd", "shuffle"),
    "MS:1003782": ("zstd", "dictionary"),
    "MS:1003783": ("zstd", "linear"),
    "MS:1003784": ("zstd", "pic"),
    "MS:1003785": ("zstd", "slof"),
}
_ARRAY_TERMS = {
    *(MZ_ARRAY, INTENSITY_ARRAY, IBD_OFFSET, IBD_COUNT, IBD_BYTES, IN_IBD),
    *(HDF5_DATASET, HDF5_OFFSET, HDF5_COUNT, *_NUMBER_TYPES, *_CODECS),
}
_REMEDY = "convert the file again with msconvert"


def terms_of(element: Element | None, groups: Groups) -> Terms:
    """An element's own terms and those of the groups that it refers to. Its own prevail."""
    found = {}
    for param in _params(element, groups):
        accession = param.get("accession", "")
        found[accession if accession in _NAMED else _BY_NAME.get(param.get("name", ""), accession)] = param
    return found


def _params(element: Element | None, groups: Groups) -> Iterator[Element]:
    children = [] if element is None else list(element)
    for child in children:
        if child.tag == "referenceableParamGroupRef" or (
            "ref" in child.attrib and child.tag != "softwareRef"
        ):
            if child.get("ref") not in groups:
                raise MsimgError(
                    f"it refers to a parameter group {child.get('ref')!r} that it lacks; {_REMEDY}"
                )
            yield from filter(_is_term, groups[child.get("ref")])
    yield from filter(_is_term, children)


def _is_term(element: Element) -> bool:
    return element.tag == "cvParam" or "accession" in element.attrib


def seconds_per_unit(time: Element) -> float | None:
    """None if the time has no unit."""
    if "value" not in time.attrib:
        raise MsimgError(f"a scan's time has no value; {_REMEDY}")
    accession, name = time.get("unitAccession", ""), time.get("unitName", "")
    return seconds_in(accession, name) if accession or name else None


def named_type(array: Terms) -> str | None:
    """The number type by the name of its term, which some imzML writers pair with another's accession."""
    return next(filter(None, (_FLOAT_NAMES.get(term.get("name", "")) for term in array.values())), None)


def whole(value: bytes | str) -> int:
    """R writes 100000 as 1e+05."""
    try:
        return int(value)
    except ValueError:
        if not float(value).is_integer():
            raise
        return int(float(value))


def encoding_of(array: Terms) -> Encoding:
    codecs = [_CODECS[accession] for accession in array if accession in _CODECS]
    for accession, term in array.items():
        name = term.get("name", "")
        if accession not in _ARRAY_TERMS and (not codecs or "compression" in name.lower()):
            raise MsimgError(f"unknown compression or number type {name!r} ({accession}); {_REMEDY}")
    # Numpress comes with zlib as a second term, or with "no compression".
    compressions = {compression for compression, _ in codecs if compression}
    transforms = {transform for _, transform in codecs if transform}
    types = {_NUMBER_TYPES[accession] for accession in array if accession in _NUMBER_TYPES}
    if transforms.intersection(NUMPRESS):
        types = {"<f8"}
    if len(types) != 1 or len(compressions) > 1 or len(transforms) > 1:
        raise MsimgError(f"an array does not name exactly one known number type and compression; {_REMEDY}")
    return Encoding(types.pop(), "".join(compressions), "".join(transforms))
