"""Mastodon. A comment's id is its `uri`, the same on every server; its ref is `SERVER/ID#ACCOUNT`, for the API."""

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
from .source import Query, Source, Thread, pages, title_of
from .web import USER_AGENT, NotFoundError

_PAGE: Final = 40
# Without a token, a reply stops at 60 statuses or 20 levels, counted before hidden ones are taken out.
_MAY_BE_CUT: Final = 15


class Mastodon(Source):
    @classmethod
    def query_for(cls, url: SplitResult) -> Query | None:
        page = re.fullmatch(r"(?:/deck)?/(?:@[^/]+|(?:ap/)?users/[^/]+/statuses)/([0-9]+)/?", url.path)
        return page and Query(thread=f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}/{page[1]}")

    def newest_first(self, query: Query) -> bool:
        return bool(query.search or query.community)

    def threads(self, query: Query) -> Iterator[str]:
        for status in pages(self._lister(query)):
            if self.newest_first(query) and query.since and status["created_at"] < query.since:
                return
            yield f"{self.settings.mastodon_url}/{(status.get('reblog') or status)['id']}"

    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        server, _, local = id_.rpartition("/")
        thread, statuses = Thread(), dict[str, Any]()
        try:
            statuses = self._tree(server, local, thread)
        except NotFoundError:
            if not known:
                raise
        thread.refs = {str(status.get("uri")): _ref(server, status) for status in statuses.values()}
        uris = {_parts(ref)[1]: uri for uri, ref in {**known, **thread.refs}.items()}
        root = next(iter(thread.refs), "")
        for status in filter(_is_public, statuses.values()):
            thread.add("mastodon", status, lambda status: _comment(status, server, root, uris))
        thread.note(len(statuses) - len(thread.items), "left out: not public, or their authors opt out of indexing")
        withdrawn = (str(status.get("uri")) for status in statuses.values() if not _is_public(status))
        thread.items += [Comment(platform="mastodon", id=uri, removed=True) for uri in withdrawn if uri in known]
        absent = [uri for uri in known if uri not in thread.refs][: self.settings.collect_thread_requests]
        thread.items += filter(None, (self._if_gone(uri, known[uri]) for uri in absent))
        return thread

    def _lister(self, query: Query) -> Callable[[Any], tuple[list[Any], Any]]:
        server, tag = self.settings.mastodon_url, query.community
        if query.search and not self.settings.mastodon_token:
            if tag or not re.fullmatch(r"#?\w+", query.search):
                raise ThreadtoneError(
                    "Mastodon searches text only with a token. Set THREADTONE_MASTODON_TOKEN, or search one hashtag."
                )
            tag = query.search
        elif query.search:
            tag, words = None, f"{query.search} #{tag.lstrip('#')}" if tag else query.search
        if tag and not re.fullmatch(r"#?\w+", tag):
            raise ThreadtoneError(f"{tag} is no hashtag. For another server, set THREADTONE_MASTODON_URL.")
        # An id starts with its time in milliseconds.
        first = query.until and max(1, int(query.until.timestamp() * 1_000) << 16)

        def fetch(cursor: Any) -> tuple[list[Any], Any]:
            if tag:
                found = self._call(server, "timeline_hashtag", tag.lstrip("#"), limit=_PAGE, max_id=cursor or first)
            elif query.search:
                options = {"resolve": False, "result_type": "statuses", "max_id": cursor or first}
                found = (self._call(server, "search_v2", words, **options) or {}).get("statuses")
            else:
                found = self._call(server, "trending_statuses", limit=_PAGE, offset=cursor)
                return found or [], (cursor or 0) + len(found or [])
            return found or [], found and str(found[-1]["id"])

        return fetch

    def _tree(self, server: str, local: str, thread: Thread) -> dict[str, Any]:
        """The statuses by local id, the root first."""
        root, context = self._call(server, "status", local), self._call(server, "status_context", local) or {}
        if not root:
            raise NotFoundError(f"{server} does not show status {local}. Check the address.")
        nearby = [*(context.get("ancestors") or []), root]
        for _ in range(self.settings.collect_thread_requests):
            if not context.get("ancestors"):
                break
            nearby += context.get("descendants") or []
            root = context["ancestors"][0]
            context = self._call(server, "status_context", root["id"]) or {}
            nearby += context.get("ancestors") or []
        statuses = {str(status["id"]): status for status in (root, *nearby)}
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
        return statuses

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
    return status.get("visibility") in ("public", "unlisted") and not (status.get("account") or {}).get("noindex")


def _comment(status: Mapping[str, Any], server: str, root: str, uris: Mapping[str, str]) -> Comment:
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
