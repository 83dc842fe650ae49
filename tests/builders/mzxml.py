"""A writer of mzXML."""

import base64
import zlib

import numpy as np

from builders.mzml import save


def mzxml_text(scans, precision=32, compressed=False, nested=False):
    """With `nested`, scans of higher levels lie inside the MS1 scan before them."""
    parts = []
    for number, scan in enumerate(scans):
        data = np.column_stack([scan.mz, scan.intensity]).astype(f">f{precision // 8}").tobytes()
        data = zlib.compress(data, 1) if compressed else data
        polarity = {1: ' polarity="+"', -1: ' polarity="-"', 0: ""}[scan.polarity]
        time = "" if scan.rt is None else f' retentionTime="PT{scan.rt}S"'
        text = (
            f'<scan num="{number + 1}" msLevel="{scan.level}" peaksCount="{len(scan.mz)}"{polarity}{time}'
            f"{scan.attributes and ' '}{scan.attributes}>\n"
            f'<peaks compressionType="{"zlib" if compressed else "none"}" compressedLen="{len(data)}" '
            f'precision="{precision}" byteOrder="network" contentType="m/z-int">'
            f"{base64.b64encode(data).decode()}</peaks>\n"
        )
        parts.insert(-1 if nested and scan.level > 1 else len(parts), text)
        parts.insert(-1 if nested and scan.level > 1 else len(parts), "</scan>\n")
    return (
        '<?xml version="1.0" encoding="ISO-8859-1"?>\n'
        '<mzXML xmlns="http://sashimi.sourceforge.net/schema_revision/mzXML_3.2">\n'
        f'<msRun scanCount="{len(scans)}">\n'
        '<msInstrument><msModel category="msModel" value="LCQ Deca"/></msInstrument>\n'
        f'<dataProcessing centroided="1"></dataProcessing>\n{"".join(parts)}</msRun>\n</mzXML>\n'
    )


def write_mzxml(path, scans, **style):
    return save(path, mzxml_text(scans, **style))
