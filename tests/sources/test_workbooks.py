import io
import tracemalloc
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from threadtone import ThreadtoneError
from threadtone.sources.files import workbook_parts
from threadtone.sources.files.reader import read_comments


def read_with(part, before, added):
    book = Workbook()
    for row in (["id", "text", "date"], [1, "=)", datetime(2026, 3, 2)], [2, datetime(2026, 3, 2), None]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    with ZipFile(file) as sound, ZipFile("a.xlsx", "w", ZIP_DEFLATED) as swollen:
        for name in sound.namelist():
            swollen.writestr(name, sound.read(name).replace(before, added * (name == part) + before))
    return list(read_comments(Path("a.xlsx")))


def test_styles_cost_little_memory_and_still_tell_dates():
    plain = read_with("", b"</cellXfs>", b"")
    assert [(each.text, each.created_at) for each in plain] == [
        ("=)", datetime(2026, 3, 2, tzinfo=UTC)),
        ("2026-03-02 00:00:00", None),
    ]
    tracemalloc.start()
    try:
        assert read_with("xl/styles.xml", b"</cellXfs>", b'<xf numFmtId="0"/>' * 30_000) == plain
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("part", "before", "added"),
    [("xl/styles.xml", b"</cellXfs>", b"<xf/>" * 1_000), ("xl/workbook.xml", b"</workbook>", b"<a/>" * 1_000_000)],
    ids=["styles", "names"],
)
def test_a_list_that_no_spreadsheet_would_write_is_refused(part, before, added, monkeypatch):
    monkeypatch.setattr(workbook_parts, "MAX_STYLES", 1_000)
    with pytest.raises(ThreadtoneError, match=r"past the limit.*use CSV"):
        read_with(part, before, added)
