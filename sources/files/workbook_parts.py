"""Opening a workbook with only what its cells' values need."""

from contextlib import suppress
from typing import IO, Any, Final
from xml.etree.ElementTree import XMLParser
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.xml.constants import ARC_STYLE

# Each element of the lists of parts, sheets and names becomes an object, fifty times its size.
MAX_LIST_BYTES: Final = 4_000_000
# Excel itself allows 65,490.
MAX_STYLES: Final = 1_000_000


def open_workbook(file: IO[bytes]) -> Any:
    """As `load_workbook(read_only=True, data_only=True)`, which would also load every style, chart and link."""
    reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
    reader.archive = _Archive(file)
    reader.read_chartsheet = lambda *_: None
    reader.read_manifest()
    reader.read_strings()
    reader.read_workbook()
    reader.read_worksheets()
    styles = _Styles()
    with suppress(KeyError), reader.archive.open(ARC_STYLE) as stream:
        parser = XMLParser(target=styles)
        while chunk := stream.read(1 << 16):
            parser.feed(chunk)
    reader.wb._date_formats, reader.wb._timedelta_formats = styles.showing(is_date_format, is_timedelta_format)
    return reader.wb


class _Archive(ZipFile):
    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        if self.getinfo(name).file_size > MAX_LIST_BYTES:
            raise ValueError(f"its {name} is past the limit of {MAX_LIST_BYTES:,} bytes")
        return super().read(name, pwd)


class _Styles:
    """Keeps each style's number format, which is all that tells a date from a number."""

    def __init__(self) -> None:
        self._codes: dict[int, str] = dict(BUILTIN_FORMATS)
        self._formats: list[int] = []
        self._inside: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._inside.append(tag.rpartition("}")[2])
        match self._inside:
            case [_, "numFmts", "numFmt"]:
                self._codes[int(attributes.get("numFmtId", 0))] = attributes.get("formatCode", "")
            case [_, "cellXfs", "xf"]:
                self._formats.append(int(attributes.get("numFmtId", 0)))
        if len(self._codes) + len(self._formats) + len(self._inside) > MAX_STYLES:
            raise ValueError(f"its styles are past the limit of {MAX_STYLES:,}")

    def end(self, _: str) -> None:
        self._inside.pop()

    def showing(self, *kinds: Any) -> list[set[int]]:
        """For each test of a format's code, the styles that pass it."""
        passing = [{number for number, code in self._codes.items() if is_kind(code)} for is_kind in kinds]
        return [{at for at, number in enumerate(self._formats) if number in numbers} for numbers in passing]
