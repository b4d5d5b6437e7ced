"""Mastodon. A comment's id is its `uri`, the same on every server; its ref is `SERVER/ID#ACCOUNT`, for the API."""

import heapq
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Final
from urllib.parse import SplitResult, urlsplit

from mastodon import Mastodon as Client
from mastodon import MastodonError

from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from ...core.markup import html_to_text
from .bridge import session_on, unwrapped
from .source import CutShortError, Query, Source, Thread, pages, title_of, unless_known
from .web import USER_AGENT, NotFoundError

_PAGE: Final = 40
# Without a token, a reply stops at 60 statuses or 20 levels, counted before hidden ones are taken out.
_MAY_BE_CUT: Final = 15
# How long after `--until` a post that was written before it may have reached the server.
_LATE_SECONDS: Final = 86_400
# `\w` alone would refuse the vowel signs of Hindi and Thai, and the joiners of Persian and Catalan.
_HASHTAG: Final = re.compile(r"#?(?:\w|[^\x00-\x7f\s])+")


class Mastodon(Source):
    @classmethod
    def query_for(cls, url: SplitResult) -> Query | None:
        page = re.fullmatch(r"(?:/deck)?/(?:@[^/]+|(?:ap/)?users/[^/]+/statuses)/([0-9]+)/?", url.path)
        return page and Query(thread=f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}/{page[1]}")

    def newest_first(self, query: Query) -> bool:
        return bool(query.search or query.community)

    def threads(self, query: Query) -> Iterator[str]:
        server = self.settings.mastodon_url
        return (f"{server}/{(status.get('reblog') or status)['id']}" for status in self._listed(query))

    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        server, _, local = id_.rpartition("/")
        thread, statuses, gone = Thread(), dict[str, Any](), list[Comment]()
        with thread.fetching():
            with unless_known(known):
                self._fill(statuses, server, local, thread)
            shown = {status.get("uri") for status in statuses.values()}
            for uri in [uri for uri in known if uri not in shown][: self.settings.collect_thread_requests]:
                gone += filter(None, [self._if_gone(uri, known[uri])])
        thread.refs = {str(status.get("uri")): _ref(server, status) for status in statuses.values()}
        uris = {_parts(ref)[1]: uri for uri, ref in {**known, **thread.refs}.items()}
        top: Mapping[str, Any] = next(iter(statuses.values()), {})
        # After a failure, the highest status that was reached need not be the root.
        root = None if thread.failure and top.get("in_reply_to_id") else top.get("uri")
        for status in filter(_is_public, statuses.values()):
            thread.add("mastodon", status, lambda status: _comment(status, server, root, uris))
        thread.note(len(statuses) - len(thread.items), "left out: not public, or their authors do not allow indexing")
        withdrawn = (str(status.get("uri")) for status in statuses.values() if not _is_public(status))
        thread.items += [Comment(platform="mastodon", id=uri, removed=True) for uri in withdrawn if uri in known]
        thread.items += gone
        return thread

    def _listed(self, query: Query) -> Iterator[Any]:
        tag, words = query.community, query.search
        if tag and not _HASHTAG.fullmatch(tag):
            raise ThreadtoneError(f"{tag} is no hashtag. For another server, set THREADTONE_MASTODON_URL.")
        if not words:
            return self._tagged(tag, query) if tag else pages(self._trending)
        if not tag and _HASHTAG.fullmatch(words):
            if words.startswith("#") or not self.settings.mastodon_token:
                return self._tagged(words, query)
            # Most servers have no search of text, so a token must not cost the hashtag's posts.
            both = self._tagged(words, query), self._found(words, query, alone=False)
            return heapq.merge(*both, key=lambda status: status["created_at"], reverse=True)
        if not self.settings.mastodon_token:
            raise ThreadtoneError(
                "Mastodon searches text only with a token. Set THREADTONE_MASTODON_TOKEN, or search one hashtag."
            )
        return self._found(f"{words} #{tag.lstrip('#')}" if tag else words, query, alone=True)

    def _trending(self, offset: int | None) -> tuple[list[Any], int | None]:
        found = self._call(self.settings.mastodon_url, "trending_statuses", limit=_PAGE, offset=offset) or []
        return found, (offset or 0) + len(found) if found else None

    def _tagged(self, tag: str, query: Query) -> Iterator[Any]:
        server, name = self.settings.mastodon_url, tag.lstrip("#")
        return _in_period(lambda id_: self._call(server, "timeline_hashtag", name, limit=_PAGE, max_id=id_), query)

    def _found(self, words: str, query: Query, *, alone: bool) -> Iterator[Any]:
        answered = False

        def before(id_: str | None) -> list[Any]:
            nonlocal answered
            options = {"resolve": False, "result_type": "statuses", "max_id": id_}
            found = (self._call(self.settings.mastodon_url, "search_v2", words, **options) or {}).get("statuses") or []
            answered |= bool(found)
            return found

        yield from _in_period(before, query)
        if alone and not answered:
            raise CutShortError("nothing was found, as on any server that has no search of text: try a hashtag")

    def _fill(self, statuses: dict[str, Any], server: str, local: str, thread: Thread) -> None:
        """Add the statuses by local id, the highest first."""
        if not (root := self._call(server, "status", local)):
            raise NotFoundError(f"{server} does not show status {local}. Check the address.")
        statuses[str(root["id"])] = root
        context = self._call(server, "status_context", local) or {}
        for _ in range(self.settings.collect_thread_requests):
            if not context.get("ancestors"):
                break
            root = context["ancestors"][0]
            nearby = [*context["ancestors"], *statuses.values(), *(context.get("descendants") or [])]
            statuses.clear()
            statuses |= {str(status["id"]): status for status in nearby}
            context = self._call(server, "status_context", root["id"]) or {}
        waiting, asked = deque[str](), {str(root["id"])}
        while True:
            found = {str(status["id"]): status for status in context.get("descendants") or []}
            statuses |= found
            waiting += found if len(found) >= _MAY_BE_CUT else ()
            missing = _missing_replies(statuses)
            while waiting and (waiting[0] in asked or not missing[waiting[0]]):
                waiting.popleft()
            if not waiting or len(asked) > self.settings.collect_thread_requests:
                break
            asked.add(waiting[0])
            context = {}
            with suppress(NotFoundError):
                context = self._call(server, "status_context", waiting[0]) or {}
        advice = "" if self.settings.mastodon_token else "; a token lifts the limit of 60"
        thread.note(missing.total(), f"more counted than the API gave{advice}")

    def _if_gone(self, uri: str, ref: str) -> Comment | None:
        """A suspended account's statuses answer as deleted ones do, so the account is asked about too."""
        server, local, account = _parts(ref)
        try:
            self._call(server, "status", local)
        except NotFoundError as error:
            # With no reason, the 404 is a proxy's and not Mastodon's.
            if error.reason:
                is_shown = self._shows(server, account)
                return Comment(platform="mastodon", id=uri, deleted=is_shown, removed=not is_shown)
        return None

    def _shows(self, server: str, account: str) -> bool:
        with suppress(NotFoundError):
            return bool(account and (found := self._call(server, "account", account)) and not found.get("suspended"))
        return False

    def _call(self, server: str, method: str, *arguments: Any, **options: Any) -> Any:
        token = self.settings.mastodon_token if server == self.settings.mastodon_url else None
        with unwrapped(MastodonError, "Mastodon"):
            client = Client(
                api_base_url=server,
                access_token=token.get_secret_value() if token else None,
                session=session_on(self.web),
                user_agent=USER_AGENT,
                # Stated, so that the client does not ask the server before each call.
                version_check_mode="created",
                mastodon_version="4.2.0",
            )
            return getattr(client, method)(*arguments, **options)


