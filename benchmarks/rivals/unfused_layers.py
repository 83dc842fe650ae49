"""`msimg train ARGUMENTS...`, with torch's own batch norm, activation and pooling in the 1D networks."""

import sys

from msimg_cli import cli
from msimg_registry.backbones import norm_pool

if __name__ == "__main__":
    norm_pool.suits_compiled_loops = lambda *_: False
    sys.exit(cli.run(["train", *sys.argv[1:]]))
