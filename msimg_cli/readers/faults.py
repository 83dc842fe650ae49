"""Saying in which scan a fault lies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msimg_cli.system.errors import MsimgError


class BadScanError(MsimgError):
    """A fault within one scan."""


@contextmanager
def reported(scan_number: Callable[[], int]) -> Iterator[None]:
    """Add to a scan's fault, or to a number that does not parse, which scan it is and the remedy."""
    try:
        yield
    except (BadScanError, ValueError) as fault:
        cause = fault if isinstance(fault, BadScanError) else f"a value is damaged ({str(fault)[:80]})"
        raise MsimgError(f"scan {scan_number()}: {cause}; copy or convert the file again") from None
