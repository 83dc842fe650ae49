"""`without_setting.py NAME ARGUMENTS...` is `msimg ARGUMENTS...` without one of its process settings."""

import gc
import sys

from msimg_cli import cli
from msimg_cli.system import memory, parallel

SETTINGS = {
    "allocator": (memory, "keep_all_freed_memory"),
    "exit": (gc, "freeze"),
    "blas": (parallel, "without_blas_threads"),
}

if __name__ == "__main__":
    name = sys.argv.pop(1)
    if name != "none":
        setattr(*SETTINGS[name], lambda: None)
    cli.main()
