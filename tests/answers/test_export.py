import csv
import json
import re
import signal
import subprocess
import sys
import tracemalloc
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape
from pyarrow import parquet
from sqlalchemy import inspect

from threadtone import Analysis, Opinion, Span
from threadtone.answers.exports import arrow, xlsx_files
from threadtone.answers.exports import rows as export_rows
from threadtone.answers.subjects import save_subject
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.subjects import Subject
from threadtone.storage.comments.results import save_label
from threadtone.storage.db.views import VIEWS
from threadtone.storage.labels.stances import Reading, save_readings

NOON = datetime(2026, 3, 10, 12, 0, 1, tzinfo=UTC)
CHINESE = '水壶 is bad，"太慢"了\n😀\u2028'


@pytest.fixture
def export(cli, db_url):
    def run(name, *flags):
        cli("export", name, "--db", db_url, *flags)
        if name.endswith(".parquet"):
            return parquet.read_table(name).to_pylist()
        if name.endswith(".xlsx"):
            sheets = [list(sheet.rows) for sheet in load_workbook(name)]
            assert "f" not in {cell.data_type for sheet in sheets for row in sheet for cell in row}
            return [
                {
                    key.value: unescape(c.value) if c.data_type == "s" else c.value
                    for key, c in zip(header, row, strict=True)
                }
                for header, *rest in sheets
                for row in rest
            ]
        with Path(name).open(encoding="utf-8-sig", newline="") as file:
            if name.endswith(".csv"):
                return list(csv.DictReader(file))
            return [json.loads(line) for line in file.read().splitlines()]

    return run


def test_each_format_holds_the_opinion_with_its_comment(post, export):
    post(NOON, 1, CHINESE, score=-3, extra={"地区": "北京"})
    same = {"comment_id": "c0", "about": "水壶", "meant": "negative", "text": CHINESE}
    own = {
        "a.csv": ("2026-03-10 12:00:00", "-3", "0.75", "", '{"地区": "北京"}'),
        "a.xlsx": (datetime(2026, 3, 10, 12), -3, 0.75, None, '{"地区": "北京"}'),
        "a.jsonl": ("2026-03-10T12:00:00+00:00", -3, 0.75, None, {"地区": "北京"}),
        "a.parquet": (NOON.replace(second=0), -3, 0.75, None, '{"地区": "北京"}'),
    }
    for name, values in own.items():
        [row] = export(name)
        assert row.items() >= same.items()
        assert tuple(row[key] for key in ("created_at", "score", "confidence", "holder", "extra")) == values
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbfplatform,")


IDS = ("5241200000000001234", "007", "1e5", "-Ab_3-xY", "+ab/c==", "-12_34")
HARMLESS = (
    "- so so (meh)!",
    "+1",
    "-1/10",
    "@ann hi",
    "fine ;-) a=b\n- c",
    "'quoted",
    "#N/A",
    " _x000D_ <&\x0b\r\n",
)
FORMULAS = {
    "=1+1": "꞊1+1",
    " ＝A1": " ꞊A1",
    "+SUM (A1)": "˖SUM (A1)",
    "-2+3+cmd|' /C calc'!A0": "‐2+3+cmd|' /C calc'!A0",
    "-\n'[a.xlsx]b'!A1": "‐\n'[a.xlsx]b'!A1",
    "@SUM(1)": "﹫SUM(1)",
    'a;"=1+1': 'a;"꞊1+1',
    "a\t=1\n-SUM(1)": "a\t꞊1\n‐SUM(1)",
}


def test_csv_keeps_ids_and_harmless_text_exact_and_gives_a_spreadsheet_nothing_to_run(cli, db_url, post, export):
    starts = [*HARMLESS, *FORMULAS]
    for start in starts:
        post(NOON, 1, f"{start} X is bad")
    for id_ in IDS:
        post(NOON, 1, "X is good", id=id_, extra={"a": "b;=c(1)", "d": -1})
    for name, flags, swaps in (("a.csv", [], FORMULAS), ("raw.csv", ["--raw"], {}), ("a.xlsx", [], {})):
        rows = export(name, *flags)
        assert [row["text"] for row in rows[: len(starts)]] == [f"{swaps.get(each, each)} X is bad" for each in starts]
        assert tuple(row["comment_id"] for row in rows[len(starts) :]) == IDS
        assert json.loads(rows[-1]["extra"]) == {"a": "b;=c(1)", "d": -1}
        for row in rows:
            assert row["text"][int(row["expression_start"]) : int(row["expression_end"])] == row["expression"]
    assert ";=" not in Path("a.csv").read_text(encoding="utf-8")
    assert f"In {len(FORMULAS)} cells" in cli("export", "a.csv", "--db", db_url).stderr


