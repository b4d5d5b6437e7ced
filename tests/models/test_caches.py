"""The cache of built engines, and fetching encoders from a hub on loopback."""

import os
import subprocess
import sys
from functools import partial
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest

from threadtone.models.analyzer import load_analyzer
from threadtone.models.runtime.cache import cached_folder
from threadtone.models.runtime.recent_windows import RecentWindows

FETCH = """
from threadtone.models import hub, spec
hub._REPORT_SECONDS = 0
print(hub.encoder_folder(spec.Spec("someone/encoder")))
"""


@pytest.mark.parametrize("name", ["encoder.onnx", "heads.onnx", "tokens.npy", "tokenizer.json", "checksums.txt"])
def test_a_damaged_engine_is_built_again(tiny_model, tiny_analyzer, tmp_path, monkeypatch, name):
    wanted = tiny_analyzer("I love the kettle")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    load_analyzer(tiny_model, device="cpu").warm_up()
    [file] = tmp_path.rglob(name)
    whole = file.read_bytes()
    for damage in (lambda: file.write_bytes(whole[:-9]), lambda: file.write_bytes(whole[:-9] + b"!" * 9), file.unlink):
        damage()
        assert load_analyzer(tiny_model, device="cpu")("I love the kettle") == wanted
        assert file.read_bytes() == whole


def test_a_folder_for_later_is_built_but_is_checked_only_when_it_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cached = partial(cached_folder, "engine", lambda folder: (folder / "graph").write_text("whole"))
    (file := cached(to_use=False) / "graph").write_text("cut")
    assert (cached(to_use=False) / "graph").read_text() == "cut"
    assert (cached(), file.read_text()) == (file.parent, "whole")


@pytest.fixture
def hub(tmp_path):
    """`hub(HF_HOME=...)` fetches an encoder in a new process. `hub.asked` lists the requests."""

    class Files(BaseHTTPRequestHandler):
        def do_HEAD(self):
            fetch.asked.append(self.path)
            if fetch.hangs_up:
                return
            self.content = bytes(25_000_000) if self.path.endswith(".safetensors") else self.path.encode()
            self.send_response(200)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", sha256(self.content).hexdigest())
            self.send_header("Content-Length", str(len(self.content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

    def fetch(**variables):
        ours = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        ours |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hf"), **variables}
        return subprocess.run([sys.executable, "-c", FETCH], env=ours, capture_output=True, text=True)

    fetch.asked, fetch.hangs_up = [], False
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        Thread(target=server.serve_forever).start()
        yield fetch
        server.shutdown()


def test_a_download_shows_its_progress_and_is_not_asked_about_again(hub):
    first = hub()
    assert "Fetching the encoder someone/encoder" in first.stderr
    assert "Fetched 10 of 25 MB." in first.stderr
    hub.asked.clear()
    again = hub()
    assert (again.stdout, again.stderr, hub.asked) == (first.stdout, "", [])


def test_a_hub_that_cannot_be_reached_is_tried_only_once(hub):
    hub.hangs_up = True
    assert "Check the connection" in hub().stderr
    assert len(hub.asked) == 1


def test_a_hub_cache_that_cannot_be_written_is_not_blamed_on_the_connection(hub, tmp_path):
    # Root writes to a folder whatever its mode, but not below a file.
    (tmp_path / "hf").touch()
    assert "Set HF_HOME to a folder" in (said := hub().stderr)
    assert "Check the connection" not in said


def test_networks_share_the_room_for_recent_windows_and_not_the_windows():
    recent, vectors = RecentWindows(250), np.zeros(25, np.float32)
    recent.remember("one", {b"a": vectors, b"b": vectors})
    recent.remember("one", {b"a": vectors})
    recent.remember("other", {b"c": vectors})
    keys = [b"a", b"b", b"c"]
    assert (list(recent.known("one", keys)), list(recent.known("other", keys))) == ([b"a"], [b"c"])


FORKED = """
import os, signal, sys
import numpy as np
from pathlib import Path
from threadtone.models.runtime.threads import on_all_cores
from threadtone.models.runtime.token_table import TokenTable

wanted = np.arange(40_000, dtype=np.float32).reshape(-1, 2)
np.save(file := Path(sys.argv[1]), wanted)
table, ids = TokenTable(file), np.arange(len(wanted), dtype=np.int32)
file.unlink()
list(on_all_cores(abs, range(-99, 0)))
child = os.fork()
signal.alarm(30)
right = all((table.rows_for([ids])(ids) == wanted).all() for _ in range(10)) and sum(on_all_cores(abs, [-1, -2])) == 3
os._exit(not right or bool(child and os.waitpid(child, 0)[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_processes_that_are_forked_from_a_used_model_read_the_right_tokens_and_have_threads(tmp_path):
    assert subprocess.run([sys.executable, "-c", FORKED, tmp_path / "tokens.npy"]).returncode == 0
