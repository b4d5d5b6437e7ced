"""The chapters on what people blame, praise and want."""

from typing import Final

from ...core.analysis import Polarity
from ..counting.attention import topics_by_votes
from ..counting.rankings import Topic, topics
from ..quotes import quotes_on, quotes_voicing
from ..wants import INTENTS, Group, find_wants
from ..wording import capitalized, listed, plural, share
from .blocks import Block, Entry, Heading, Line, Paragraph, Section
from .draft import Chapter, Draft, led

_QUOTED, _LISTED, _QUOTES = 5, 10, 2
_GROUPS, _GROUPS_IN_BRIEF = 6, 3
_UNQUOTED: Final = Paragraph(["None of these is clear enough to quote, so take the count with care."], "muted")
_CLEAREST: Final = {"request": 5, "problem": 2, "question": 2}
_SIDES: Final = {"negative": ("complaints", "Complaints", "against"), "positive": ("praise", "Praise", "for")}


def reasons(draft: Draft, meant: Polarity) -> Chapter:
    selection, (anchor, title, side) = draft.selection, _SIDES[meant]
    ranked, stances = topics(selection, meant, _LISTED), getattr(draft.count, meant)
    audited = {each.topic: each.share for each in draft.topic_shares() if each.meant == meant}
    opening = f"Of {plural(draft.count.comments, 'stance')}, {stances:,} {'is' if stances == 1 else 'are'} {side}."
    ranking = " These are the reasons that the most people give." if ranked else " None gives a reason." * bool(stances)
    blocks: list[Block] = [Paragraph([opening + ranking], "muted")]
    for topic in ranked[:_QUOTED]:
        note = f"{plural(topic.authors or 0, 'author')}, {plural(topic.comments, 'comment')}"
        if figure := audited.get(topic.name):
            value, low, high = (share(each, 1) for each in figure)
            note += f". The audit finds it in {value} of the stances, between {low} and {high}."
        quotes = draft.quote(quotes_on(selection, meant, topic.pk), _QUOTES)
        bar = (topic.authors or 0) / (ranked[0].authors or 1)
        blocks.append(Entry(capitalized(topic.name), note, quotes or [_UNQUOTED], meant, bar))
    if rest := ranked[_QUOTED:]:
        blocks.append(Paragraph([f"Next come {_with_authors(rest)}."], "muted"))
    if voted := topics_by_votes(selection, meant, _QUOTED):
        order = listed(f"{topic.name} ({votes:,})" for topic, votes in voted)
        blocks.append(Paragraph([f"By the votes of their comments, the order is {order}."], "muted"))
    if not ranked and (quotes := draft.quote(quotes_on(selection, meant), _QUOTES)):
        blocks.append(Entry("With no reason given", blocks=quotes, tone=meant))
    brief = [led(title, f"{_with_authors(ranked[:_QUOTED])}.")] if ranked else []
    return Chapter(Section(anchor, title, blocks), brief)


def wants(draft: Draft) -> Chapter:
    selection, blocks, brief = draft.selection, list[Block](), list[Line]()
    for intent in INTENTS:
        found = find_wants(selection, intent, draft.halves, _GROUPS)
        if not found.comments:
            continue
        blocks.append(Heading(plural(found.comments, intent) + f", and {found.movement}" * bool(found.movement)))
        voiced, unquoted = selection.narrowed(voicing=intent), []
        for group in found.groups:
            if quotes := draft.quote(quotes_voicing(voiced.narrowed(**group.fields)), 1):
                heading = group.label[0].upper() + group.label[1:]
                blocks.append(Entry(heading, plural(group.comments, intent), quotes, badge=group.movement))
            else:
                unquoted.append(_marked(group))
        if quotes := draft.quote(quotes_voicing(voiced), _CLEAREST[intent]):
            blocks.append(Entry(f"The clearest {intent}s", blocks=quotes))
        elif not found.groups:
            blocks.append(_UNQUOTED)
        if unquoted:
            blocks.append(Paragraph([f"Groups with no clear quote: {listed(unquoted)}."], "muted"))
        largest = found.groups[:_GROUPS_IN_BRIEF]
        some = f", with {listed(map(_marked, largest))}" if largest else ""
        brief.append(led(f"{intent.capitalize()}s", f"{found.comments:,}{some}."))
    opening = f"These are among the comments that mention {draft.name}. The largest groups follow, and may overlap."
    blocks.insert(0, Paragraph([opening if blocks else "No request, problem or question was found."], "muted"))
    return Chapter(Section("wants", "What people want", blocks), brief)


def _with_authors(ranked: list[Topic]) -> str:
    first, *others = ranked
    counted = (f"{each.name} ({each.authors:,})" for each in others)
    return listed([f"{first.name} ({plural(first.authors or 0, 'author')})", *counted])


def _marked(group: Group) -> str:
    return f"{group.comments:,} {group.label}" + f" ({group.movement})" * bool(group.movement)
