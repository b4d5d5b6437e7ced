"""What a result says of names. It is read only as a whole, so it is one value, in a quarter of the room of rows."""

import json
from typing import NamedTuple

from sqlalchemy import Dialect, Text, TypeDecorator

from ...core.analysis import Stance
from ...core.comments import storable


class Named(NamedTuple):
    """The fields of an `Analysis` that have these names."""

    stances: tuple[Stance, ...] = ()
    names: tuple[str, ...] = ()
    nouns: tuple[str, ...] = ()

    @property
    def spellings(self) -> tuple[str, ...]:
        return (*(each.name for each in self.stances), *self.names, *self.nouns)


class PackedNames(TypeDecorator[Named]):
    """Three JSON arrays in one, or null if all are empty. A stance is an array of its fields."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Named | None, dialect: Dialect) -> str | None:
        if not (value and any(value)):
            return None
        stances = [(storable(each.name), each.positive, each.negative, each.neutral) for each in value.stances]
        words = (list(map(storable, each)) for each in (value.names, value.nouns))
        return json.dumps((stances, *words), ensure_ascii=False, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Named:
        if not value:
            return Named()
        stances, names, nouns = json.loads(value)
        return Named(tuple(Stance(*each) for each in stances), tuple(names), tuple(nouns))
