"""A real server on a loopback port, with the stand-ins for the models."""

import shutil
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from threading import Thread

import httpx
import pytest

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.subjects import save_subject
from threadtone.core.settings import Settings
from threadtone.core.subjects import Subject
from threadtone.dashboard.guard import Access
from threadtone.dashboard.server import address_of, listen, web_server
from threadtone.dashboard.site import Site
from threadtone.learning.material import label_status
from threadtone.pipeline.shared_model import SharedModel
from threadtone.pipeline.uploads import Uploads
from threadtone.storage.comments.results import save_label

LAUNCH = 1_772_400_600


@contextmanager
def _serving(site, access):
    with listen("127.0.0.1", 0) as listener:
        server, address = web_server(site, access), address_of(listener)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def site(db, model, step):
    settings = Settings(dashboard_upload_mb=2, follow_promotions=False)
    shared = SharedModel(step, settings)
    with closing(Uploads(step, shared, settings)) as uploads:
        yield Site(db, shared.analyze, importer=uploads, label_status=partial(label_status, db, 50))


@pytest.fixture
def serve(site):
    """`serve(password="...")` gives a client of a server with that access. It always listens on loopback."""
    with ExitStack() as servers:
        yield lambda **access: servers.enter_context(_serving(site, Access(**access)))


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture
def launch(db, step):
    """Three days on two platforms, on the last of which the mood on Brewlark turns."""
    comments = [Comment(id="t", platform="reddit", title="Kettles", text="Kettles", created_at=LAUNCH)]
    for number in range(36):
        word = ("bad", "banal", "stale")[number % 3] if number >= 24 else "good"
        comments.append(
            Comment(
                id=f"c{number}",
                text=f"{'Brewlark' if number % 4 else 'K2'} is {word}" + " and Tinwick is fine /s" * (number % 5 == 0),
                platform="bluesky" if number % 6 == 5 else "reddit",
                thread_id="t",
                parent_id="t",
                community="tea" if number % 2 else "gadgets",
                tag="survey" if number < 6 else None,
                author=f"account{number % 7}",
                created_at=LAUNCH + number * 7_200,
                score=number % 3,
                url=f"https://example.com/{number}",
            )
        )
    comments.append(Comment(id="duel", platform="reddit", thread_id="t", parent_id="c0", text="Mum loves hers, meh"))
    step.process(comments)
    holder, target = Span(0, 3, "Mum"), Span(10, 14, "hers")
    opinions = (
        Opinion(Span(4, 9, "loves"), "positive", "positive", target, holder, "Tinwick", "K2"),
        Opinion(Span(16, 19, "meh"), "negative", "negative"),
    )
    label = Analysis(opinions, subtext=1, sarcasm=1, evidence=(Span(16, 19, "meh"),))
    save_label(db, "reddit", "duel", label, "someone")
    save_subject(db, Subject("K2", parent="Brewlark"))


@pytest.fixture(scope="module")
def browser():
    # The first is the same engine without a window around it, and opens a tab in a fifth of the time.
    found = filter(None, map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser")))
    path = next(found, None) or pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def new_tab(browser, client):
    """Each call is another person's. An error in a script, or a request to any other server, fails the test."""
    faults, address = [], str(client.base_url)

    def open_tab(**options):
        context = contexts.enter_context(browser.new_context(base_url=address, **options))
        context.set_default_timeout(120_000)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        return tab

    with ExitStack() as contexts:
        yield open_tab
    assert faults == []


@pytest.fixture
def page(new_tab):
    return new_tab()
