"""Whether another program still has a file open for writing, as far as the system tells."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    import _winapi

    _SHARE_READ, _SHARING_VIOLATION = 1, 32

    def being_written(files: Sequence[Path]) -> bool:
        """A file cannot be opened on terms that forbid writing while somebody may write to it."""
        for file in files:
            try:
                terms = _winapi.GENERIC_READ, _SHARE_READ, 0, _winapi.OPEN_EXISTING, 0, 0
                _winapi.CloseHandle(_winapi.CreateFile(str(file), *terms))
            except OSError as failure:
                if failure.winerror == _SHARING_VIOLATION:
                    return True
        return False

else:

    def being_written(files: Sequence[Path]) -> bool:
        """Linux lists the open files of this user's programs. Elsewhere the answer is always no."""
        names = {os.path.realpath(file) for file in files}
        for descriptors in Path("/proc").glob("[0-9]*/fd"):
            with suppress(OSError):  # another user's process, or one that has just ended
                for link in descriptors.iterdir():
                    with suppress(OSError):
                        if link.lstat().st_mode & stat.S_IWUSR and str(link.readlink()) in names:
                            return True
        return False
