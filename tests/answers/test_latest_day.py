import re
from datetime import UTC, datetime


def test_a_misdated_comment_does_not_become_the_last_day_of_the_documented_query(root, post, rows):
    page = (root / "docs/sql.md").read_text(encoding="utf-8")
    query = re.search(r"### What turned in the last day.*?```sql(.*?)```", page, re.DOTALL)[1]
    for year, day, text in ((1970, 1, "bad"), (2026, 1, "good"), (2026, 2, "bad"), (2999, 1, "good")):
        post(datetime(year, 3, day, 12, tzinfo=UTC), 2, f"Brewlark is {text}")
    assert rows(query) == [("Brewlark", 1, 2, -1, 2, 2)]
