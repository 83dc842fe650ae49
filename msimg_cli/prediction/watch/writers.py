"""Whether another program still has a file open for writing, as far as the system tells."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    from msimg_cli.system.windows import is_open_for_writing

    def being_written(files: Sequence[Path]) -> bool:
        return any(map(is_open_for_writing, files))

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
