"""The words of an alert. They are put together when it is sent, so a deleted comment is never quoted."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Final
from urllib.parse import quote

from sqlalchemy import Connection

from ...core.sentences import LINK, is_asserted
from ...core.settings.alerts import AlertRule
from ...storage.counts.stances import SIGNS
from ..cards import load_cards
from ..themes import theme_names
from ..wording import flat
from .authors import Authors, Remark
from .episodes import Episode

# With these the whole fits Discord's 2,000 characters, unless the links are unusually long.
_EXAMPLES, _QUOTE_LENGTH, _NAME_LENGTH, _LINK_LENGTH = 3, 220, 120, 400
# Every chat service spells a mention, a link or a command with one of these.
_LOOKALIKES: Final = str.maketrans("@<>[]`&", "＠‹›［］'＆")
_SIDES: Final = {sign: side for side, sign in SIGNS.items()}


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str


def compose(connection: Connection, rule: AlertRule, episode: Episode) -> Message:
    subject, fired = Authors(connection, rule), episode.started_at
    remarks = subject.remarks(rule.measure, fired - rule.window, fired)
    lines = [f"{fired:%Y-%m-%d %H:%M} UTC. {inert(episode.summary)}"]
    if rule.subject and not (rule.level or rule.rival or rule.measure == "sarcasm"):
        start = fired - rule.window
        causes = subject.causes("volume" if rule.measure == "volume" else "mood", start - rule.past, start, fired)
        lines += [inert(causes.of_topics, _QUOTE_LENGTH)] if causes.topics else []
    themed = _most_authors(remarks, lambda remark: remark.theme_id and (remark.theme_id, remark.sign))
    if themed and (pk := themed[0].theme_id) and (theme := theme_names(connection, [pk]).get(pk)):
        lines.append(f"Theme: {inert(theme, _NAME_LENGTH)} ({_SIDES[themed[0].sign]}, {_authors(themed)})")
    if inside := _most_authors(remarks, lambda remark: (remark.platform, remark.thread_id)):
        title = inert(inside[0].title or inside[0].thread_id, _NAME_LENGTH)
        lines.append(f"Thread: {title} ({inert(inside[0].platform, _NAME_LENGTH)}, {_authors(inside)})")
    examples: dict[str, Remark] = {}
    for remark in (*themed[:1], *inside[:1], *themed, *remarks):
        examples.setdefault(remark.author, remark)
    loaded = ((each, load_cards(connection, [each.comment_pk])[0].text) for each in examples.values())
    for remark, text in islice((pair for pair in loaded if _is_meant(*pair)), _EXAMPLES):
        sought = subject.search.spans(text) if subject.search else ()
        at = sought[0].start if sought else text.find(remark.expression)
        lines += ["", f"“{_excerpt(text, at)}”", *_link(remark.url)]
    return Message(f"threadtone: {inert(rule.name)}", "\n".join(lines))


def as_test(rule: AlertRule, message: Message | None) -> Message:
    body = message.body if message else "This rule has not fired on the stored history. Its alerts will come here."
    return Message(f"threadtone test: {inert(rule.name)}", body)


def inert(text: str, length: int = 1_000) -> str:
    """`text` on one line, such that it calls nobody and links to nothing."""
    line = flat(LINK.sub("(link)", text)).strip().translate(_LOOKALIKES)
    return line if len(line) <= length else f"{line[: length - 1]}…"


def _most_authors(remarks: Sequence[Remark], key: Callable[[Remark], Hashable]) -> list[Remark]:
    groups = defaultdict(list)
    for remark in remarks:
        if key(remark) is not None:
            groups[key(remark)].append(remark)
    return max(groups.values(), key=lambda group: len({remark.author for remark in group}), default=[])


def _authors(remarks: Sequence[Remark]) -> str:
    number = len({remark.author for remark in remarks})
    return f"{number} author{'s' * (number != 1)}"


def _is_meant(remark: Remark, text: str) -> bool:
    start = text.find(remark.expression)
    return not remark.expression or is_asserted(text, start, start + len(remark.expression))


def _excerpt(text: str, at: int) -> str:
    """What it is quoted for may stand far into a long comment."""
    start = max(0, min(at - _QUOTE_LENGTH // 3, len(text) - _QUOTE_LENGTH + 1))
    return inert("…" * bool(start) + text[start : start + 10 * _QUOTE_LENGTH], _QUOTE_LENGTH)


def _link(url: str | None) -> list[str]:
    """A comment's address is its writer's text too, and Mastodon's hold an @."""
    safe = quote(url or "", safe="%/:?&=#+,;")
    return [safe] if safe.startswith(("https://", "http://")) and len(safe) <= _LINK_LENGTH else []
