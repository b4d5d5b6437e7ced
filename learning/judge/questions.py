"""From comments to the body of a chat request."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from random import SystemRandom
from typing import Any, Final, Literal, Self

from ...core.names import name_key
from ...core.settings.judge import JudgeSettings
from ...storage.judging.names import digest_of
from ...storage.judging.threads import Branch, Key, Line
from .rules import FULL_RULES, STANCE_RULES
from .shapes import schema_of

MOST_BYTES: Final = 16_000
"""Of comments and context in one request: about 4,000 tokens in English, and 5,000 in Chinese."""
NO_MODEL: Final = "judge"
_DISCUSSED: Final = 3

Kind = Literal["stances", "full", "proposals", "summary"]


@dataclass(frozen=True, slots=True)
class Listed:
    """A subject as the judge is told of it."""

    name: str
    part_of: str | None = None
    spellings: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    declared: bool = True


@dataclass(frozen=True, slots=True)
class Asked:
    """What an answer is checked against. It is kept with the request."""

    kind: Kind
    subjects: Sequence[Listed]
    entries: Sequence[str]
    undeclared: Sequence[str] = ()
    """The digests of further subjects. Their names are words of comments, which may be erased."""

    @classmethod
    def about(cls, kind: Kind, subjects: Collection[Listed]) -> Self:
        undeclared = [digest_of(name_key(each.name)) for each in subjects if not each.declared]
        return cls(kind, [each for each in subjects if each.declared], (), undeclared)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "subjects": [Listed(*each) for each in stored["subjects"]]})

    def stored(self) -> dict[str, Any]:
        return asdict(self) | {"subjects": [(each.name, each.part_of) for each in self.subjects]}

    def covers(self, other: Self) -> bool:
        return self.kind in (other.kind, "full") and self._digests() >= other._digests()

    def _digests(self) -> set[str]:
        return {*self.undeclared, *(digest_of(name_key(each.name)) for each in self.subjects)}


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    body: dict[str, Any]


def fitting(branches: Sequence[Branch]) -> Iterator[Branch]:
    """As many of the first as one request holds. Context that they share is sent once."""
    sent: dict[tuple[Key, str], int] = {}
    for number, branch in enumerate(branches):
        for line in (*branch.above, branch.own, Line("", None, branch.title or "")):
            sent[branch.thread, line.id] = max(len(line.text.encode()), sent.get((branch.thread, line.id), 0))
        if number and sum(sent.values()) > MOST_BYTES:
            return
        yield branch


def new_entries(number: int) -> list[str]:
    """Ids that no writer can foresee, so that a comment cannot address the answer for another."""
    return [f"c{each}" for each in SystemRandom().sample(range(10_000, 100_000), number)]


def comments_body(
    settings: JudgeSettings,
    entries: Mapping[str, Branch],
    subjects: Mapping[str, Listed],
    topics: Collection[str],
    discussed: Mapping[Key, Counter[str]],
    *,
    full: bool,
) -> dict[str, Any]:
    """`subjects` and `discussed` go by subjects' keys."""
    threads: dict[Key, dict[str, Branch]] = defaultdict(dict)
    for entry, branch in entries.items():
        threads[branch.thread][entry] = branch
    data = {
        "subjects": [_present(**asdict(each) | {"declared": None}) for each in subjects.values()],
        "topics": list(topics),
        "threads": [
            _thread(asked, [subjects[key].name for key, _ in discussed[thread].most_common(_DISCUSSED)])
            for thread, asked in threads.items()
        ],
    }
    schema = schema_of(entries, [each.name for each in subjects.values()], full=full)
    return chat_body(settings, FULL_RULES if full else STANCE_RULES, data, schema)


def chat_body(settings: JudgeSettings, rules: str, data: object, schema: dict[str, Any]) -> dict[str, Any]:
    """As JSON, no words can break out of their place."""
    return settings.judge_options | {
        "model": settings.judge_model or NO_MODEL,
        "messages": [
            {"role": "system", "content": rules},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False, separators=(",", ":"))},
        ],
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}},
    }


def _thread(asked: Mapping[str, Branch], discussed: Sequence[str]) -> dict[str, Any]:
    lines = {line.id: line for branch in asked.values() for line in (*branch.above, branch.own)}
    # As context a text is cut shorter.
    lines |= {branch.own.id: branch.own for branch in asked.values()}
    numbers = {id_: number for number, id_ in enumerate(lines, 1)}
    ids = {branch.own.id: entry for entry, branch in asked.items()}
    first = next(iter(asked.values()))
    comments = [
        _present(n=numbers[id_], reply_to=numbers.get(line.parent_id or ""), id=ids.get(id_)) | {"text": line.text}
        for id_, line in lines.items()
    ]
    return _present(community=first.community, title=first.title, discussed=discussed, comments=comments)


def _present(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
