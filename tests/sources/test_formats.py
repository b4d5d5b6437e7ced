"""Each format, each way to save it, and each way for it to be broken."""

import csv
import gzip
import io
import json
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from threadtone import Comment, ThreadtoneError
from threadtone.core.comments import Unreadable
from threadtone.sources.files.opening import zstd
from threadtone.sources.files.options import FileOptions, zone_from
from threadtone.sources.files.reader import read_comments
from threadtone.sources.files.rows import MAX_LINE_LENGTH

NINE = datetime(2026, 3, 2, 9, tzinfo=UTC)
RECORDS = [
    {"id": "1", "parent_id": None, "text": 'Café "très" bon;\n真好, non?', "created_at": "2026-03-02T09:00:00Z"},
    {"id": "2", "parent_id": "1", "text": "None", "created_at": "2026-03-02T09:00:00Z"},
]
COMMENTS = [Comment(**record) for record in RECORDS]
GRID = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def read(content, name="a", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_comments(Path(name), FileOptions(**options)))


def as_csv(grid, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(grid)
    return text.getvalue()


def as_xlsx(**sheets):
    book = Workbook(write_only=True)
    for title, grid in sheets.items():
        sheet = book.create_sheet(title)
        for row in grid:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_parquet(table):
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


def with_long_window(content):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(content) + packer.flush()


SAVED = {
    "csv": as_csv(GRID),
    "tsv": as_csv(GRID, delimiter="\t"),
    "semicolons and a mark": "\ufeffsep=;\r\n" + as_csv(GRID, delimiter=";", quoting=csv.QUOTE_ALL),
    "title and empty rows": as_csv([["Comments"], [], ["Saved", "today"], GRID[0], [""] * 4, *GRID[1:], []]),
    "other case": as_csv([["ID", " Parent Id", "TEXT ", "createdAt"], *GRID[1:]]),
    "chinese": as_csv([["评论ID", "父评论ID", "评论内容", "评论时间"], *GRID[1:]]),
    "joined": as_csv(GRID[:2]) + "\ufeff" + as_csv([GRID[0][::-1], GRID[2][::-1]]),
    "windows breaks in a cell": as_csv(GRID, lineterminator="\n").replace("\n", "\r\n"),
    "fenced": f"```csv\n{as_csv(GRID)}```\n",
    "array": json.dumps(RECORDS),
    "array under a comment": "// saved today\n" + json.dumps(RECORDS, indent=2),
    "indented objects": "".join(json.dumps(record, indent=1) for record in RECORDS),
    "wrapped": json.dumps({"count": 2, "comments": RECORDS}),
    "an envelope": json.dumps({"id": "request", "message": "ok", "data": RECORDS}),
    "an envelope of replies": json.dumps({"code": 0, "message": "0", "data": {"replies": RECORDS}}),
    "a count and a description": json.dumps({"comments": 2, "description": "saved today", "items": RECORDS}),
    "a titled export": json.dumps({"title": "My export", "data": RECORDS}),
    "paged replies": json.dumps([RECORDS[0] | {"comments": {"data": [RECORDS[1] | {"parent_id": None}]}}]),
    "nested replies": json.dumps([RECORDS[0] | {"replies": [RECORDS[1] | {"parent_id": None}]}]),
    "gzip": gzip.compress(as_csv(GRID).encode()),
    "zstd": with_long_window(LINES.encode()),
    "xlsx": as_xlsx(notes=[["made by"], ["a script"]], one=[["Comments"], [], *GRID[:2]], two=[GRID[0], GRID[2]]),
    "parquet": as_parquet(pyarrow.Table.from_pylist(RECORDS)),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_to_save_a_file_gives_the_same_comments(way):
    assert read(SAVED[way]) == COMMENTS


@pytest.mark.parametrize("way", ["gzip", "xlsx"])
def test_a_pipe_is_read_as_a_file_is(way):
    command = [Path(sys.executable).with_name("threadtone"), "analyze", "-", "--dry-run"]
    assert b"of its 2 rows, 0 are unreadable" in subprocess.check_output(command, input=SAVED[way])


@given(st.lists(st.text(',;\t|"\n x字', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t|"))
def test_no_text_confuses_the_separator(texts, separator):
    content = as_csv([["id", "text"], *enumerate(texts)], delimiter=separator)
    assert [comment.text for comment in read(content)] == texts


@pytest.mark.parametrize(("column", "named"), [("msg", {"text": "msg"}), ("message", {})])
def test_a_comment_with_replies_is_no_wrapper(column, named):
    content = json.dumps([{"id": "1", column: "a", "replies": [{"id": "2", column: "b"}]}])
    assert read(content, columns=named) == [Comment(id="1", text="a"), Comment(id="2", parent_id="1", text="b")]


@pytest.mark.parametrize("wrapper", [{"video_id": "v"}, {"url": "v", "title": "Pots"}, {"id": "v", "title": "Pots"}])
def test_a_wrapper_names_the_thread_of_its_comments(wrapper):
    inside = [{"id": "1", "text": "a"}, {"id": "2", "text": "b", "thread_id": "own"}]
    found = read(json.dumps(wrapper | {"views": 9, "comments": inside}))
    assert [(c.thread_id, c.title) for c in found] == [("v", wrapper.get("title")), ("own", None)]


def test_a_lone_column_keeps_its_commas():
    assert [comment.text for comment in read("comment\ngood, and cheap\nbad, but fast\n")] == [
        "good, and cheap",
        "bad, but fast",
    ]


def test_a_stray_quote_costs_one_row():
    bad, *good = read('id,text\n1,"never closed\n2,fine\n3,"so is this"\n')
    assert (bad.source, bad.content) == ("a:2", '1,"never closed')
    assert [comment.text for comment in good] == ["fine", "so is this"]


def test_unquoted_tsv_keeps_its_quotes():
    assert [c.text for c in read('id\ttext\n1\t"Great" job\n2\t"Sure\n3\tno\n')] == ['"Great" job', '"Sure', "no"]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("1,good, and cheap,60", "header has 3 cells, and this row 4"),
        ("1,cut", "this row 2"),
        ("Total,,", "text: is empty"),
        ("1,#NAME?,", "formula"),
        ("the end of a broken text,7,March", "out of place"),
        pytest.param(f"1,{'x' * MAX_LINE_LENGTH},", "past the limit", id="long"),
    ],
)
def test_a_bad_row_is_kept_with_its_reason(row, reason):
    bad, good = read(f"id,text,date\n{row}\n2,fine,\n")
    assert reason in bad.reason
    assert row.startswith(bad.content)
    assert good == Comment(id="2", text="fine")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("uid,msg_body\n1,hello there\n", r"no text column. Its columns are: uid, msg_body.\n.*--column text=msg_body"),
        ("评论,时间\n好,\n".encode("gbk"), "--encoding"),
        (LINES.encode("utf-16"), "--encoding"),
        (LINES.encode("utf-16-le"), "--encoding"),
        (SAVED["gzip"][:-20], "cut short"),
        (SAVED["zstd"][:-20], "cut short"),
        (SAVED["xlsx"][:-200], "not a sound xlsx"),
        (SAVED["parquet"][:-20], "not a sound Parquet"),
        (gzip.compress(SAVED["xlsx"]), "Unpack it"),
        (b"\xd0\xcf\x11\xe0 and so on", "Save it as xlsx"),
        ("id,text,date\n1,a,01/02/2026\n", r"--date-order dmy \(01 February 2026\) or --date-order mdy"),
        ("id,text,date\n1,a,26/03/02\n", "--date-order ymd"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_refusal_names_the_cause_and_the_remedy(content, message):
    with pytest.raises(ThreadtoneError, match=message):
        read(content)


def test_the_rows_before_a_break_in_an_array_are_read():
    Path("a").write_text(json.dumps(RECORDS, indent=1)[:-20])
    rows = read_comments(Path("a"))
    assert next(rows) == COMMENTS[0]
    with pytest.raises(ThreadtoneError, match="a:12: not JSON"):
        next(rows)


@pytest.mark.parametrize("around", ["{}", '{{"total": 1, "comments": {}, "next": null}}'])
def test_a_document_on_one_line_may_be_longer_than_a_row(around):
    comments = read(around.format(json.dumps([{"id": n, "text": "x" * 90_000} for n in range(100)])))
    assert [(c.id, len(c.text)) for c in comments] == [(str(n), 90_000) for n in range(100)]


@pytest.mark.parametrize("start", [b'{"text": "', b'[{"text": "', b'id,text\n1,"'])
def test_an_endless_row_is_refused_without_being_unpacked(start):
    hundred_gigabytes = zstd.compress(start) + zstd.compress(b"x" * 10**7) * 10_000
    with pytest.raises(ThreadtoneError, match="past the limit of 4,000,000"):
        read(hundred_gigabytes)


def test_a_huge_cell_is_refused_before_it_is_loaded():
    with ZipFile(io.BytesIO(SAVED["xlsx"])) as sound, ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as huge:
        for name in sound.namelist():
            huge.writestr(name, sound.read(name).replace(b"None", b"x" * 3 * MAX_LINE_LENGTH))
    for content in (file.getvalue(), as_parquet(pyarrow.table({"text": ["x" * 2 * MAX_LINE_LENGTH]}))):
        with pytest.raises(ThreadtoneError, match=r"A row of a .*past the limit"):
            read(content)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_another_encoding_is_read_when_named(encoding):
    assert read(as_csv(GRID).encode(encoding), encoding=encoding) == COMMENTS


@pytest.mark.parametrize("content", ["id,text\n1,café\n", '{"text": "café"}', '[{"text": "café"}]'])
def test_a_row_in_another_encoding_names_the_flag(content):
    (row,) = read(content.encode("cp1252"))
    assert isinstance(row, Unreadable)
    assert "--encoding" in row.reason


def test_a_sheets_own_types_are_read():
    grid = [["id", "text", "date"], [1.0, "=)", date(2026, 3, 2)], [2, 10, datetime(2026, 3, 2, 9)]]
    assert read(as_xlsx(one=grid, two=GRID), sheets=["One"]) == [
        Comment(id="1", text="=)", created_at=NINE.replace(hour=0)),
        Comment(id="2", text="10", created_at=NINE),
    ]


def test_parquet_times_in_nanoseconds_are_read():
    times = pyarrow.array([1772442000_000000001], pyarrow.timestamp("ns", "UTC"))
    assert read(as_parquet(pyarrow.table({"text": ["a"], "date": times})))[0].created_at == NINE


@pytest.mark.parametrize(
    "written",
    [
        *("1772442000", "1772442000.0", "1772442000000", "1772442000000000", "1,772,442,000", "46083.375"),
        *("2026-03-02 17:00:00+08:00", "2026/3/2 9:00", "20260302090000", "2026年3月2日 上午9:00"),
        *("2026-03-02 09:00:00 UTC", "2026-03-02 17:00 GMT+8", "2 March 2026 09:00", "Mar 2, 2026, 9:00 AM"),
        *("Mon Mar 02 17:00:00 +0800 2026", "Mon, 02 Mar 2026 09:00:00 GMT", "02-Mar-26 09:00"),
    ],
)
def test_a_time_is_read_however_it_is_spelt(written):
    assert read(as_csv([["text", "time"], ["a", written]]))[0].created_at == NINE


@pytest.mark.parametrize(
    ("dates", "options"),
    [
        (["02/03/2026 09:00", "25/03/2026"], {}),
        (["3/2/26 9:00 AM", "3/25/26"], {}),
        (["02.03.2026 09:00"], {"date_order": "dmy"}),
        (["2026-03-02 17:00"], {"timezone": zone_from("Asia/Shanghai")}),
        (["3/2/2026 4:00 am"], {"timezone": zone_from("-05:00"), "date_order": "mdy"}),
        (["2026-03-02T09:00Z"], {"timezone": zone_from("+8")}),
    ],
)
def test_other_rows_or_a_flag_settle_an_ambiguous_time(dates, options):
    assert read(as_csv([["text", "date"], *(["a", day] for day in dates)]), **options)[0].created_at == NINE


@pytest.mark.parametrize("written", ["2 days ago", "3小时前", "1.77244E+09", "vor 3 Jahren", "2026-03-02 09:00 CST"])
def test_a_vague_time_is_left_out_with_a_warning(written, caplog):
    assert read(f"id,text,time\n1,a,{written}\n") == [Comment(id="1", text="a")]
    assert "time holds times that are rounded" in caplog.text or f"{written!r} is not a whole date" in caplog.text


@pytest.mark.parametrize(
    ("written", "score"),
    [("1.2K", 1200), ("3.5万", 35000), ("1,234", 1234), ("1.234", 1234), ("12.0", 12), ("(2)", -2), ("0.85", None)],
)
def test_votes_are_read_however_they_are_spelt(written, score):
    assert read(as_csv([["text", "likes"], ["a", written]]))[0].score == score
