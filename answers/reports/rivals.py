"""The chapter on rivals: their standing, a table of topics, and where each side wins."""

from collections.abc import Iterator
from itertools import chain
from typing import Final

from ...storage.quotes import Quote
from ..counting.attention import count_mentions
from ..counting.reasons import Sides, count_duels
from ..counting.totals import totals_by_subject
from ..quotes import quotes_on, quotes_preferring
from ..rivalry import FEWEST, Contest, Grid, contests, shared_rows, topic_grid
from ..wording import capitalized, listed, plural, share, signed
from .blocks import Block, Cell, Entry, Heading, Line, Paragraph, Run, Section, Table
from .draft import Chapter, Draft, led, net_run

_ROWS, _WINS = 10, 3
_NEAR: Final = 1
"""In standard errors."""
_CAUTION: Final = (
    "Each cell has the net sentiment on that topic, and then the comments behind it. "
    f"One with under {FEWEST} has no colour."
)


def rivalry(draft: Draft) -> Chapter | None:
    if not draft.rivals:
        return None
    grid, brief = topic_grid(draft.selection, list(draft.names)), list[Line]()
    blocks: list[Block] = [_standing(draft)]
    if rows := shared_rows(grid, _ROWS):
        cells = [
            [Cell([capitalized(name)]), *(_cell(each.get(pk)) for each in grid.values())] for pk, name in rows.items()
        ]
        blocks += [Heading("Topic by topic"), Paragraph([_CAUTION], "muted")]
        blocks.append(Table(["Topic", *draft.names.values()], cells))
    for key in draft.rivals:
        more, line = _head_to_head(draft, grid, key)
        blocks += more
        brief.append(line)
    return Chapter(Section("rivals", "Rivals", blocks), brief)


def _standing(draft: Draft) -> Table:
    selection, rows = draft.selection, []
    mentions = {key: count_mentions(selection.about(key)) for key in draft.names}
    for key, count in totals_by_subject(selection, list(draft.names), authors=False).items():
        audited = draft.estimate(key).net
        net, low, high = audited or (count.net, *count.interval())
        figures = (f"{mentions[key]:,}", share(mentions[key], sum(mentions.values())), f"{count.comments:,}")
        interval = Run(f" ({signed(low)} to {signed(high)})" if net is not None else "", "muted interval")
        name = [Run(draft.names[key], "strong"), *[Run(" audited", "muted")] * bool(audited)]
        rows.append([Cell(name), *(Cell([each]) for each in figures), Cell([net_run(net), interval])])
    return Table(["Subject", "Mentions", "Share of voice", "Stances", "Net"], rows)


def _cell(sides: Sides | None) -> Cell:
    if not sides:
        return Cell([Run("–", "muted")])
    base, is_firm = Run(f" of {sides.comments:,}", "muted"), sides.comments >= FEWEST
    return Cell([Run(signed(sides.net), "strong" if is_firm else "muted"), base], (sides.net or 0) * is_firm)


def _head_to_head(draft: Draft, grid: Grid, key: str) -> tuple[list[Block], Line]:
    rival, found, duels = draft.names[key], contests(draft.selection, grid, key), count_duels(draft.selection, key)
    outright = f"No comment compares {draft.name} with {rival} outright."
    if duels.comments:
        outright = (
            f"Where the two are compared outright, {rival} is preferred in {plural(duels.negative, 'comment')} "
            f"and {draft.name} in {duels.positive:,}."
        )
    entries: list[Block] = []
    said = []
    for winner, name, tone in ((-1, rival, "negative"), (1, draft.name, "positive")):
        wins = [each for each in found if each.winner == winner][:_WINS]
        for each in wins:
            quotes = draft.quote(_backing(draft, key, each), 1)
            entries.append(Entry(f"{name} wins on {each.name}", _score(each, draft.name, rival), quotes, tone))
        if wins:
            said.append(f"{name} wins on {listed(each.name for each in wins)}.")
        elif near := [each.name for each in found if each.edge * winner >= _NEAR and each.lead][:_WINS]:
            said.append(f"{name} is ahead on {listed(near)}, though that may be chance.")
        if quotes := draft.quote(quotes_preferring(draft.selection, key, winner), 1):
            entries.append(Entry(f"Preferring {name}", blocks=quotes, tone=tone))
    verdict = " ".join([*(said or ["Neither leads on any topic."]), outright])
    return [Heading(f"{draft.name} against {rival}"), Paragraph([verdict]), *entries], led(f"Against {rival}", verdict)


def _backing(draft: Draft, key: str, contest: Contest) -> Iterator[Quote]:
    """An outright comparison, or else praise of the winner, or else blame of the loser."""
    winner, loser = (draft.selection, draft.selection.about(key))[:: contest.winner]
    preferring = quotes_preferring(draft.selection, key, contest.winner, contest.pk)
    return chain(preferring, quotes_on(winner, "positive", contest.pk), quotes_on(loser, "negative", contest.pk))


def _score(contest: Contest, name: str, rival: str) -> str:
    sides = [(name, contest.own, contest.outright.positive), (rival, contest.rival, contest.outright.negative)]
    sides = sides[:: contest.winner]
    nets = [f"{who} {signed(each.net)} of {each.comments:,}" for who, each, _ in sides if each.comments]
    outright = f" Outright, it is {sides[0][2]:,} to {sides[1][2]:,}." * bool(contest.outright.comments)
    return f"{', '.join(nets)}.{outright}"
