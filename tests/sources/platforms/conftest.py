import json
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import loopback
import pytest

from threadtone.core.settings.sources import SourceSettings

SITES = {
    site.name: site
    for site in (loopback.HackerNews, loopback.Bluesky, loopback.Mastodon, loopback.Reddit, loopback.YouTube)
}


@pytest.fixture(autouse=True)
def _no_real_platform(_no_outside_settings, monkeypatch, closed_port):
    for name, field in SourceSettings.model_fields.items():
        if name.endswith("_url"):
            scheme = "ws" if field.default.startswith("ws") else "http"
            monkeypatch.setenv(f"THREADTONE_{name.upper()}", f"{scheme}://127.0.0.1:{closed_port}")
    monkeypatch.setenv("THREADTONE_COLLECT_RETRY_SECONDS", "0.005")
    monkeypatch.setenv("THREADTONE_COLLECT_REQUESTS_PER_SECOND", "10000")
    monkeypatch.setenv("no_proxy", "*")
    # Each client would load every authority's certificate, and none needs one.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(Path.cwd()))


@pytest.fixture
def start(_no_real_platform, monkeypatch):
    """`start("reddit")` gives a running server, at which the settings point."""
    with ExitStack() as stack:

        def start(name):
            site = stack.enter_context(SITES[name]())
            for variable, value in site.variables.items():
                monkeypatch.setenv(variable, value)
            return site

        yield start


@pytest.fixture(params=SITES)
def site(request, start):
    """Each platform in turn, or those that an indirect parameter names."""
    return start(request.param)


@pytest.fixture
def collect(cli):
    """Run `collect` into a file, and give what this run added to it."""

    def run(*arguments, code=0):
        path = Path("out.jsonl")
        before = len(path.read_bytes().splitlines()) if path.exists() else 0
        said = cli("collect", *arguments, "--output", path, code=code).output
        rows = list(map(json.loads, path.read_bytes().splitlines()[before:])) if path.exists() else []
        by_id = {row["id"]: row for row in rows if "id" in row}
        return SimpleNamespace(rows=rows, by_id=by_id, texts={row["text"] for row in by_id.values()}, said=said)

    return run