def test_a_span_that_is_a_formula_still_agrees_with_its_text(db, post, export):
    post(NOON, 1, "so =NOW() ha")
    opinion = Opinion(Span(3, 9, "=NOW()"), "negative", "negative", Span(0, 9, "so =NOW()"))
    save_label(db, "forum", "c0", Analysis((opinion,)), "someone")
    [row] = export("a.csv")
    assert (row["text"], row["target"], row["expression"]) == ("so ꞊NOW() ha", "so ꞊NOW()", "꞊NOW()")


def test_a_cell_too_long_for_excel_is_cut_only_in_a_workbook(cli, db_url, post, export):
    post(NOON, 1, text := "X is bad! " + "😀" * 17_000 + ",=A1")
    assert "1 cell is cut" in cli("export", "a.xlsx", "--db", db_url).stderr
    assert export("a.xlsx")[0]["text"] == text[: 10 + 16_378]
    assert export("a.csv")[0]["text"] == text.replace("=", "꞊")
    assert export("a.csv", "--raw")[0]["text"] == text


def test_a_workbook_goes_on_in_another_sheet_and_rounds_no_number(post, export, monkeypatch):
    monkeypatch.setattr(xlsx_files, "_SHEET_ROWS", 2)
    post(NOON.replace(year=1850), 4, "X is bad", score=2**60 + 1)
    rows = export("a.xlsx")
    assert sorted(row["comment_id"] for row in rows) == ["c0", "c1", "c2", "c3"]
    assert {(row["score"], row["created_at"][:4]) for row in rows} == {(str(2**60 + 1), "1850")}
    assert len(load_workbook("a.xlsx").sheetnames) == 2


