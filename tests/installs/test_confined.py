"""Commands in Linux namespaces of their own: with no network, or with a full disk."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

THREADTONE = Path(sys.executable).with_name("threadtone")
# A look-up that never reaches a server still reads the resolver's files.
ATTEMPT = re.compile(r"sa_family=AF_INET|/etc/(hosts|resolv\.conf)")


@pytest.fixture
def unshare():
    """`unshare("--net", ...)` runs a program. It is told nothing that would keep a library off the network."""
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "--map-root-user", "--net", "--mount", "true"]).returncode
    ):
        pytest.skip("needs unshare, and leave to make namespaces")

    def run(*arguments):
        variables = {name: value for name, value in os.environ.items() if not re.match("ORT_|HF_HUB_OFF|CI$", name)}
        return subprocess.run(["unshare", "--map-root-user", *arguments], env=variables, capture_output=True, text=True)

    return run


@pytest.fixture
def attempts(unshare, tmp_path):
    """The connections and look-ups that a program tries where there is no network, in native code too."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")

    def run(*command):
        calls, log = "trace=connect,sendto,sendmsg,sendmmsg,openat", tmp_path / "calls"
        ended = unshare("--net", "strace", "--follow-forks", "--seccomp-bpf", "-e", calls, "-o", log, *command)
        assert ended.returncode == 0, ended.stderr
        return list(filter(ATTEMPT.search, log.read_text().splitlines()))

    return run


@pytest.mark.parametrize("call", ["socket().connect_ex(('127.0.0.1', {}))", "getaddrinfo('localhost', {})"])
def test_an_attempt_would_be_seen(attempts, closed_port, call):
    assert attempts(sys.executable, "-c", f"import socket; socket.{call.format(closed_port)}")


@pytest.mark.shipped
def test_after_a_fetch_an_analysis_attempts_no_connection_and_no_look_up(attempts, cli, jsonl, tmp_path):
    cli("models", "fetch")
    engines = sorted(tmp_path.glob("cache/*/*/*"))
    spanish = jsonl({"id": "es", "text": "La batería dura poco, pero la pantalla es preciosa."})
    assert attempts(THREADTONE, "analyze", "--sample", spanish) == []
    cli("subjects", "add", "Kettle", "--match", "kettle")
    assert attempts(THREADTONE, "themes", "show", "Kettle") == []
    assert json.loads(cli("sql", "SELECT count(made_by) AS n FROM comment_facts", "--json").stdout) == {"n": 28}
    assert sorted(tmp_path.glob("cache/*/*/*")) == engines
    assert [path.name for path in tmp_path.glob("cache/*")] == ["threadtone"]


@pytest.mark.parametrize(
    ("variable", "advice"),
    [("TMPDIR=small", "or set TMPDIR"), ("THREADTONE_DB=small/a.db", "The disk of the database")],
)
def test_the_disk_that_is_full_is_the_one_that_is_named(unshare, cli, jsonl, fake_loads, variable, advice):
    cli("analyze", jsonl({"id": "1", "text": "fine"}))
    Path("small").mkdir()
    sort = "WITH n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 2000) SELECT randomblob(1e5) FROM n ORDER BY 1"
    command = ("sql", sort) if "TMPDIR" in variable else ("analyze", "--sample")
    script = 'mount -t tmpfs -o size=64k tmpfs small && exec env "$@"'
    ended = unshare("--mount", "sh", "-c", script, "sh", variable, THREADTONE, *command)
    assert (ended.returncode, advice in ended.stderr) == (1, True), ended.stderr
