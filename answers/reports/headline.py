"""The figures that head a report, how far they were checked, and the method that ends it."""

from datetime import UTC, datetime
from importlib.metadata import version
from math import hypot

from ...core.intervals import STANDARD_ERRORS, smoothed_net
from ...core.series import MOOD_STEP, VOLUME_FACTOR
from ...storage.db.subject_tables import WHOLE
from ..cards import commonest_spellings
from ..counting.attention import count_mentions, count_votes
from ..counting.totals import count_comments, totals
from ..estimates import Estimate
from ..wording import listed, plural, share, signed, span, when
from .blocks import Block, Bullets, Figures, Paragraph, Run, Section
from .draft import Draft, led, net_run

_SPELLINGS = 8


def headline(draft: Draft) -> list[Block]:
    selection, count = draft.selection, draft.count
    estimate = draft.estimate(selection.key)
    net, low, high = estimate.net or (count.net, *count.interval())
    mentions, votes = count_mentions(selection), count_votes(selection)
    whole = count_comments(selection.about(WHOLE))
    sides = f"{share(count.negative, count.comments)} against, {share(count.positive, count.comments)} for"
    figures = [
        ("Net sentiment", net_run(net), f"between {signed(low)} and {signed(high)}"),
        ("Stances", Run(f"{count.comments:,}"), sides),
        ("Mentions", Run(f"{mentions:,}"), f"{share(mentions, whole)} of {plural(whole, 'comment')}"),
        ("Net by votes", net_run(votes.net), f"of {plural(votes.votes, 'vote')}")
        if votes.votes
        else ("Authors", Run(f"{count.authors:,}"), "who take a stance"),
    ]
    terms = (
        f"A stance is a comment that is for {draft.name}, against it or mixed. "
        "Net sentiment is the share for less the share against, from −100 to +100. "
    )
    return [Figures(figures), Paragraph([terms, _checking(draft, estimate), *_change(draft)], "notice")]


def _checking(draft: Draft, estimate: Estimate) -> str:
    count = draft.count
    if estimate.net and estimate.comments:
        return (
            f"Net sentiment is corrected by an audit, in which {plural(estimate.audited, 'comment')} drawn at random "
            f"were checked. It puts the stances at about {estimate.comments.value:,.0f}. All other figures count "
            f"single comments, which alone give a net of {signed(count.net)}."
        )
    if count.labelled:
        return (
            f"A person or a judge has checked {count.labelled:,} of the {count.comments:,} stances. There is no audit, "
            "so the interval allows for the model's usual error on the rest."
        )
    return (
        "Nobody has checked these comments. A small model read them, and it tends to draw a net towards zero. "
        "The interval allows for its error, and an audit would narrow it."
    )


def _change(draft: Draft) -> list[str]:
    """Against as long a time before the report's."""
    selection, halves = draft.selection, draft.halves
    if not (selection.since and halves and (earlier := totals(selection.between(*halves[:2]), authors=False)).comments):
        return []
    (was, error), (now, other) = (smoothed_net(n.comments, n.positive, n.negative) for n in (earlier, draft.count))
    is_real = abs(now - was) >= STANDARD_ERRORS * hypot(error, other)
    return [
        f" In as long a time before, the net was {signed(earlier.net)}, of {plural(earlier.comments, 'stance')}."
        f" The change is {'more than chance would make' if is_real else 'within chance'}."
    ]


def method(draft: Draft) -> Section:
    selection, halves = draft.selection, draft.halves
    spellings = commonest_spellings(selection.connection, selection.key, _SPELLINGS)
    later = halves and span(*(each.astimezone(selection.zone) for each in halves[1:]))
    lines = [
        led(
            "Stances",
            f"each comment counts once for {draft.name}, by what its writer means. ",
            f"The {plural(draft.count.comments, 'stance')} come from {plural(draft.count.authors or 0, 'author')}. ",
            f"Its commonest spellings are {listed(spellings)}. " if len(spellings) > 1 else "",
            "A mention is a comment that names it or takes a stance on it.",
        ),
        led(
            "Net sentiment",
            "its intervals are at 95%, and allow for chance and for the model's error. In the net by votes, each "
            "stance counts as often as its comment's score, so a few comments can decide it. "
            "The figures describe these comments, whose writers are no sample of the public.",
        ),
        led(
            "Topics",
            "what an opinion judges, as the model or a checker names it. Mere praise or blame has none, so the topics "
            "do not add up to the stances. The model misses many, so their order is surer than their size.",
        ),
        led(
            "Turns",
            f"changes that chance would seldom make, of {100 * MOOD_STEP:.0f} points of net sentiment or more, or of "
            f"{VOLUME_FACTOR} times in volume. Their topics and threads account for the change, and need not have "
            "caused it.",
        ),
        led(
            "Quotes",
            "checked comments come first, and then the surest and most voted. Words that the writer asks, quotes, "
            "denies or supposes are passed over. Quotes are clearer than the average comment that is counted.",
        ),
        *([led("New and rising", f"a larger part of the mentions in {later} than before.")] if later else []),
    ]
    made = f"Made by threadtone {version('threadtone')} on {when(datetime.now(UTC).astimezone(selection.zone))}."
    return Section("method", "Method", [Bullets(lines), Paragraph([made], "muted")])
