"""Streaming the scans of an XML file, in bounded memory. `xml_shapes` explains the speed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Generic, TypeVar
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from msimg_cli.readers.xml_shapes import Shape, learn_shape, tree_parser
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

CHUNK_BYTES = 1 << 20
_SHAPES_KEPT = 16
_SECTION_ENDS = {b"<!--": b"-->", b"<![CDATA[": b"]]>"}

Plan = TypeVar("Plan")


@dataclass(frozen=True)
class Dialect:
    name: str
    root: str  # an element that every such file has
    record: bytes
    fixed: frozenset[bytes]  # attributes that are the same in many records


@dataclass
class Tail:
    """What follows the records. Kept apart, or the parser's handler would hold their buffer in a cycle."""

    record: str
    indexed: int | None = None  # the records that the file's index lists, if it has one
    chromatograms_follow: bool = False
    _in_index: bool = False

    def note(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        if name == "offset" and self._in_index:
            self.indexed = (self.indexed or 0) + 1
        elif name == "index":
            self._in_index = attributes.get("name") == self.record
        elif name == "chromatogramList":
            self.chromatograms_follow = True


class Records(Generic[Plan]):
    """Yields, for each record, the plan that was made for its shape and its values.

    All that lies outside the records goes to one parser, which notices a damaged or unfinished file.
    """

    def __init__(self, file: BinaryIO, dialect: Dialect) -> None:
        self.count = 0
        self.tail = Tail(dialect.record.decode())
        self._file, self._dialect = file, dialect
        self._buffer, self._at = file.read(CHUNK_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip(), 0
        self._landmark = re.compile(rb"<!--|<!\[CDATA\[|<(?:[\w.-]+:)?%s[\s/>]" % dialect.record)
        tree = TreeBuilder()
        self.head: Element = tree.start("document", {})  # all that comes before the first record
        self._parser = tree_parser(tree)
        if not self._buffer.startswith(b"<"):
            raise self._foreign()
        self._more = self._advance()
        if self.head.find(f".//{dialect.root}") is None:
            raise self._foreign()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self.tail.note, None

    def read(self, plan_for: Callable[[Shape], Plan]) -> Iterator[tuple[Plan, list[bytes]]]:
        known: list[tuple[Shape, Plan]] = []
        while self._more:
            for place, (shape, plan) in enumerate(known):
                if found := shape.match(self._buffer, self._at):
                    values, self._at = found
                    self.count += 1
                    if place:
                        known.insert(0, known.pop(place))
                    if shape.unclosed:
                        self._feed(b"<%s>" % shape.unclosed)
                    yield plan, values
                    break
            else:
                if new := self._learn():
                    known = [(new, plan_for(new)), *known[: _SHAPES_KEPT - 1]]

    def shortfall(self, declared: str, unbroken: bool = False) -> str:
        """Why a finished file with fewer records than it declares must not be binned.

        Tools that cut a run down often leave the count as it was. The index is written last, so it decides.
        """
        whole = unbroken if self.tail.indexed is None else self.tail.indexed <= self.count
        if whole or not declared.isdecimal() or self.count >= int(declared):
            return ""
        return (
            f"it declares {int(declared):,} scans but holds only {self.count:,}; convert it again or, "
            "if it is meant as an excerpt, correct the count"
        )

    def _learn(self) -> Shape | None:
        """The shape of the next record; or None, after moving on or reading more, to try the known ones."""
        buffer, at = self._buffer, self._at
        self._more = self._advance()
        if not self._more or self._buffer is not buffer or self._at != at:
            return None
        # Most often a known shape has just met the end of the buffer.
        if len(buffer) - at < CHUNK_BYTES // 2 and self._refill():
            return None
        try:
            shape = learn_shape(buffer, at, self._dialect.record, self._dialect.fixed)
        except expat.ExpatError as failure:
            raise self._damaged(expat.ErrorString(failure.code)) from None
        if shape is None and not self._refill():
            raise self._cut_short()
        if shape and not shape.match(buffer, at):  # it would be learnt again for ever
            raise self._damaged("stray markup")
        return shape

    def _advance(self) -> bool:
        """Move to the white space before the next record, parsing what lies between. False at the end."""
        while True:
            buffer, at = self._buffer, self._at
            found = self._landmark.search(buffer, at)
            if found is None:
                last = buffer.rfind(b"<", at)  # it may begin a landmark
                self._pass(last if last >= 0 and buffer.find(b">", last) < 0 else len(buffer))
            elif (ending := _SECTION_ENDS.get(found[0])) is None:
                self._pass(at + len(buffer[at : found.start()].rstrip()))
                return True
            elif (end := buffer.find(ending, found.end())) >= 0:
                self._pass(end + len(ending))
                continue
            if not self._refill():
                self._pass(len(buffer))
                try:
                    self._parser.Parse(b"", True)
                except expat.ExpatError:
                    raise self._cut_short() from None
                return False

    def _pass(self, end: int) -> None:
        self._feed(self._buffer[self._at : end])
        self._at = end

    def _feed(self, text: bytes) -> None:
        try:
            self._parser.Parse(text, False)
        except expat.ExpatError as failure:
            raise self._damaged(expat.ErrorString(failure.code)) from None

    def _refill(self) -> bool:
        rest = self._buffer[self._at :]
        room = limits.MAX_SCAN_TEXT_BYTES - len(rest)
        if room <= 0:
            limit = f"{limits.MAX_SCAN_TEXT_BYTES >> 20:,} MB"
            raise MsimgError(f"scan {self.count + 1} is longer than the limit of {limit} of text")
        more = self._file.read(min(room, max(CHUNK_BYTES, len(rest))))
        if more:
            self._buffer, self._at = rest + more, 0
        return bool(more)

    def _foreign(self) -> MsimgError:
        return MsimgError(f"not an {self._dialect.name} file, whatever its name says; convert it again")

    def _cut_short(self) -> MsimgError:
        return MsimgError(
            f"the file is cut short (truncated) after {self.count:,} scans; copy or convert it again"
        )

    def _damaged(self, cause: str) -> MsimgError:
        return MsimgError(
            f"its XML is damaged after {self.count:,} scans ({cause}); copy or convert it again"
        )


def readable(text: str) -> str:
    """An attribute's text, which was parsed as Latin-1, as the UTF-8 that it nearly always is."""
    return text.encode("latin-1", "replace").decode(errors="replace").strip()