def test_memory_does_not_grow_with_the_rows(cli, db_url, post, monkeypatch):
    monkeypatch.setattr("threadtone.core.batches.BATCH_BYTES", 100_000)
    post(NOON, 1, "X is bad " * 400, extra={"page": "x" * 50_000})
    for name in ("a.parquet", "a.jsonl"):
        cli("export", name, "--db", db_url, "--view", "names")
        tracemalloc.start()
        try:
            cli("export", name, "--db", db_url)
            assert tracemalloc.get_traced_memory()[1] < 400 * 50_000 / 2
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    ("during", "number"), [("writing", signal.SIGTERM), ("writing", signal.SIGKILL), ("copy", signal.SIGTERM)]
)
def test_a_writer_that_is_killed_leaves_only_the_earlier_file(during, number):
    Path("a.csv").write_text("earlier")
    code = f"""if True:
        import os, pathlib, shutil
        from threadtone.core.whole_files import whole_file
        shutil.copyfileobj = kill = lambda *_: os.kill(os.getpid(), {number:d})
        with whole_file(pathlib.Path("a.csv")) as file:
            file.write(b"a comment" * 10_000)
            {"pass" if during == "copy" else "kill()"}
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode in (-number, 128 + number)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.csv": "earlier"}


def test_filters_narrow_the_rows_and_a_subject_includes_its_children(db, post, export):
    save_subject(db, Subject("K2", parent="Brewlark"))
    post(NOON, 1, "K2 is bad and Tinwick is good")
    post(NOON.replace(day=11), 1, "Brewlark is good", platform="blog")

    def abouts(*flags):
        return [row["about"] for row in export("a.jsonl", *flags)]

    assert abouts("--subject", "brewlark") == ["K2", "Brewlark"]
    assert abouts("--platform", "Blog") == abouts("--since", "2026-03-11T20:00+08:00") == ["Brewlark"]
    assert abouts("--until", "2026-03-11T12:00") == ["K2", "Tinwick"]
    days = export("a.parquet", "--view", "subject_days", "--subject", "Brewlark", "--since", "2026-03-11")
    assert [(row["day"], row["net"]) for row in days] == [(date(2026, 3, 11), 1)]


def test_it_takes_the_comments_that_the_counts_take(db, post, export, rows):
    for time in (NOON, NOON.replace(year=1970), NOON.replace(year=2099)):
        post(time, 1, "Brewlark is good")
    post(NOON, 1, "Never again")
    [(pk,)] = rows("SELECT pk FROM comments WHERE text = 'Never again'")
    save_readings(db, [Reading(pk, "Never again", StanceLabel("Brewlark", "negative"), "person", "someone")])
    assert len(export("a.jsonl", "--view", "comment_facts", "--subject", "Brewlark")) == 4
    assert [len(export("a.jsonl", *flags)) for flags in (("--since", "2026-01-01"), ("--until", "2026-12-01"))] == [
        1,
        1,
    ]


def test_dates_follow_the_databases_time_zone(post, export, cli, db_url):
    post(NOON, 1, "X is bad")
    post(NOON.replace(hour=20), 1, "X is good")
    cli("time-zone", "Asia/Shanghai", "--db", db_url)
    for since in ("2026-03-11", "2026-03-10T16:00Z"):
        assert [row["expression"] for row in export("a.jsonl", "--since", since)] == ["good"]
        assert [row["day"] for row in export("a.jsonl", "--view", "subject_days", "--since", since)] == ["2026-03-11"]


def test_a_time_that_was_in_the_future_when_counted_is_in_no_period_here_either(post, export, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("threadtone.core.times.latest_credible", lambda: NOON)
        post(NOON.replace(day=1), 1, "Tea is good")
        post(NOON.replace(day=20), 1, "Tea is bad")
    for view in ("opinion_facts", "comment_facts", "subject_comments", "subject_hours", "subject_days"):
        assert len(export("a.parquet", "--view", view, "--since", "2026-01-01")) == 1


def test_a_column_that_starts_empty_keeps_its_type(post, export, monkeypatch):
    monkeypatch.setattr(arrow, "_BATCH", 2)
    assert [export(f"a.{ending}") for ending in ("parquet", "csv", "jsonl", "xlsx")] == [[]] * 4
    post(None, 4, "X is bad")
    post(NOON, 1, "X is bad", score=5)
    assert [row["score"] for row in export("a.parquet")] == [None] * 4 + [5]


def test_every_view_is_exported_with_the_types_that_postgresql_gives_it(db, post, export):
    post(NOON, 2, "Brewlark is lovely", extra={"a": 1})
    types = {"TEXT": "string", "JSONB": "string", "BIGINT": "int64", "INTEGER": "int64", "BOOLEAN": "bool"}
    types |= {"DOUBLE PRECISION": "double", "TIMESTAMP": "timestamp[us, tz=UTC]", "DATE": "date32[day]"}
    empty = "failed_comments|comparisons|.*intent.*|subject_(checks|topic_estimates|.*votes)|saved_searches"
    for view in VIEWS:
        assert (found := export("a.parquet", "--view", view)) or re.fullmatch(empty, view)
        assert len(export("a.xlsx", "--view", view)) == len(found)
        written = {field.name: str(field.type) for field in parquet.read_schema("a.parquet")}
        if db.engine.name == "postgresql":
            declared = {each["name"]: types[str(each["type"])] for each in inspect(db.engine).get_columns(view)}
            assert {name: written[name] for name in declared} == declared


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.xls"], "End its name in .csv"),
        (["absent/a.csv"], "Check that its folder exists"),
        (["a.csv", "--view", "meta"], "The views are: opinion_facts"),
        (["a.csv", "--view", "names", "--since", "2026-01-01"], "--since does not apply to names"),
        (["a.csv", "--platform", ""], "The platform is empty"),
        (["a.csv", "--search", "a" * 1_001], "at most 1000"),
        (["a.csv", "--since", "yesterday"], "is no date"),
        (["a.csv", "--subject", "Nothing"], "No opinion is about Nothing"),
    ],
)
def test_a_mistake_is_explained(cli, db, db_url, arguments, message):
    assert message in cli("export", *arguments, "--db", db_url, code=1).stderr
    assert not list(Path().glob("a.*"))


def test_a_failed_export_leaves_the_earlier_file(cli, db_url, post, export, monkeypatch):
    post(NOON, 1, "X is bad")
    export("a.csv")
    before = Path("a.csv").read_bytes()

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export_rows, "_read", fail)
    assert "No space left" in cli("export", "a.csv", "--db", db_url, code=1).stderr
    assert (Path("a.csv").read_bytes(), list(Path().glob("*.part"))) == (before, [])
