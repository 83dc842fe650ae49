"""msimg without one of its shortcuts for text: simdjson|blocks ARGUMENTS..."""

import sys

from msimg_cli import cli
from msimg_cli.datasets.building import bin_texts
from msimg_cli.tables import numbers

if sys.argv.pop(1) == "simdjson":
    numbers._as_json = lambda *_: None  # NumPy's loadtxt then reads the numbers
else:
    bin_texts.read_plain_spectra = lambda _: None  # each file is then binned on its own
cli.main()
