"""The shape of an XML record: its text, less the values that change from one record to the next.

A file's thousands of scans have a handful of shapes. The first scan of each shape goes through a real
XML parser. The others are compared with it byte for byte, which is many times quicker and as strict.
"""

import re
from collections.abc import Callable, Iterator
from itertools import count
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

_MARKUP = re.compile(
    rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)"
    rb"""|<(/?)(?:[\w.-]+:)?([\w.-]+)((?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+)>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rb"""([\w:.-]+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)
_SLOT = "\ue000"  # followed by a number, it stands in a parsed shape for a value that changes
_SHORT_VALUE = 256  # bytes; beyond about this many, `find` reaches a value's end sooner than a pattern

_Cut = Callable[[bytes, int], re.Match[bytes] | None]


def tree_parser(tree: TreeBuilder) -> expat.XMLParserType:
    """A parser that drops namespace prefixes, takes any byte as Latin-1, and refuses entities."""

    def refuse(*_: object) -> None:
        raise MsimgError("it declares XML entities, which are never expanded; convert the file again")

    def start(tag: str, attributes: dict[str, str]) -> None:
        # Latin-1 lets many stray bytes pass for letters, and a term with one in its name would go unseen.
        if not "".join((tag, attributes.get("accession", ""), *attributes)).isascii():
            raise MsimgError("its XML is damaged (stray bytes in a name); copy or convert it again")
        if next(elements) > limits.MAX_XML_ELEMENTS:
            limit = f"{limits.MAX_XML_ELEMENTS:,} XML elements"
            raise MsimgError(f"its header or a scan is over the limit of {limit}; convert it again")
        tree.start(tag.rpartition(":")[2], attributes)

    elements = count(1)
    parser = expat.ParserCreate("ISO-8859-1")
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: tree.end(tag.rpartition(":")[2])
    parser.EntityDeclHandler = refuse
    return parser


class Shape:
    """`element` is the parsed record; `slot` says where any text of it lies among a record's values."""

    def __init__(self, text: bytes, spans: list[tuple[int, int]], unclosed: bytes) -> None:
        self.unclosed = unclosed  # the record's name, if the next record is nested in it
        starts = [0, *(stop for _, stop in spans)]
        literals = [text[start:stop] for start, (stop, _) in zip(starts, spans, strict=False)]
        self._stretches = list(_stretches(text, spans))
        self._constants: list[bytes] = []

        tree = TreeBuilder()
        parser = tree_parser(tree)
        parser.CharacterDataHandler = tree.data
        skeleton = b"".join(b"%s&#%d;%d" % (part, ord(_SLOT), n) for n, part in enumerate(literals))
        parser.Parse(skeleton + text[starts[-1] :] + (b"</%s>" % unclosed if unclosed else b""), True)
        self.element: Element = tree.close()

    def slot(self, text: str | None) -> int:
        if text and text.startswith(_SLOT):
            return int(text[1:])
        self._constants.insert(0, (text or "").encode())
        return -len(self._constants)

    def match(self, buffer: bytes, at: int) -> tuple[list[bytes], int] | None:
        """The values of a record of this shape that starts at `at`, and where it ends."""
        values: list[bytes] = []
        for cut, literals, closer in self._stretches:
            if (found := cut(buffer, at)) is None or (parts := found.groups())[::2] != literals:
                return None
            values += parts[1::2]
            at = found.end()
            if closer:
                if (end := buffer.find(closer, at)) < 0:
                    return None
                values.append(buffer[at:end])
                at = end
        return values + self._constants, at


def _stretches(text: bytes, spans: list[tuple[int, int]]) -> Iterator[tuple[_Cut, tuple[bytes, ...], int]]:
    """Each stretch between long values: what cuts it into literals and short values, the literals, and the
    byte that ends the long value after it (0 at the record's end).

    A pattern steps over a literal by its length, as comparing it afterwards is quicker than matching it.
    """
    pattern, literals, at = b"", [], 0
    for start, stop in [*spans, (len(text), len(text))]:
        pattern += b"(.{%d})" % (start - at)
        literals.append(text[at:start])
        at, closer = stop, text[stop : stop + 1]
        if closer and stop - start <= _SHORT_VALUE:
            pattern += b"([^%s]{0,%d}+)" % (closer, 4 * _SHORT_VALUE)
        else:
            yield re.compile(pattern, re.DOTALL).match, tuple(literals), ord(closer or b"\0")
            pattern, literals = b"", []


def learn_shape(buffer: bytes, at: int, name: bytes, fixed: frozenset[bytes]) -> Shape | None:
    """The shape of the record `name` that follows `at`, or None if the buffer ends within it.

    The attributes named in `fixed` belong to the shape; other attributes and elements' text are values.
    """
    spans: list[tuple[int, int]] = []
    opened = b""
    previous_end = text_start = 0
    position = at
    # `find` leaps over base64 far faster than a pattern can.
    while (position := buffer.find(b"<", position)) >= 0:
        tag = _MARKUP.match(buffer, position)
        if tag is None:
            position, text_start = position + 1, 0  # cut off, or damaged, which the parser will say
            continue
        closing, tag_name, attributes = tag.groups()
        if closing and text_start and text_start < position:
            spans.append((text_start - at, position - at))
        if tag_name == name and opened and not closing:
            return Shape(buffer[at:previous_end], spans, opened)
        text_start = 0
        if tag_name and not closing:
            for found in _ATTRIBUTE.finditer(buffer, *tag.span(3)):
                if found[3] and found[1] not in fixed:
                    spans.append((found.start(3) - at, found.end(3) - at))
            opened = opened or buffer[position + 1 : tag.end(2)]
            text_start = 0 if attributes.endswith(b"/") else tag.end()
        position = previous_end = tag.end()
        if tag_name == name and not text_start:
            return Shape(buffer[at:position], spans, b"")
    return None
