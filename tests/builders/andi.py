"""A writer of ANDI-MS netCDF."""

import io

import numpy as np
from scipy.io import netcdf_file

from builders.mzml import save


def write_andi(path, scans, records=False, attributes=None, **changed):
    """`changed` replaces variables, or leaves one out if None; `attributes` are by variable.

    With `records`, the points lie along netCDF's unlimited dimension, as most instruments write them.
    """
    counts = np.array([len(scan.mz) for scan in scans], "i4")
    variables = {
        "scan_acquisition_time": np.array([scan.rt for scan in scans], "f8"),
        "scan_index": (np.cumsum(counts) - counts).astype("i4"),
        "point_count": counts,
        "mass_values": np.concatenate([scan.mz for scan in scans]).astype("f4"),
        "intensity_values": np.concatenate([scan.intensity for scan in scans]).astype("f4"),
    } | changed
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w") as cdf:
        cdf.test_ionization_polarity = "Positive Polarity" if scans[0].polarity > 0 else "Negative Polarity"
        cdf.experiment_type = "Centroided Mass Spectrum"
        cdf.experiment_date_time_stamp = "20240301093000+0100"
        cdf.createDimension("point_number", None if records else len(variables["mass_values"]))
        cdf.createDimension("scan_number", len(scans))
        for name, values in variables.items():
            if values is not None:
                along = "point_number" if name.endswith("_values") else "scan_number"
                variable = cdf.createVariable(name, values.dtype, (along,))
                variable[:] = values
                for key, value in (attributes or {}).get(name, {}).items():
                    setattr(variable, key, value)
        cdf.flush()
        return save(path, buffer.getvalue())
