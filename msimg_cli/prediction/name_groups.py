"""Groups from a pattern in the samples' names."""

import re
from dataclasses import replace

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.errors import UsageError


def parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as failure:
        raise UsageError(
            f'--group-pattern: {failure}; write a regular expression such as "(.+)_rep"'
        ) from None


def with_group(prediction: Prediction, pattern: re.Pattern[str] | None) -> Prediction:
    """Its group is what the first brackets of `pattern` match in its name, or else all that it matches."""
    match = pattern and pattern.search(prediction.sample)
    if not match or prediction.source.group:
        return prediction
    return replace(prediction, source=replace(prediction.source, group=match[min(1, match.re.groups)] or ""))
