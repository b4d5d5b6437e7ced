"""`threadtone audit`: draw comments to check, and print the figures that their answers correct."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Final

import typer

from ..core.batches import batched
from ..core.errors import ThreadtoneError
from .labels import JsonOption
from .options import DbOption, open_database, settings_from
from .period import Since, Until, period_of
from .terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ..answers.estimates import Estimate, TopicShare
    from ..storage.audits.picks import Pick

_BATCH: Final = 500

commands = typer.Typer()


@commands.command()
def audit(
    subject: Annotated[str, typer.Argument(help="The subject's name.")],
    size: Annotated[
        int | None, typer.Option("--draw", min=1, help="Draw this many more comments, and print them as JSON Lines.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Makes the draw the same on every copy of the database.")] = None,
    waiting: Annotated[bool, typer.Option("--waiting", help="Print the drawn comments that lack an answer.")] = False,
    restarting: Annotated[bool, typer.Option("--restart", help="Forget the earlier draws. Labels stay.")] = False,
    since: Since = None,
    until: Until = None,
    as_json: JsonOption = False,
    db: DbOption = None,
) -> None:
    """Draw comments for a person or the judge to check, or print a subject's corrected figures."""
    from ..answers.auditing import draw_for
    from ..answers.estimates import Part, estimate_of, topic_shares
    from ..answers.subjects import find_subject
    from ..storage.audits.drawing import restart
    from ..storage.audits.picks import unanswered

    if (size or waiting or restarting) and (since or until):
        raise ThreadtoneError("A draw covers the whole feed. Give --since and --until alone, for a period's figures.")
    if seed is not None and not size:
        raise ThreadtoneError("--seed belongs to a draw. Add --draw 300.")
    with open_database(settings_from(db=db), create=False) as database:
        with database.read() as connection:
            key, name = find_subject(connection, subject)
        if restarting:
            restart(database, key)
        picks = draw_for(database, name, size, seed) if size else []
        if size and len(picks) < size:
            warn(f"Only {len(picks):,} comments were left to draw for {name}.")
        part = Part(*period_of(database, since, until))
        with database.read() as connection:
            if size or waiting:
                _print_picks(connection, unanswered(connection, key) if waiting else picks)
                return
            estimate, topics = estimate_of(connection, key, part), topic_shares(connection, key, part)
    if as_json:
        print_json({"subject": name, **_fields(estimate), "topics": list(map(_fields, topics))})
    else:
        _print_estimate(name, estimate, topics)


def _fields(found: "Estimate | TopicShare") -> dict[str, object]:
    return {name: value._asdict() if hasattr(value, "_asdict") else value for name, value in asdict(found).items()}


def _print_picks(connection: "Connection", picks: "list[Pick]") -> None:
    """Each line is one for `labels import`, once its stance is filled in."""
    from ..answers.cards import load_cards

    for some in batched(picks, _BATCH):
        for card in load_cards(connection, [pick.comment_pk for pick in some]):
            shown = {name: getattr(card, name) for name in ("title", "parent", "text")}
            print_json({"platform": card.platform, "id": card.id, **shown, "stances": {some[0].subject: None}})


def _print_estimate(name: str, found: "Estimate", topics: "list[TopicShare]") -> None:
    from ..storage.db.estimate_sql import FEWEST_CHECKED

    say(f"{name}: {found.audited:,} comments checked, {found.waiting:,} drawn and not answered yet.")
    if not (found.net and found.comments):
        step = "Answer the drawn ones" if found.waiting else "Draw some with --draw 300, and answer them"
        say(
            f"An estimate takes {FEWEST_CHECKED} answers to a draw. {step} on the dashboard or with `threadtone judge`."
        )
        return
    rows = [
        ("Net sentiment", *(f"{round(100 * each):+}" for each in found.net)),
        ("Comments with a stance", *(f"{each:,.0f}" for each in found.comments)),
    ]
    for topic in topics:
        reason = f"{'Praised' if topic.meant == 'positive' else 'Blamed'} for {topic.topic}"
        rows.append((reason, *(f"{each:.0%}" for each in topic.share)))
    print_table(("figure", "estimate", "95% from", "to"), rows)
    if found.unchecked_share >= 0.005:
        say(f"{found.unchecked_share:.0%} of the stances are in newer comments. Draw again to check those too.")
