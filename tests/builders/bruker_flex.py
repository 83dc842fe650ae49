"""A writer of Bruker flex folders."""

import numpy as np

CONSTANTS = {"DELAY": 20000, "DW": 2, "ML1": 2.5e6, "ML2": 270.0, "ML3": -0.001}


def write_flex(folder, counts, name="acqu", **changed):
    """Returns the `fid`."""
    fields = {"TD": len(counts), **CONSTANTS, "BYTORDA": 0, "POLARI": 1, "HPClUse": "no", "INSTRUM": "<flex>"}
    fields |= {"AQ_DATE": "<2024-03-01T09:30:00.000+01:00>"} | changed
    lines = [f"##${key}= {value} " for key, value in fields.items() if value is not None]
    folder.mkdir(parents=True, exist_ok=True)
    text = "\r\n".join(["##TITLE= XMASS Parameter file", "##.IONIZATION MODE=  LD+", *lines, "##END="])
    (folder / name).write_bytes(text.encode("latin-1"))
    (folder / "fid").write_bytes(np.asarray(counts, ">i4" if fields["BYTORDA"] else "<i4").tobytes())
    return folder / "fid"
