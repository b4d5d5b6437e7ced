"""Asking which names belong together and what topics should be called. Only a user acts on the answer."""

from collections.abc import Sequence
from typing import Any, Final

from pydantic import ValidationError
from sqlalchemy import Connection

from ...core.settings.judge import JudgeSettings
from ...storage.judging.proposals import Thing, is_new, names_in_sight, save_proposals, topics_in_sight
from .questions import Asked, chat_body
from .rules import PROPOSAL_RULES
from .shapes import Proposals, RefusedError, answer_in, untitled
from .verdicts import topic_from

PROPOSAL_COST: Final = 10
"""In comments, of which so many take about as many tokens."""


def proposals_question(connection: Connection, settings: JudgeSettings) -> tuple[Asked, dict[str, Any]] | None:
    """None if the judge has seen every name and topic that a user has left open."""
    names, topics = names_in_sight(connection), topics_in_sight(connection)
    if not is_new(connection, [thing.id for thing in (*names, *topics) if not thing.settled]):
        return None
    data = {"names": _numbered(names, 0), "topics": _numbered(topics, len(names))}
    asked = Asked("proposals", (), [thing.id for thing in (*names, *topics)])
    return asked, chat_body(settings, PROPOSAL_RULES, data, untitled(Proposals.model_json_schema()))


def store_proposals(connection: Connection, reply: Any, asked: Asked) -> int:
    """Returns how many there are."""
    try:
        answer = Proposals.model_validate(answer_in(reply, Proposals.model_fields))
    except ValidationError:
        raise RefusedError("the answer does not fit the schema") from None

    def thing(number: int, kind: str) -> str:
        if not (0 <= number < len(asked.entries) and asked.entries[number].startswith(kind)):
            raise RefusedError(f"the answer names an unknown {kind}")
        return asked.entries[number]

    proposed: dict[str, str | None] = {
        **{thing(each.n, "name"): thing(each.belongs_to, "name") for each in answer.names if each.n != each.belongs_to},
        **{thing(each.n, "topic"): topic_from(each.name) for each in answer.topics},
    }
    save_proposals(connection, dict.fromkeys(asked.entries) | proposed)
    return sum(map(bool, proposed.values()))


def _numbered(things: Sequence[Thing], first: int) -> list[dict[str, object]]:
    return [
        {"n": number, "name": thing.name} | ({"phrases": thing.phrases} if thing.phrases else {})
        for number, thing in enumerate(things, first)
    ]
