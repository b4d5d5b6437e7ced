"""The subjects whose share of the talk, or whose net sentiment, has lately moved by more than chance."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import hypot, sqrt
from typing import Final

from sqlalchemy import func, select

from ...core.intervals import smoothed_net
from ...storage.db.subject_tables import WHOLE, stances
from .rankings import largest_subjects
from .selection import Selection
from .totals import Count, totals, totals_by_subject
from .trends import main_span, sizes_by_hour

_SECOND, _HOUR, _DAY = timedelta(seconds=1), timedelta(hours=1), timedelta(days=1)
_WATCHED: Final = 200
_FEWEST_TO_MOVE: Final = 5
_STANDARD_ERRORS_TO_MOVE: Final = 2


@dataclass(frozen=True, slots=True)
class Mover:
    key: str
    name: str
    why: str
    before: Count
    after: Count


def movers(selection: Selection, size: int) -> tuple[list[datetime], list[Mover]]:
    """In the last day against the week before it, or with under two days of comments the second half against the first.

    Returns the local times at which the two periods start and end too.
    """
    wholes = selection.about(WHOLE)
    if not (sizes := sizes_by_hour(wholes, "judging")):
        return [], []
    first_hour, last_hour = main_span(sizes)
    first, end = _ends(wholes, first_hour)[0], _ends(wholes, last_hour)[1] + _SECOND
    turn = end - min(_DAY, (end - first) // (2 * _SECOND) * _SECOND)
    start = max(first, turn - 7 * _DAY)
    periods = wholes.between(start, turn), wholes.between(turn, end)
    earlier, lately = (totals(each, authors=False).judging for each in periods)
    if not (earlier and lately):
        return [], []
    names = largest_subjects(periods[1], _WATCHED, fewest=_FEWEST_TO_MOVE)
    before, after = (totals_by_subject(each, list(names), authors=False) for each in periods)
    moves = {key: _movement(before[key], after[key], lately / earlier) for key in names}
    keys = sorted((key for key in moves if moves[key][0] >= _STANDARD_ERRORS_TO_MOVE), key=lambda key: -moves[key][0])
    before, after = (totals_by_subject(each, keys[:size]) for each in periods)
    found = [Mover(key, names[key], moves[key][1], before[key], after[key]) for key in keys[:size]]
    return [each.astimezone(selection.zone) for each in (start, turn, end)], found


def _ends(wholes: Selection, hour: datetime) -> list[datetime]:
    """The whole seconds of the first and the last comment with an opinion in this hour."""
    since, until = wholes.period
    rows = wholes.between(max(hour, since), min(hour + 2 * _HOUR, until)).rows()
    query = select(func.min(stances.c.created_at), func.max(stances.c.created_at))
    ends = wholes.connection.execute(query.where(*rows, stances.c.hour == hour, stances.c.opinions > 0)).one()
    return [each.replace(microsecond=0) for each in ends]


def _movement(before: Count, after: Count, share: float) -> tuple[float, str]:
    """In standard errors: the rise in comments beyond that of all the talk, or else the change of net sentiment."""
    excess = after.comments - before.comments * share
    surge = excess / sqrt((after.comments + before.comments) * share + 1), "more of the talk"
    if before.comments < _FEWEST_TO_MOVE:
        return surge
    # The model's error on a subject is much the same in both periods, so only chance counts against a change.
    (was, error), (now, other) = (smoothed_net(n.comments, n.positive, n.negative) for n in (before, after))
    return max(surge, (abs(now - was) / hypot(error, other), "mood up" if now > was else "mood down"))
