"""Noticing lock-mass scans that a converted Waters file does not mark."""

import re

_FUNCTION = re.compile(rb"function=(\d+)")


class Functions:
    """A Waters run is several functions, which a scan's id names. The lock mass is one of them.

    It runs beside the sample's function, at a fraction of its rate. So may a function of the sample.
    """

    def __init__(self) -> None:
        self._times: dict[int, list[float]] = {}

    def note(self, scan_id: bytes, rt_seconds: float) -> None:
        if found := _FUNCTION.match(scan_id):
            self._times.setdefault(int(found[1]), []).append(rt_seconds)

    def ambiguity(self) -> str:
        if not self._times:
            return ""
        main, main_times = max(self._times.items(), key=lambda item: len(item[1]))
        for function, times in self._times.items():
            if _sparse_beside(times, main_times):
                return (
                    f"Waters function {function} ({len(times):,} scans) may be the lock mass, but is not "
                    "marked so; convert again with msconvert --ignoreCalibrationScans, or keep one "
                    f'function with --filter "scanEvent {main}"'
                )
        return ""


def _sparse_beside(times: list[float], main: list[float]) -> bool:
    if 2 * len(times) > len(main):
        return False
    first, last = min(main), max(main)
    period = (last - first) / (len(main) - 1)
    if len(times) == 1:
        return first - period <= times[0] <= last + period
    overlap = min(times) <= last and max(times) >= first
    return overlap and (max(times) - min(times)) / (len(times) - 1) > 1.5 * period
