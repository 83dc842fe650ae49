"""`hf://org/repo[@revision]`."""

import re
from dataclasses import dataclass

from msimg_cli.system.errors import MsimgError

SCHEME = "hf://"

_PART = r"\w[\w.-]*"  # never "..": a revision becomes a path in the cache
_ADDRESS = re.compile(rf"{SCHEME}({_PART}/{_PART})/?(?:@({_PART}(?:/{_PART})*))?", re.ASCII)


@dataclass(frozen=True)
class Address:
    repo: str
    revision: str | None = None  # a branch, a tag or a commit; None is the main branch

    @classmethod
    def parse(cls, text: str) -> "Address":
        match = _ADDRESS.fullmatch(text)
        if not match:
            raise MsimgError(f"{text}: not a hub address; write hf://org/repo or hf://org/repo@revision")
        return cls(*match.groups())

    def __str__(self) -> str:
        return SCHEME + self.repo + (f"@{self.revision}" if self.revision else "")