def _in_period(before: Callable[[str | None], list[Any] | None], query: Query) -> Iterator[Any]:
    """Those of a list that were written, or that arrived, in the period. `before` gives the page below an id.

    A list is in the order of arrival, which for a post of another server may be long after it was written. So an old
    post ends nothing, and counts as late if a newer one follows it. Only a page's worth of them in a row is the end.
    """
    # Mastodon's own ids are the time in milliseconds, and 16 further bits.
    first = str(max(1, int((query.until.timestamp() + _LATE_SECONDS) * 1_000) << 16)) if query.until else None

    def fetch(cursor: str | None) -> tuple[list[Any], str | None]:
        found = before(cursor or first) or []
        return found, str(found[-1]["id"]) if found else None

    waiting = []
    for status in pages(fetch):
        waiting.append(status)
        arrived = (int(status["id"]) >> 16) / 1_000 if str(status["id"]).isdecimal() else 0
        if not query.since or max(arrived, status["created_at"].timestamp()) >= query.since.timestamp():
            yield from (each for each in waiting if not query.until or each["created_at"] < query.until)
            waiting.clear()
        elif len(waiting) == _PAGE:
            return


def _ref(server: str, status: Mapping[str, Any]) -> str:
    return f"{server}/{status['id']}#{(status.get('account') or {}).get('id') or ''}"


def _parts(ref: str) -> tuple[str, str, str]:
    address, _, account = ref.partition("#")
    server, _, local = address.rpartition("/")
    return server, local, account


def _missing_replies(statuses: Mapping[str, Any]) -> Counter[str]:
    counted = Counter({key: status.get("replies_count") or 0 for key, status in statuses.items()})
    return counted - Counter(str(status.get("in_reply_to_id")) for status in statuses.values())


def _is_public(status: Mapping[str, Any]) -> bool:
    """A server knows `noindex` only of its own accounts. Of the others it knows `indexable`."""
    account = status.get("account") or {}
    refuses = account.get("indexable") is False if account.get("noindex") is None else account["noindex"]
    return status.get("visibility") in ("public", "unlisted") and not refuses


def _comment(status: Mapping[str, Any], server: str, root: str | None, uris: Mapping[str, str]) -> Comment:
    parent, author = status.get("in_reply_to_id"), status["account"]["acct"]
    text = f"{status.get('spoiler_text') or ''}\n\n{html_to_text(status['content'])}".strip()
    return Comment(
        platform="mastodon",
        id=status["uri"],
        thread_id=root,
        parent_id=uris.get(str(parent), f"{server}/{parent}") if parent else None,
        title=None if parent else title_of(text),
        text=text,
        author=author if "@" in author else f"{author}@{urlsplit(server).hostname}",
        score=status.get("favourites_count"),
        url=status.get("url"),
        created_at=status.get("created_at"),
        edited_at=status.get("edited_at"),
    )
