"""From a comment's current result to the rows that are counted: its mentions, and its stance on each subject."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, tzinfo
from hashlib import blake2b
from typing import Any, Final, NamedTuple

from sqlalchemy import Row

from ...core import analysis
from ...core.analysis import UNNAMED, Polarity
from ...core.flags import is_raised
from ...core.names import MAX_KEY_LENGTH, name_key
from ...core.stances import UNNAMED_FROM, Side, side_taken
from ...core.subjects import Rules
from ...core.times import is_credible
from ..db.subject_tables import UNATTRIBUTED, WHOLE
from .evidence import Filing, file_opinions
from .facts import Facts

SIGNS: Final = {"positive": 1, "neutral": 0, "negative": -1}


class Mention(NamedTuple):
    opinion_pk: int
    step: int
    comment_pk: int
    subject_key: str
    voice: int
    sign: int
    confidence: float
    about_key: str | None
    about: str | None
    compared_to_key: str | None
    compared_to: str | None
    rival_key: str | None
    holder: str | None
    theme_pk: int | None = None
    closeness: float | None = None
    topic: str | None = None


class Stance(NamedTuple):
    comment_pk: int
    subject_key: str
    voice: int
    platform: str
    thread_id: str | None
    created_at: datetime | None
    hour: datetime | None
    day: date | None
    opinions: int
    sign: int
    worded_sign: int
    subtext: int
    sarcastic: int
    opposing: int
    confidence: float
    spelling: str | None
    labelled: int
    """1 where the stance is a person's or a judge's."""
    community: str | None
    tag: str | None


def derive(
    facts: Mapping[int, Facts], rules: Rules, zone: tzinfo, guesses: Mapping[int, str]
) -> tuple[set[Mention], set[Stance]]:
    """The rows that these comments should have now. `guesses` has, for some, the name of the unnamed thing."""
    mentions: set[Mention] = set()
    stances: set[Stance] = set()
    for comment in (each for each in facts.values() if each.result_pk):
        rows, default_key = comment.opinions, comment.default_key
        said = [(rules.subject_of(row.about_key or "") or default_key or UNATTRIBUTED, row.meant) for row in rows]
        sides = _sides(comment.named.stances, said, rules, default_key, guesses.get(comment.pk, UNNAMED))
        # A reader's opinions stay as they were given.
        filings = file_opinions(said, sides if comment.source == "model" else {}, rules)
        _add_comment(comment, list(zip(rows, filings, strict=True)), sides, rules, zone, mentions, stances)
    return mentions, stances


def sign(number: int) -> int:
    return (number > 0) - (number < 0)


def _sides(
    stances: Sequence[analysis.Stance],
    said: Sequence[tuple[str, Polarity]],
    rules: Rules,
    default_key: str | None,
    guess: str,
) -> dict[str, Side]:
    """By subject. A stance on a child is one on its ancestors too. An unnamed one yields to all else that is said."""
    by_subject = defaultdict(list)
    for stance in stances:
        if stance.name and (subject_key := rules.subject_of(name_key(stance.name)) or default_key):
            for key in rules.lineage(subject_key):
                by_subject[key].append(stance)
    sides = {key: side for key, each in by_subject.items() if (side := side_taken(each))}
    unnamed = side_taken((stance for stance in stances if not stance.name), UNNAMED_FROM)
    if unnamed and (subject_key := default_key or rules.subject_of(name_key(guess))):
        unnamed = unnamed if default_key else unnamed._replace(name=guess)
        judged = {key for each, _ in said for key in rules.lineage(each)}
        return {key: unnamed for key in rules.lineage(subject_key) if key not in judged} | sides
    return sides


def _add_comment(
    comment: Facts,
    rows: Sequence[tuple[Row[*tuple[Any, ...]], Filing]],
    sides: Mapping[str, Side],
    rules: Rules,
    zone: tzinfo,
    mentions: set[Mention],
    stances: set[Stance],
) -> None:
    pk, platform, thread_id, created_at = comment.pk, comment.platform, comment.thread, comment.created_at
    writer = writer_of(pk, platform, comment.author)
    judged: dict[str, list[tuple[int, int, float]]] = defaultdict(list, {key: [] for key in (WHOLE, *sides)})
    spelt: set[str] = set()
    for (_, opinion_pk, polarity, _, confidence, about_key, about, other_key, other, holder), filing in rows:
        for key in (WHOLE, *filing.lineage):
            judged[key].append((SIGNS[filing.meant], SIGNS[polarity], confidence))
        spelt.update(rules.lineage(rules.subject_of(about_key)) if about_key else ())
        names = (about_key, _cut(about), other_key, _cut(other))
        for step, key in enumerate((*filing.lineage, *filing.backed)):
            rival_key = rules.rival_of(filing.lineage[0], other_key, within=key) if key in filing.lineage else None
            details = (SIGNS[filing.meant], confidence, *names, rival_key, _cut(holder))
            mentions.add(Mention(opinion_pk, step, pk, key, voice_of(writer, key), *details))

    place = (platform, thread_id, created_at, *_hour_and_day(created_at, zone))
    hidden, sarcastic = (is_raised(flag, getattr(comment, flag), comment.network) for flag in ("subtext", "sarcasm"))
    flags = (int(hidden), int(sarcastic), int(comment.attitude == "oppose"))
    rest = (int(comment.source != "model"), comment.community, comment.tag)
    for key, judgements in judged.items():
        meant, worded, confidences = zip(*judgements, strict=True) if judgements else ((), (), (0.0,))
        voice = voice_of(writer, f"\0{thread_id}" if key == WHOLE else key)
        # A label has only opinions, and so has the result of a network that was never taught stances.
        side = sides.get(key)
        taken, confidence = (SIGNS[side.polarity], side.chance) if side else (sign(sum(meant)), max(confidences))
        leaning = (len(judgements), taken, sign(sum(worded)) if judgements else taken)
        direct = side and key not in spelt and rules.subject_of(name_key(side.name)) == key
        spelling = _cut(side.name) if side and direct else None
        stances.add(Stance(pk, key, voice, *place, *leaning, *flags, confidence, spelling, *rest))


def _cut(name: str | None) -> str | None:
    """PostgreSQL refuses a long index entry."""
    return name and name[:MAX_KEY_LENGTH]


def writer_of(pk: int, platform: str, author: str | None) -> str:
    """A comment whose author is unknown counts as by an author of its own."""
    return f"{platform}\0{author}" if author else str(pk)


def voice_of(writer: str, scope: str) -> int:
    return int.from_bytes(blake2b(f"{writer}\0{scope}".encode(), digest_size=8).digest(), signed=True)


def _hour_and_day(time: datetime | None, zone: tzinfo) -> tuple[datetime | None, date | None]:
    if time is None or not is_credible(time):
        return None, None
    return hour_of(time, zone), time.astimezone(zone).date()


def hour_of(time: datetime, zone: tzinfo) -> datetime:
    """The start of the local hour, in UTC."""
    return time.astimezone(zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
