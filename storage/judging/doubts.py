"""How many mistakes in the counts a better reader can be expected to mend in each comment."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Final

from sqlalchemy import Connection, select

from ...core.analysis import POLARITIES
from ...core.names import name_key
from ..counts.recount import load_rules
from ..counts.stances import SIGNS
from ..db.audit_tables import stance_labels
from ..db.sql import among
from ..db.subject_tables import WHOLE, stances, tally_threads
from ..db.tables import results
from ..labels.splits import threads_of
from .threads import discussed

_PRIOR_COMMENTS: Final = 10
_UNMOVED: Final = 0.3
"""How much less often a stance is missed where the model sees no verdict on anything."""
_UNSTATED: Final = 0.35
"""About how often a counted stance is right, where the model gave it no chance."""

_NAMED = select(*results.c["comment_pk", "named"]).where(among(results.c.comment_pk, "pks"), results.c.is_current)
_COUNTED = select(*stances.c["comment_pk", "subject_key", "sign", "opinions"]).where(among(stances.c.comment_pk, "pks"))
_LABELLED = select(*stance_labels.c["comment_pk", "subject_key"]).where(
    among(stance_labels.c.comment_pk, "pks"), stance_labels.c.is_current
)
_SIZES = select(*tally_threads.c["platform", "thread_id", "comments"]).where(among(tally_threads.c.thread_id, "ids"))


def most_doubted(connection: Connection, pks: Sequence[int], keys: Collection[str]) -> list[int]:
    """`pks`, the greatest doubt first. A counted stance may be wrong, and one that is not counted may be missed."""
    rules, given = load_rules(connection), {"pks": pks}
    chances: dict[int, dict[str, dict[int, float]]] = defaultdict(dict)
    moved: dict[int, float] = defaultdict(lambda: _UNMOVED)
    for pk, stance in ((pk, each) for pk, named in connection.execute(_NAMED, given).all() for each in named.stances):
        sides = [getattr(stance, side) for side in POLARITIES]
        moved[pk] = max(moved[pk], min(1, _UNMOVED + sum(sides)))
        for key in rules.lineage(rules.subject_of(name_key(stance.name))):
            if sum(sides) > sum(chances[pk].get(key, {}).values()):
                chances[pk][key] = {SIGNS[each]: chance for each, chance in zip(POLARITIES, sides, strict=True)}
    counted: dict[int, dict[str, int]] = defaultdict(dict)
    for pk, key, sign, opinions in connection.execute(_COUNTED, given):
        if key != WHOLE:
            counted[pk][key] = sign
        elif opinions:
            moved[pk] = max(moved[pk], 2 * _UNMOVED)
    labelled = set(map(tuple, connection.execute(_LABELLED, given)))
    threads = threads_of(connection, pks)
    nearby = discussed(connection, set(threads.values()), keys)
    found = connection.execute(_SIZES, {"ids": {thread for _, thread in threads.values()}})
    sizes = Counter({(platform, thread): size for platform, thread, size in found})

    def doubt(pk: int, key: str) -> float:
        sides = chances[pk].get(key, {})
        if key in counted[pk]:
            right = sides.get(counted[pk][key], _UNSTATED if not sides else 0)
            # A stance on the wrong side is both one too many and one missed.
            return 1 - right + max(0, sum(sides.values()) - right)
        share = nearby[threads[pk]][key] / (sizes[threads[pk]] + _PRIOR_COMMENTS)
        return sum(sides.values()) + share * moved[pk] * max(0, 1 - sum(sides.values()))

    def total(pk: int) -> float:
        near = {*chances[pk], *counted[pk], *nearby[threads[pk]]}
        return sum(doubt(pk, key) for key in near if key in keys and (pk, key) not in labelled)

    return sorted(threads, key=lambda pk: (-total(pk), -moved[pk], -pk))
