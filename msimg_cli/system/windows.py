"""What only the Windows API can tell. Import this only on Windows."""

import ctypes
import sys
from ctypes.wintypes import DWORD, HANDLE
from pathlib import Path

assert sys.platform == "win32"  # which also has mypy pass over the rest elsewhere

_GENERIC_READ, _SHARE_READ, _OPEN_EXISTING, _SHARING_VIOLATION = 0x80000000, 1, 3, 32
_SYNCHRONIZE, _INFINITE = 0x100000, 0xFFFFFFFF

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = _kernel.OpenProcess.restype = HANDLE


def wait_for_process(pid: int) -> None:
    """Return when it has ended."""
    _kernel.WaitForSingleObject(HANDLE(_kernel.OpenProcess(_SYNCHRONIZE, False, pid)), DWORD(_INFINITE))


def is_open_for_writing(file: Path) -> bool:
    """A file cannot be opened on terms that forbid writing while somebody may write to it."""
    handle = _kernel.CreateFileW(str(file), DWORD(_GENERIC_READ), _SHARE_READ, None, _OPEN_EXISTING, 0, None)
    if handle == HANDLE(-1).value:
        return ctypes.get_last_error() == _SHARING_VIOLATION
    _kernel.CloseHandle(HANDLE(handle))
    return False
