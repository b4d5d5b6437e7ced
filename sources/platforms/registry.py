"""Finding the source that the user names. The built-in ones are entry points like any other package's."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from typing import Final
from urllib.parse import urlsplit

from ...core.errors import ThreadtoneError
from .source import Query, Source

GROUP: Final = "threadtone.sources"

_NAMED = re.compile(r"([\w-]+)(?:/([^:]*))?(?::(.*))?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Request:
    name: str
    """One spelling for each thing asked: its cursors are stored under this."""
    source: type[Source]
    query: Query


def platforms() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def resolve(text: str, flags: Query) -> Request:
    """Read `PLATFORM[/COMMUNITY][:SEARCH]` or a page's address. `flags` fills in what it leaves out."""
    text = text.strip()
    if named := None if re.match(r"https?://", text, re.IGNORECASE) else _NAMED.fullmatch(text):
        platform, query = named[1].lower(), Query(community=named[2], search=named[3])
    else:
        platform, query = _by_address(text if "://" in text else f"https://{text}")
    if query.thread and (flags.search or flags.community):
        raise ThreadtoneError("A thread's address cannot go with --search or --community. Leave them out.")
    community, search = (
        (query.community or flags.community or "").strip(),
        (query.search or flags.search or "").strip(),
    )
    query = replace(flags, thread=query.thread, community=community or None, search=search or None)
    name = text if query.thread else f"{platform}{community and f'/{community}'}{search and f':{search}'}"
    return Request(name, _load(platform), query)


def _by_address(address: str) -> tuple[str, Query]:
    for platform in platforms():
        # A broken plugin is reported when it is named, and spoils no other platform's addresses.
        with suppress(Exception):
            if query := _load(platform).query_for(urlsplit(address)):
                return platform, query
    raise ThreadtoneError(
        f"This is no thread's address that a source knows. Give a post's own page, or one of: {', '.join(platforms())}."
    )


def _load(platform: str) -> type[Source]:
    found = {entry.value: entry for entry in entry_points(group=GROUP, name=platform)}
    if not found:
        raise ThreadtoneError(
            f"There is no source named {platform}. There are: {', '.join(platforms())}.\n"
            "Bilibili, Weibo, Zhihu and NetEase Music have no public API: give an export to `threadtone analyze`."
        )
    if len(found) > 1:
        raise ThreadtoneError(f"Several packages add {platform}: {', '.join(found)}. Uninstall all but one.")
    (entry,) = found.values()
    try:
        source = entry.load()
    except Exception as error:
        cause = error if isinstance(error, ImportError) else type(error).__name__
        raise ThreadtoneError(f"Cannot load {entry.value} ({cause}). Reinstall its package.") from None
    if not (isinstance(source, type) and issubclass(source, Source)):
        raise ThreadtoneError(f"{entry.value} should be a subclass of threadtone.sources.platforms.Source.")
    return source
