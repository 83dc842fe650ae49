"""Only read the MS1 scans of a folder of mzML files, with pymzml: FOLDER."""

import sys
from pathlib import Path

from pymzml.run import Reader

for path in sorted(Path(sys.argv[1]).iterdir()):
    for scan in Reader(str(path), obo_version="4.1.79"):
        if scan.ms_level == 1:
            assert len(scan.mz) == len(scan.i)
