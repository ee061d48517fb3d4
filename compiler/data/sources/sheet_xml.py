"""What an xlsx sheet says of its cells that fastexcel does not pass on. Places count rows and columns from 0."""

import io
import re
import zipfile
from collections.abc import Iterator
from posixpath import join, normpath
from xml.etree import ElementTree

Place = tuple[int, int]

_CLASSIC_ERRORS = (b"#DIV/0!", b"#N/A", b"#NAME?", b"#NULL!", b"#NUM!", b"#REF!", b"#VALUE!")
_TIME_FORMATS = {"18": "h:mm", "19": "h:mm:ss", "20": "h:mm", "21": "h:mm:ss", "45": "mm:ss", "47": "mm:ss.0"}
_BUILT_IN_FORMATS = _TIME_FORMATS | {"46": "[h]:mm:ss"}
_CELL = rb"<(?:\w+:)?c (?P<attributes>%b)(?<!/)>"
_FORMULA = rb"<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)"
_VALUE = rb"(?:" + _FORMULA + rb")?<(?:\w+:)?v>(?P<value>[^<]+)<"
_ERROR_CELL = re.compile(_CELL % rb'[^>]*\bt="e"[^>]*' + _VALUE)
_BARE_FORMULA = re.compile(_CELL % rb"[^>]*" + _FORMULA + rb"(?P<empty><(?:\w+:)?v\s*(?:/>|></(?:\w+:)?v>))?</")


class SheetXml:
    """It finds nothing in a workbook of another kind, such as xls or ods."""

    def __init__(self, content: bytes, sheet: str) -> None:
        self._content, self._member, self._xml, self._styles = content, "", b"", b""
        if not content.startswith(b"PK"):
            return
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.namelist()
            if "xl/workbook.xml" in members and (member := _member_of(archive, sheet)) in members:
                self._member, self._xml = member, archive.read(member)
                self._styles = archive.read("xl/styles.xml") if "xl/styles.xml" in members else b""

    def readable_workbook(self) -> bytes | None:
        """A copy with newer errors, such as #SPILL!, as text, if there are any. fastexcel refuses them."""
        if all(cell["value"] in _CLASSIC_ERRORS for cell in self._error_cells()):
            return None
        xml = _ERROR_CELL.sub(
            lambda cell: cell[0] if cell["value"] in _CLASSIC_ERRORS else cell[0].replace(b't="e"', b't="str"', 1),
            self._xml,
        )
        with zipfile.ZipFile(io.BytesIO(self._content)) as original, zipfile.ZipFile(out := io.BytesIO(), "w") as copy:
            for member in original.namelist():
                copy.writestr(member, xml if member == self._member else original.read(member))
        return out.getvalue()

    def errors(self) -> dict[Place, str]:
        return {place: cell["value"].decode() for place, cell in _placed(self._error_cells())}

    def formulas_with_no_value(self) -> list[Place]:
        """A formula that gave empty text has a value."""
        cells = _BARE_FORMULA.finditer(self._xml) if b"f>" in self._xml else iter(())
        return [place for place, cell in _placed(cells) if not (cell["empty"] and b't="str"' in cell["attributes"])]

    def merged_ranges(self) -> list[tuple[Place, Place]]:
        found = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"', self._xml)
        return [(_place(*corners[:2]), _place(*corners[2:])) for corners in found]

    def times(self) -> dict[Place, float]:
        """In days, the cells that are shown as a time of day or as a duration."""
        styles = self._time_styles()
        if not styles:
            return {}
        pattern = _CELL % (rb'[^>]*\bs="(?P<style>%b)"[^>]*' % b"|".join(styles)) + _VALUE
        cells = (it for it in re.finditer(pattern, self._xml) if not re.search(rb'\bt="[^n]', it["attributes"]))
        days = ((place, float(cell["value"]), styles[cell["style"]]) for place, cell in _placed(cells))
        return {place: value for place, value, is_duration in days if is_duration or 0 <= value < 1}

    def _time_styles(self) -> dict[bytes, bool]:
        """By number, with whether the hours run on past 24."""
        if not self._styles:
            return {}
        root = ElementTree.fromstring(self._styles)
        own = {it.get("numFmtId", ""): it.get("formatCode", "") for it in root.iterfind("{*}numFmts/{*}numFmt")}
        formats, styles = _BUILT_IN_FORMATS | own, {}
        for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            code = re.sub(
                r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]', "", formats.get(style.get("numFmtId", ""), "").lower()
            )
            if re.search("[hs]", code) and not re.search("[dy]", code):
                styles[b"%d" % number] = "[" in code
        return styles

    def _error_cells(self) -> Iterator[re.Match[bytes]]:
        return _ERROR_CELL.finditer(self._xml) if b't="e"' in self._xml else iter(())


def cell_name(place: Place) -> str:
    """Such as C7."""
    letters, column = "", place[1] + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0] + 1}"


def _place(letters: bytes, digits: bytes) -> Place:
    column = 0
    for letter in letters:
        column = 26 * column + letter - ord("A") + 1
    return int(digits) - 1, column - 1


def _placed(cells: Iterator[re.Match[bytes]]) -> Iterator[tuple[Place, re.Match[bytes]]]:
    for cell in cells:
        if name := re.search(rb'\br="([A-Z]+)(\d+)"', cell["attributes"]):
            yield _place(name[1], name[2]), cell


def _member_of(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    ids = [value for it in sheets if it.get("name") == sheet for key, value in it.items() if key.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    return next((normpath(join("xl", it.get("Target", ""))).lstrip("/") for it in links if it.get("Id") in ids), "")
