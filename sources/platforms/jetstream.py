"""Bluesky's live feed, Jetstream version 1, filtered by keywords.

It carries every post on the network, so what was kept is remembered, by account: `{DID: {record key: followed}}`.
Replies to a followed post are kept. A parent that was fetched as context is not followed, but its deletion counts.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Final

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from ...core.comments import Comment, Unreadable
from ...core.errors import ThreadtoneError
from ...core.settings.sources import SourceSettings
from .bluesky_posts import POST, deletion, hides, is_public, posts_above, record_comment, removal, viewed_comment
from .keywords import keyword_filter
from .source import MISSHAPEN, Batch, Query, Recall, converted
from .web import USER_AGENT, RefusedError

_LOOKS_BACK: Final = timedelta(hours=36)
_BATCH_EVENTS: Final = 5_000
_BATCH_SECONDS: Final = 2
_TELL_SECONDS: Final = 60
# An event past `max_size` would close each connection at the same place, so it is far above a record's own limit.
_CONNECTION: Final[dict[str, Any]] = {"max_size": 2**24, "close_timeout": 1, "user_agent_header": USER_AGENT}
_EPOCH: Final = datetime.fromtimestamp(0, UTC)
_TICK: Final = timedelta(microseconds=1)
_PROFILE: Final = "app.bsky.actor.profile"

Lookup = Callable[[Collection[str]], dict[str, Any]]
"""What the API shows of these posts or accounts."""


@dataclass(frozen=True, slots=True)
class _Event:
    account: str
    time: datetime
    operation: str
    key: str = ""
    record: Any = None


class Jetstream:
    def __init__(self, settings: SourceSettings, query: Query, recall: Recall, posts: Lookup, profiles: Lookup) -> None:
        self._settings = settings
        self._since = query.since
        self._matches = keyword_filter(query.search or "")
        self._recall = recall
        self._posts = partial(self._unless_refused, posts)
        self._profiles = partial(self._unless_refused, profiles)
        self._gaps = Counter[str]()

    def batches(self) -> Iterator[Batch]:
        """Runs until the connection fails, which raises. Called again, it resumes from the stored cursor."""
        began = datetime.now(UTC)
        cursor = self._recall(["cursor"]).get("cursor") or max(1, ((self._since or began) - _EPOCH) // _TICK)
        too_old = _EPOCH + cursor * _TICK < began - _LOOKS_BACK
        yield Batch([], {"cursor": cursor}, gaps=("the live feed reaches back only 36 hours",) if too_old else ())
        wanted = f"wantedCollections={POST}&wantedCollections={_PROFILE}"
        address = f"{self._settings.bluesky_jetstream_url}/subscribe?{wanted}&cursor={cursor}"
        timeout = self._settings.collect_timeout_seconds
        try:
            with connect(address, open_timeout=timeout, **_CONNECTION) as socket:
                heard, told, was_caught_up = time.monotonic(), time.monotonic(), False
                while True:
                    messages, closed = _receive(socket)
                    events, unreadable = _parse(messages)
                    cursor = max([cursor, *((event.time - _EPOCH) // _TICK for event in events)])
                    items, kept = self._select(events)
                    caught_up = _EPOCH + cursor * _TICK >= began
                    gaps: tuple[str, ...] = ()
                    if closed or caught_up != was_caught_up or time.monotonic() - told > _TELL_SECONDS:
                        gaps = tuple(f"{count:,} {what}" for what, count in self._gaps.items())
                        self._gaps.clear()
                        told, was_caught_up = time.monotonic(), caught_up
                    yield Batch([*unreadable, *items], {**kept, "cursor": cursor}, caught_up, gaps)
                    heard = time.monotonic() if messages else heard
                    if closed:
                        raise closed
                    if time.monotonic() - heard > timeout:
                        raise TimeoutError
        except (OSError, WebSocketException) as error:
            raise ThreadtoneError(f"The live feed broke off ({type(error).__name__}). Its place is kept.") from None

    def _select(self, events: list[_Event]) -> tuple[list[Comment | Unreadable], dict[str, Any]]:
        """The events that concern us, and the entries of the accounts that they change."""
        accounts = {event.account for event in events}
        accounts |= {above[1] for event in events for above in posts_above(event.record)}
        kept, changed = self._recall(accounts), set()
        items: list[Comment | Unreadable] = []
        wanted: dict[str, re.Match[str]] = {}
        written: dict[str, _Event] = {}
        for event in events:
            own, uri = kept.setdefault(event.account, {}), f"at://{event.account}/{POST}/{event.key}"
            if event.operation in ("delete", "leave"):
                for key in [key for key in own if event.operation == "leave" or key == event.key]:
                    items.append(deletion(f"at://{event.account}/{POST}/{key}"))
                    del own[key]
                    changed.add(event.account)
            elif event.operation in ("hide", "show"):
                items += self._hidden_or_shown([f"at://{event.account}/{POST}/{key}" for key in own], event)
            elif event.record:
                above = posts_above(event.record)
                followed = self._matches(str(event.record.get("text"))) or any(
                    kept.get(post[1], {}).get(post[2]) for post in above
                )
                if followed or event.key in own:
                    items.append(_comment(uri, event))
                    written[uri] = event
                    own[event.key] = followed or own[event.key]
                    changed.add(event.account)
                    wanted |= {post[0]: post for post in above}
        # The feed does not say who hides from logged-out readers.
        profiles = self._profiles(sorted({event.account for event in written.values()}))
        shy = {uri for uri, event in written.items() if hides(profiles.get(event.account, {}).get("labels"))}
        items = [item for item in items if item.id not in shy or _is_gone(item)]
        for uri in shy:
            self._gaps["left out: their authors hide from logged-out readers"] += 1
            if (event := written[uri]).operation == "create":
                kept[event.account].pop(event.key, None)
        gone = {item.id for item in items if isinstance(item, Comment) and item.deleted}
        missing = [uri for uri, post in wanted.items() if post[2] not in kept.get(post[1], {}) and uri not in gone]
        for uri, post in self._posts(missing).items():
            if uri in wanted and is_public(post):
                items.insert(0, converted("bluesky", post, viewed_comment))
                kept.setdefault(wanted[uri][1], {})[wanted[uri][2]] = False
                changed.add(wanted[uri][1])
        return items, {account: kept[account] or None for account in changed}

    def _unless_refused(self, lookup: Lookup, keys: Collection[str]) -> dict[str, Any]:
        """One address that the API will not take must not hold the feed at its place for ever."""
        try:
            return lookup(keys)
        except RefusedError as error:
            if error.status != 400:
                raise
        if len(keys) == 1:
            self._gaps["not looked up: Bluesky refused the address"] += 1
            return {}
        half, rest = len(keys) // 2, list(keys)
        return self._unless_refused(lookup, rest[:half]) | self._unless_refused(lookup, rest[half:])

    def _hidden_or_shown(self, uris: list[str], event: _Event) -> list[Comment | Unreadable]:
        if event.operation == "hide":
            return [removal(uri, event.time) for uri in uris]
        shown = (converted("bluesky", post, viewed_comment) for post in self._posts(uris).values() if is_public(post))
        return [replace(item, observed_at=event.time) if isinstance(item, Comment) else item for item in shown]


def _receive(socket: ClientConnection) -> tuple[list[str | bytes], ConnectionClosed | None]:
    messages: list[str | bytes] = []
    deadline = time.monotonic() + _BATCH_SECONDS
    try:
        with suppress(TimeoutError):
            while len(messages) < _BATCH_EVENTS and (left := deadline - time.monotonic()) > 0:
                messages.append(socket.recv(left))
    except ConnectionClosed as closed:
        return messages, closed
    return messages, None


def _parse(messages: list[str | bytes]) -> tuple[list[_Event], list[Unreadable]]:
    events, unreadable = [], []
    for message in messages:
        try:
            events.append(_event(json.loads(message)))
        except (*MISSHAPEN, OverflowError, RecursionError):
            content = message if isinstance(message, str) else message.decode(errors="backslashreplace")
            unreadable.append(Unreadable("bluesky", "not an event of Jetstream version 1", content))
    return events, unreadable


def _event(event: dict[str, Any]) -> _Event:
    account, at, commit = str(event["did"]), _EPOCH + event["time_us"] * _TICK, event.get("commit") or {}
    if commit.get("collection") == POST:
        record = commit.get("record")
        return _Event(account, at, commit["operation"], str(commit["rkey"]), isinstance(record, dict) and record)
    if commit.get("collection") == _PROFILE:
        with suppress(*MISSHAPEN):
            if hides(commit["record"]["labels"]["values"]):
                return _Event(account, at, "hide")
        return _Event(account, at, "show")
    state = event.get("account") or {}
    if state.get("status") == "deleted":
        return _Event(account, at, "leave")
    # A deactivated or suspended account may come back.
    return _Event(account, at, "other" if "active" not in state else "show" if state["active"] else "hide")


def _is_gone(item: Comment | Unreadable) -> bool:
    return isinstance(item, Comment) and (item.deleted or item.removed)


def _comment(uri: str, event: _Event) -> Comment | Unreadable:
    times = {"edited_at" if event.operation == "update" else "created_at": event.time, "observed_at": event.time}
    return converted("bluesky", {"uri": uri, **event.record}, lambda record: record_comment(uri, record, **times))
