"""Windows' limit of 260 characters in a path, which Wine lacks. It is installed as sitecustomize.py."""

import errno
import os
import sys

EVENTS = {"open", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod"}


def check(path):
    if isinstance(path, str | os.PathLike):
        text = os.path.abspath(path)  # noqa: PTH100
        if len(text) >= 260 and not text.startswith("\\\\?\\"):
            raise FileNotFoundError(errno.ENOENT, "Too long for Windows", text)


def audit(event, arguments):
    if event in EVENTS:
        for path in arguments[: 1 + (event == "os.rename")]:
            check(path)


def limited(function):
    return lambda path, *arguments, **named: check(path) or function(path, *arguments, **named)


sys.addaudithook(audit)
os.stat, os.lstat = limited(os.stat), limited(os.lstat)  # these have no event
