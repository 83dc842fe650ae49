"""Stopping a real msimg process at a chosen point of its work."""

import subprocess
import sys

# The process sends itself the signal as it is about to put its n-th finished array file in place.
_STOPPER = """
import os, sys
from msimg_cli.cli import main
number, left = int(sys.argv.pop(1)), int(sys.argv.pop(1))
def watch(event, arguments):
    global left
    if event == "os.rename" and str(arguments[1]).endswith(".safetensors"):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), number)
sys.addaudithook(watch)
main()
"""


def stopped_at_file(nth, signal, *arguments):
    command = [sys.executable, "-c", _STOPPER, str(int(signal)), str(nth), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()}
