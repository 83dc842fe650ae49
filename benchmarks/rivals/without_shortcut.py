"""`without_shortcut.py NAME ARGUMENTS...` is `msimg ARGUMENTS...` without one shortcut of the networks."""

import sys
from dataclasses import replace

from msimg_cli import cli
from msimg_registry.backbones import norm_pool, patchnet

SHORTCUTS = {
    "fused-layers": (norm_pool, "suits_compiled_loops", lambda *_: False),
    "fixed-layers": (patchnet, "RECIPE", replace(patchnet.RECIPE, fixed_layers=0)),
}

if __name__ == "__main__":
    setattr(*SHORTCUTS[sys.argv.pop(1)])
    cli.main()
