"""The chapters on when and where a subject was discussed."""

from collections.abc import Iterator
from itertools import chain
from typing import Final

from ...storage.counts.stances import SIGNS
from ...storage.quotes import Quote
from ..cards import thread_links, thread_titles
from ..counting.attention import most_voted_threads
from ..counting.rankings import largest_threads, thread_totals
from ..counting.trends import Trend, trend, trend_like
from ..quotes import most_voted_quotes, quotes_on
from ..turns import Causes, explain, find_turns
from ..wording import plural, shortened, signed, span, when
from .blocks import Block, Bullets, Cell, Entry, Line, Paragraph, Plot, Run, Section, Table
from .chart import chart_of
from .draft import Chapter, Draft, led, net_run

_RIVALS_DRAWN, _THREADS, _VOTED = 3, 6, 4
_FEWEST_PERIODS: Final = 2


def history(draft: Draft) -> Chapter | None:
    selection, own = draft.selection, trend(draft.selection)
    if not own or len(own.points) < _FEWEST_PERIODS:
        return None
    turns = find_turns(selection)
    explained = [explain(selection, turn) for turn in turns]
    others = {draft.names[key]: trend_like(selection.about(key), own) for key in draft.rivals[:_RIVALS_DRAWN]}
    drawn = {draft.name: own} | {name: each for name, each in others.items() if each.comments}
    blocks: list[Block] = [Plot(chart_of(drawn, turns), _periods(own))]
    if left_out := draft.count.comments - own.comments:
        blocks.append(Paragraph([f"The chart leaves out {plural(left_out, 'stance')} with no usable time."], "muted"))
    blocks += [_turn(draft, each, number) for number, each in enumerate(explained, 1)]
    if not turns:
        blocks.append(Paragraph(["Neither the mood nor the volume changed by more than chance and the time of day."]))
    brief = [_in_brief(each) for each in explained if each.turn.kind == "mood"]
    return Chapter(Section("trend", "Trend and turns", blocks), brief or [led("Mood", "it took no clear turn.")])


def threads(draft: Draft) -> Chapter:
    selection = draft.selection
    voted = most_voted_threads(selection, _THREADS)
    counts = thread_totals(selection, voted) or largest_threads(selection, _THREADS)
    ids = [id_ for _, id_ in counts]
    titles, links = thread_titles(selection.connection, ids), thread_links(selection.connection, ids)
    rows = [
        [
            Cell([Run(shortened(titles.get(thread, thread[1])), url=links.get(thread))]),
            Cell([f"{count.comments:,}"]),
            Cell([net_run(count.net)]),
            *([Cell([f"{voted[thread]:,}"])] if voted else []),
        ]
        for thread, count in counts.items()
    ]
    chosen = f"whose stances on {draft.name} drew the most votes" if voted else f"with most stances on {draft.name}"
    heads = ["Thread", "Stances", "Net", *["Votes"] * bool(voted)]
    blocks: list[Block] = [Paragraph([f"These are the threads {chosen}."], "muted"), Table(heads, rows)]
    if quotes := draft.quote(most_voted_quotes(selection), _VOTED):
        blocks.append(Entry("The most voted comments", f"Of those that name {draft.name} and are not above.", quotes))
    return Chapter(Section("threads", "Threads that mattered", blocks), [])


def _periods(trend: Trend) -> Table:
    rows = [
        [
            Cell([when(point.since)]),
            *(Cell([f"{number:,}"]) for number in (point.comments, point.positive, point.negative)),
            Cell([net_run(point.net)]),
        ]
        for point in trend.points
        if point.comments
    ]
    return Table([f"{trend.step.capitalize()} from", "Stances", "For", "Against", "Net"], rows)


def _turn(draft: Draft, causes: Causes, number: int) -> Entry:
    turn = causes.turn
    bases = [
        f"{word}: {plural(each.count.comments, 'stance')}, {span(each.since, each.until)}."
        for word, each in (("Before", turn.before), ("After", turn.after))
    ]
    blocks: list[Block] = [Paragraph([causes.of_topics])] if causes.topics else []
    if causes.threads:
        threads = [
            (each.title, Run(f" ({plural(each.count.comments, 'stance')}, net {signed(each.count.net)})", "muted"))
            for each in causes.threads
        ]
        was = "had been" if turn.telling is turn.before else "was"
        blocks.append(Paragraph([f"It {was} led by {'these threads' if threads[1:] else 'this thread'}:"]))
        blocks.append(Bullets(threads))
    blocks = blocks or [Paragraph(["No one topic or thread accounts for much of it."])]
    blocks += [*draft.quote(_telling(draft, causes), 1), Paragraph([" ".join(bases)], "muted")]
    tone = "neutral" if turn.kind == "volume" else "positive" if turn.size > 0 else "negative"
    return Entry(f"{turn.title} {turn.change}", f"Around {when(turn.at)}", blocks, tone, mark=str(number))


def _telling(draft: Draft, causes: Causes) -> Iterator[Quote]:
    """From after a turn of the mood, on a topic that grew with it."""
    turn = causes.turn
    later = draft.selection.between(turn.at, turn.after.until)
    grown = [each for each in causes.topics if turn.kind == "mood" and SIGNS[each.meant] * turn.size > 0]
    return chain.from_iterable(quotes_on(later, each.meant, each.pk) for each in grown)


def _in_brief(causes: Causes) -> Line:
    turn = causes.turn
    return led(f"{turn.title} around {when(turn.at)}", f"{turn.change}. {causes.of_topics}".strip())
