"""The chapters on what people blame, praise and want."""

from typing import Final

from ...core.analysis import Polarity
from ..counting.rankings import topics
from ..estimates import topic_shares
from ..quotes import quotes_on, quotes_voicing
from ..wants import INTENTS, Group, find_wants
from ..wording import capitalized, listed, plural, share
from .blocks import Block, Entry, Heading, Paragraph, Section
from .draft import Chapter, Draft, led

_QUOTED, _LISTED, _QUOTES, _GROUPS = 5, 10, 2, 3
_SIDES: Final = {"negative": ("complaints", "Complaints", "against"), "positive": ("praise", "Praise", "for")}


def reasons(draft: Draft, meant: Polarity) -> Chapter:
    selection, (anchor, title, side) = draft.selection, _SIDES[meant]
    ranked, stances = topics(selection, meant, _LISTED), getattr(draft.count, meant)
    shares = topic_shares(selection.connection, selection.key, draft.part)
    audited = {each.topic: each.share for each in shares if each.meant == meant}
    opening = f"Of {plural(draft.count.comments, 'stance')}, {stances:,} {'is' if stances == 1 else 'are'} {side}."
    ranking = " These are the reasons that the most people give." if ranked else " None gives a reason." * bool(stances)
    blocks: list[Block] = [Paragraph([opening + ranking], "muted")]
    for topic in ranked[:_QUOTED]:
        note = f"{plural(topic.comments, 'comment')} by {plural(topic.authors, 'author')}."
        if figure := audited.get(topic.name):
            value, low, high = (share(each, 1) for each in figure)
            note += f" The audit finds it in {value} of the stances, between {low} and {high}."
        quotes = draft.quote(quotes_on(selection, meant, topic.pk), _QUOTES)
        bar = topic.comments / max(each.comments for each in ranked)
        blocks.append(Entry(capitalized(topic.name), note, quotes, meant, bar))
    counted = [f"{each.name} ({each.comments:,})" for each in ranked]
    if rest := counted[_QUOTED:]:
        blocks.append(Paragraph([f"Next, with their comments: {listed(rest)}."], "muted"))
    if not ranked and (quotes := draft.quote(quotes_on(selection, meant), _QUOTES)):
        blocks.append(Entry("With no reason given", blocks=quotes, tone=meant))
    return Chapter(Section(anchor, title, blocks), [led(title, f"{listed(counted[:_QUOTED])}.")] if ranked else [])


def wants(draft: Draft) -> Chapter:
    selection, blocks, brief = draft.selection, list[Block](), list[str]()
    for intent in INTENTS:
        found = find_wants(selection, intent, _GROUPS, draft.halves)
        if not found.comments:
            continue
        blocks.append(Heading(plural(found.comments, intent) + f", and {found.movement}" * bool(found.movement)))
        for group in found.groups:
            quotes = draft.quote(quotes_voicing(selection, intent, group.pk), 1)
            blocks.append(
                Entry(capitalized(group.name), plural(group.comments, "comment"), quotes, badge=group.movement)
            )
        if quotes := draft.quote(quotes_voicing(selection, intent), 2 if found.groups else 3):
            blocks.append(Entry(f"{'Other' if found.groups else 'The clearest'} {intent}s", blocks=quotes))
        on = f", most often on {listed(map(_marked, found.groups))}" if found.groups else ""
        brief.append(f"{plural(found.comments, intent)}{on}")
    opening = f"These are among the comments that mention {draft.name}." if blocks else "The model found none."
    section = Section("wants", "What people want", [Paragraph([opening], "muted"), *blocks])
    return Chapter(section, [led("Wants", f"{'; '.join(brief)}.")] if brief else [])


def _marked(group: Group) -> str:
    return group.name + f" ({group.movement})" * bool(group.movement)
