"""Whether another program still has a file open for writing, as far as the system tells."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path


class Writers:
    """For one look at a folder. On macOS it knows of none."""

    @cached_property
    def _open_files(self) -> set[str]:
        """Linux lists those of this user's programs, which takes longer than answering a file."""
        names = set()
        for descriptors in Path("/proc").glob("[0-9]*/fd"):
            with suppress(OSError):  # another user's process, or one that has just ended
                for link in descriptors.iterdir():
                    with suppress(OSError):
                        if link.lstat().st_mode & stat.S_IWUSR:
                            names.add(str(link.readlink()))
        return names

    def hold(self, files: Iterable[Path]) -> bool:
        if sys.platform == "win32":
            from msimg_cli.system.windows import is_open_for_writing

            return any(map(is_open_for_writing, files))
        return not self._open_files.isdisjoint(map(os.path.realpath, files))
