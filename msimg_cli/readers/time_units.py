"""Units of time, by name and by accession."""

from msimg_cli.system.errors import MsimgError

_SECONDS = {
    **dict.fromkeys(["uo:0000028", "millisecond", "milliseconds", "msec", "ms"], 1e-3),
    **dict.fromkeys(["uo:0000010", "ms:1000039", "second", "seconds", "sec", "s"], 1.0),
    **dict.fromkeys(["uo:0000031", "ms:1000038", "minute", "minutes", "min"], 60.0),
    **dict.fromkeys(["uo:0000032", "hour", "hours"], 3600.0),
}


def seconds_in(*spellings: str) -> float:
    """The seconds in a unit, by the first of its spellings that is known."""
    for spelling in spellings:
        if spelling.lower() in _SECONDS:
            return _SECONDS[spelling.lower()]
    named = " ".join(spellings).strip()
    raise MsimgError(f"unknown time unit {named!r}; convert the file again, with times in seconds")
