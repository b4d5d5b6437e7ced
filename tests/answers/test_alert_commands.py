import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from threadtone.core.settings import load_settings

RULE = '[[alerts]]\nname = "turn"\nsubject = "Brewlark"\n'


@pytest.fixture
def configured(db_url, hook, monkeypatch):
    Path("threadtone.toml").write_text(RULE)
    monkeypatch.setenv("THREADTONE_DB", db_url)
    monkeypatch.setenv("THREADTONE_ALERT_URLS", hook.url)


def test_check_fails_until_it_has_sent_and_then_sends_no_more(cli, configured, post, hook):
    assert "turn: quiet" in cli("alerts", "check").stdout
    post(datetime.now(UTC), 10, "Brewlark is bad")
    hook.down.add("/hook")
    failed = cli("alerts", "check", code=1)
    assert "turn: FIRED" in failed.stdout
    assert "Cannot send to URL 1 of alert_urls" in failed.stderr
    hook.down.clear()
    assert "1 sent" in cli("alerts", "check").stdout
    assert "going on since" in cli("alerts", "check").stdout
    [alert] = hook.received
    assert "Theme: bad (negative, 10 authors)" in alert["message"]


def test_a_replay_shows_old_episodes_and_records_none(cli, configured, post, hook, rows):
    for month in (1, 3):
        post(datetime(2025, month, 1, 9, tzinfo=UTC), 10, "Brewlark is bad \x1b[2J")
    shown = cli("alerts", "test").stdout
    assert "turn would have fired 2 times" in shown
    assert re.findall(r"^(\S+ \S+)   2025", shown, re.MULTILINE) == ["2025-01-01 09:00", "2025-03-01 09:00"]
    assert "\x1b" not in shown
    assert "fired once" in cli("alerts", "test", "turn", "--since", "2025-02-01").stdout
    assert hook.received == []
    cli("alerts", "test", "--send")
    assert [alert["title"] for alert in hook.received] == ["threadtone test: turn"]
    assert rows("SELECT * FROM alert_episodes") == []


def test_a_replay_points_out_a_misspelt_subject_or_rule(cli, configured, post):
    post(datetime.now(UTC) - timedelta(days=1), 1, "Brewlarc is bad")
    assert "Did you mean Brewlarc?" in cli("alerts", "test").stderr
    assert "The rules are: turn." in cli("alerts", "test", "tum", code=1).stderr


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("level = 40", "write 40% as 0.4"),
        ('level = 0.4\nrival = "Tinwick"', "rival has no effect with a level"),
        ("factor = 2", "factor has no effect"),
        ("window = 60", 'such as "90m"'),
        ('window = "7d"', "past (7d) should be 2 to"),
        ('measure = "anger"', "'negative', 'volume' or 'sarcasm'"),
        ("min_author = 5", "min_author"),
        ('[[alerts]]\nname = "idle"', "say what it watches"),
        (RULE, "two alerts are called turn"),
        ('urls = ["nosuch://s3cret"]', "Apprise cannot use URL 1 of the alert turn"),
    ],
)
def test_a_wrong_rule_is_explained(cli, lines, message):
    Path("threadtone.toml").write_text(RULE + lines)
    output = cli("alerts", "check", code=1).output
    assert message in output
    assert "s3cret" not in output


def test_with_no_rule_a_scheduled_check_passes(cli):
    assert "no rule" in cli("alerts", "check").stdout
    assert "[[alerts]]" in cli("alerts", "test", code=1).stderr


def test_the_documented_rules_load(root):
    Path("threadtone.toml").write_text(re.search(r"```toml\n(.*?)```", (root / "docs/alerts.md").read_text(), re.S)[1])
    assert {rule.measure for rule in load_settings().alerts} == {"negative", "volume", "sarcasm"}
