import csv
import json
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from fake_embedder import FakeEmbedder
from pyarrow import parquet
from sqlalchemy import inspect

from threadtone.answers import exports
from threadtone.answers.subjects import save_subject
from threadtone.answers.themes import ThemeStep
from threadtone.core.subjects import Subject
from threadtone.storage.db.views import VIEWS

NOON = datetime(2026, 3, 10, 12, 0, 1, tzinfo=UTC)
CHINESE = '水壶 is bad，"太慢"了\n😀\u2028'


@pytest.fixture
def export(cli, db_url):
    def run(name, *flags):
        cli("export", name, "--db", db_url, *flags)
        if name.endswith(".parquet"):
            return parquet.read_table(name).to_pylist()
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
        "a.jsonl": ("2026-03-10T12:00:00+00:00", -3, 0.75, None, {"地区": "北京"}),
        "a.parquet": (NOON.replace(second=0), -3, 0.75, None, '{"地区": "北京"}'),
    }
    for name, values in own.items():
        [row] = export(name)
        assert row.items() >= same.items()
        assert tuple(row[key] for key in ("created_at", "score", "confidence", "holder", "extra")) == values
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbfplatform,")


def test_nothing_becomes_a_formula_or_a_rounded_id_in_excel(post, export):
    for start in ("=1+1", "+1", "-1", "@A1", "＝1", "a;=1+1", "a\n-SUM(1)", "fine ;-) a=b\n- c"):
        post(NOON, 1, f"{start} X is bad", id=f"5241200000000{len(start):03}{ord(start[0])}", tag="007")
    rows = export("a.csv")
    assert {row["text"].removesuffix(" X is bad") for row in rows} == {
        *("'=1+1", "'+1", "'-1", "'@A1", "'＝1", "a;'=1+1", "a\n'-SUM(1)", "fine ;-) a=b\n- c")
    }
    assert {(row["comment_id"][:5], row["tag"]) for row in rows} == {("'5241", "'007")}
    assert "'" not in "".join(value for row in export("raw.csv", "--raw") for value in row.values())


def test_a_cell_too_long_for_excel_is_cut_and_counted(cli, db_url, post, export):
    post(NOON, 1, text := "X is bad " + "😀" * 17_000)
    assert "1 cells are cut" in cli("export", "a.csv", "--db", db_url).stderr
    assert len(export("a.csv")[0]["text"].encode("utf-16-le")) < 2 * 32_767
    assert export("a.csv", "--raw")[0]["text"] == text


def test_filters_narrow_the_rows_and_a_subject_includes_its_children(db, post, export):
    save_subject(db, Subject("K2", parent="Brewlark"))
    post(NOON, 1, "K2 is bad and Tinwick is good")
    post(NOON.replace(day=11), 1, "Brewlark is good", platform="blog")

    def abouts(*flags):
        return [row["about"] for row in export("a.jsonl", *flags)]

    assert abouts("--subject", "brewlark") == ["K2", "Brewlark"]
    assert abouts("--platform", "blog") == abouts("--since", "2026-03-11T20:00+08:00") == ["Brewlark"]
    assert abouts("--until", "2026-03-11T12:00") == ["K2", "Tinwick"]
    days = export("a.parquet", "--view", "subject_days", "--subject", "Brewlark", "--since", "2026-03-11")
    assert [(row["day"], row["net"]) for row in days] == [(date(2026, 3, 11), 1)]


def test_dates_follow_the_time_zone_that_any_command_is_given(post, export, monkeypatch):
    post(NOON, 1, "X is bad")
    post(NOON.replace(hour=20), 1, "X is good")
    monkeypatch.setenv("THREADTONE_TIME_ZONE", "Asia/Shanghai")
    for since in ("2026-03-11", "2026-03-10T16:00Z"):
        assert [row["expression"] for row in export("a.jsonl", "--since", since)] == ["good"]
        assert [row["day"] for row in export("a.jsonl", "--view", "subject_days", "--since", since)] == ["2026-03-11"]


def test_a_column_that_starts_empty_keeps_its_type(post, export, monkeypatch):
    monkeypatch.setattr(exports, "_BATCH", 2)
    assert (export("a.parquet"), export("a.csv"), export("a.jsonl")) == ([], [], [])
    post(None, 4, "X is bad")
    post(NOON, 1, "X is bad", score=5)
    assert [row["score"] for row in export("a.parquet")] == [None] * 4 + [5]


def test_every_view_is_exported_with_the_types_that_postgresql_gives_it(db, post, export):
    post(NOON, 2, "Brewlark is lovely", extra={"a": 1})
    ThemeStep(db, FakeEmbedder).catch_up()
    types = {"TEXT": "string", "JSONB": "string", "BIGINT": "int64", "INTEGER": "int64", "BOOLEAN": "bool"}
    types |= {"DOUBLE PRECISION": "double", "TIMESTAMP": "timestamp[us, tz=UTC]", "DATE": "date32[day]"}
    for view in VIEWS:
        assert export("a.parquet", "--view", view) or view in ("failed_comments", "comparisons")
        written = {field.name: str(field.type) for field in parquet.read_schema("a.parquet")}
        if db.engine.name == "postgresql":
            declared = {each["name"]: types[str(each["type"])] for each in inspect(db.engine).get_columns(view)}
            assert {name: written[name] for name in declared} == declared


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.xlsx"], "End its name in .csv"),
        (["absent/a.csv"], "Check that its folder exists"),
        (["a.csv", "--view", "meta"], "The views are: opinion_facts"),
        (["a.csv", "--view", "names", "--since", "2026-01-01"], "--since does not apply to names"),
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

    monkeypatch.setattr(exports, "_read", fail)
    assert "No space left" in cli("export", "a.csv", "--db", db_url, code=1).stderr
    assert (Path("a.csv").read_bytes(), list(Path().glob("*.part"))) == (before, [])
