"""Excel workbooks, in which every cell states its type and none is a formula.

The XML is written here because openpyxl and XlsxWriter either hold all rows in memory, or keep them in a named
temporary file that outlives a killed process.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import chain, islice
from typing import IO, Any, Final
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from .rows import Rows, as_json

CELL_LENGTH: Final = 32_767
"""In UTF-16 units."""
_SHEET_ROWS: Final = 1_048_575
# Past 2 GiB a part needs Zip64, which not every spreadsheet reads.
_SHEET_BYTES: Final = 2_000_000_000
_EXACT_BELOW: Final = 10**15
# Excel counts days from the first, and has them right from the second.
_DAY_ZERO, _FIRST_DAY = datetime(1899, 12, 30), datetime(1900, 3, 1)
# What XML cannot hold is written as _x000B_, so text that looks like that needs the same.
_UNWRITABLE: Final = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

_SCHEMAS: Final = "http://schemas.openxmlformats.org"
_MAIN: Final = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION: Final = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE: Final = "application/vnd.openxmlformats-"
_SHEET_START: Final = (
    f'<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
    '<sheetFormatPr defaultRowHeight="15" defaultColWidth="20"/><sheetData>'
)
# A cell's `s` is a place in cellXfs: 1 is text, even once it is edited, 2 a time and 3 a day.
_STYLES: Final = (
    f'<styleSheet {_MAIN}><numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy-mm-dd hh:mm:ss"/>'
    '<numFmt numFmtId="165" formatCode="yyyy-mm-dd"/></numFmts>'
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2">'
    '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="4"><xf/>'
    '<xf quotePrefix="1"/><xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/>'
    '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)


def fitted(text: str) -> str:
    """As much of `text` as one cell holds."""
    if len(text) <= CELL_LENGTH // 2:
        return text
    return text.encode("utf-16-le")[: 2 * CELL_LENGTH].decode("utf-16-le", errors="ignore")


def write_xlsx(file: IO[bytes], rows: Rows) -> int:
    """Rows that one sheet cannot hold go on in the next. Returns how many cells were cut."""
    cut = 0

    def line(row: Sequence[Any]) -> bytes:
        nonlocal cut
        values = [as_json(value) if isinstance(value, dict | list) else value for value in row]
        cut += sum(isinstance(value, str) and fitted(value) != value for value in values)
        return f"<row>{''.join(map(_cell, values))}</row>".encode()

    lines, sheets = map(line, rows), 0
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        while (first := next(lines, b"")) or not sheets:
            sheets += 1
            with archive.open(f"xl/worksheets/sheet{sheets}.xml", "w") as sheet:
                size = sheet.write(_SHEET_START.encode() + line(list(rows.columns)))
                for each in chain([first], islice(lines, _SHEET_ROWS - 1)):
                    if (size := size + sheet.write(each)) > _SHEET_BYTES:
                        break
                sheet.write(b"</sheetData></worksheet>")
        for name, content in _other_parts(range(1, sheets + 1)):
            archive.writestr(name, content)
    return cut


def _cell(value: object) -> str:
    if value is None:
        return "<c/>"
    if isinstance(value, bool):
        return f'<c t="b"><v>{value:d}</v></c>'
    if isinstance(value, int | float) and abs(value) < _EXACT_BELOW:
        return f"<c><v>{value}</v></c>"
    if isinstance(value, date) and (time := datetime.fromisoformat(str(value)).replace(tzinfo=None)) >= _FIRST_DAY:
        return f'<c s="{2 if isinstance(value, datetime) else 3}"><v>{(time - _DAY_ZERO) / timedelta(days=1)}</v></c>'
    text = escape(_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", fitted(str(value))))
    return f'<c t="inlineStr" s="1"><is><t xml:space="preserve">{text}</t></is></c>'


def _other_parts(sheets: range) -> Iterator[tuple[str, str]]:
    parts = {f"worksheets/sheet{number}.xml": "worksheet" for number in sheets} | {"styles.xml": "styles"}
    listed = "".join(f'<sheet name="Sheet{number}" sheetId="{number}" r:id="rId{number}"/>' for number in sheets)
    types = "".join(
        f'<Override PartName="/xl/{name}" ContentType="{_TYPE}officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in (parts | {"workbook.xml": "sheet.main"}).items()
    )
    types = f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>{types}'
    yield "[Content_Types].xml", f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{types}</Types>'
    yield "_rels/.rels", _relations({"xl/workbook.xml": "officeDocument"})
    yield "xl/_rels/workbook.xml.rels", _relations(parts)
    yield "xl/styles.xml", _STYLES
    book = f"<bookViews><workbookView/></bookViews><sheets>{listed}</sheets>"
    yield "xl/workbook.xml", f'<workbook {_MAIN} xmlns:r="{_RELATION}">{book}</workbook>'


def _relations(parts: dict[str, str]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATION}/{kind}" Target="{name}"/>'
        for number, (name, kind) in enumerate(parts.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
