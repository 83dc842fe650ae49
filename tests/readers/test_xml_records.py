"""The same document in every spelling that XML allows."""

import re

import pytest

from builders.mzml import Style, mzml_text, save
from builders.mzxml import mzxml_text
from builders.scans import assert_reads, random_scans, read_back
from msimg_cli.readers import xml_records
from msimg_cli.readers.summary import summarise
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError

SCANS = random_scans(6, 40)
TEXTS = {"run.mzML": mzml_text(SCANS, Style(indexed=True)), "run.mzXML": mzxml_text(SCANS)}
DECOY = '<!-- <spectrum id="x"> <scan num="9"> <binary>AAAA</binary> </scan> </spectrum> it\'s > -->'
PAYLOAD = r"(?<=>)[A-Za-z0-9+/=]{30,}(?=<)"


def reversed_attributes(text):
    def reverse(tag):
        return tag[1] + "".join(reversed(re.findall(r' [\w:]+="[^"]*"', tag[2])))

    return re.sub(r'(<\w+)((?: [\w:]+="[^"]*")+)', reverse, text)


def broken(line_end):
    return lambda text: re.sub(PAYLOAD, lambda m: line_end.join(["", *re.findall(".{1,19}", m[0]), ""]), text)


SPELLINGS = {
    "opaque ids": lambda text: re.sub(r'"scan=\d"', '"a &amp; b > c/"', text),
    "byte order mark": lambda text: "\ufeff" + text,
    "Latin-1": lambda text: text.replace("utf-8", "ISO-8859-1").replace(' id="', ' id="µ').encode("latin-1"),
    "stray byte": lambda text: text.encode().replace(b"<scan", b'<userParam value="5 \xb5l"/><scan', 2),
    "attribute order": reversed_attributes,
    "single quotes": lambda text: text.replace('"', "'"),
    "spaces around equals": lambda text: text.replace('="', ' =\n"'),
    "prefixes": lambda text: re.sub(r"<(/?)(\w)", r"<\1ms:\2", text).replace("xmlns=", "xmlns:ms="),
    "comments": lambda text: text.replace(">\n", f">{DECOY}\n"),
    "comment in an array": lambda text: re.sub(PAYLOAD, lambda m: m[0][:9] + DECOY + m[0][9:], text),
    "CDATA": lambda text: re.sub(PAYLOAD, r"<![CDATA[\g<0>]]>", text),
    "one line": lambda text: text.replace("\n", ""),
    "Windows lines": lambda text: text.replace("\n", "\r\n\t"),
    "long end tags": lambda text: re.sub(r"<(cvParam[^>]*)/>", r"<\1></cvParam >", text),
    "base64 in lines": broken("\r\n  "),
    "base64 in escaped lines": broken("&#13;\n"),
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_wherever_the_buffer_ends(tmp_path, monkeypatch, name, spelling):
    path = save(tmp_path / name, SPELLINGS[spelling](TEXTS[name]))
    for size in (1 << 20, 7, 61, 1013, 4001):
        monkeypatch.setattr(xml_records, "CHUNK_BYTES", size)
        assert_reads(path, SCANS)


def test_a_shape_is_parsed_once(tmp_path, monkeypatch):
    learnt, learn = [], xml_records.learn_shape
    monkeypatch.setattr(xml_records, "learn_shape", lambda *given: learnt.append(1) or learn(*given))
    assert_reads(save(tmp_path / "run.mzML", TEXTS["run.mzML"]), SCANS)
    assert len(learnt) == 1


def test_names_keep_their_accents(tmp_path):
    path = save(tmp_path / "run.mzML", TEXTS["run.mzML"].replace("Q Exactive", "µTOF &amp; co"))
    assert summarise(path)["instrument"] == "µTOF & co"


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("definition", ['"text"', 'SYSTEM "other.txt"'])
def test_entities_are_refused(tmp_path, name, definition):
    text = TEXTS[name].replace("?>", f"?><!DOCTYPE x [<!ENTITY e {definition}>]>")
    with pytest.raises(MsimgError, match="entities, which are never expanded"):
        read_back(save(tmp_path / name, text))


@pytest.mark.parametrize("text", ["mz,intensity\n1,2\n", "<html><body>Not found</body></html>"])
def test_another_format_is_named_as_such(tmp_path, text):
    with pytest.raises(MsimgError, match="not an mzML file"):
        read_back(save(tmp_path / "run.mzML", text))


def test_an_endless_header_meets_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_XML_ELEMENTS", 100)
    path = save(tmp_path / "run.mzML", TEXTS["run.mzML"].replace("<run ", "<userParam/>" * 100 + "<run "))
    with pytest.raises(MsimgError, match="over the limit of 100 XML elements"):
        read_back(path)


def test_a_stray_bracket_in_an_array_is_damage(tmp_path):
    path = save(tmp_path / "run.mzML", TEXTS["run.mzML"].replace("<binary>e", "<binary>e<\0", 1))
    with pytest.raises(MsimgError, match="XML is damaged"):
        read_back(path)


def test_values_of_any_length_follow_short_ones(tmp_path):
    scans = [*random_scans(2, 3), *random_scans(2, 3000), *random_scans(2, 3)]
    scans[1].id = "x" * 5000
    assert_reads(save(tmp_path / "run.mzML", mzml_text(scans)), scans)


def test_an_endless_scan_meets_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(xml_records, "CHUNK_BYTES", 500)
    monkeypatch.setattr(limits, "MAX_SCAN_TEXT_BYTES", 5000)
    path = save(tmp_path / "run.mzML", mzml_text(random_scans(1, 5000)))
    with pytest.raises(MsimgError, match="scan 1 is longer than the limit"):
        read_back(path)
