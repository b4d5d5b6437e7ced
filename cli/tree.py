"""Drawing a thread in the terminal. Signs repeat all that the colours say."""

from collections.abc import Iterator
from typing import Final

from rich.text import Text

from ..core.analysis import FLAGS, INTENTS, Opinion
from ..core.flags import raised
from ..core.stances import sides_taken
from ..storage.comments.trees import Node, Tree
from .terminal import console, literal

_COLOURS: Final = {"positive": "green", "negative": "red", "neutral": "yellow"}
_SIGNS: Final = {"positive": "+", "negative": "-", "neutral": "="}
_SIDES: Final = {"positive": "For", "negative": "Against", "neutral": "Mixed on"}
_DEEPEST_INDENT: Final = 12


def print_tree(tree: Tree) -> None:
    out = console()
    size = "1 comment" if len(tree.nodes) == 1 else f"{len(tree.nodes):,} comments"
    out.print(literal(f"{tree.title or tree.id}  ({tree.platform}, {size})", "bold"))
    for node in tree.nodes:
        margin = Text("│ " * min(node.depth, _DEEPEST_INDENT), style="dim")
        width = max(out.width - len(margin), 20)
        lines = [Text(), *(line for part in _parts(node) for line in part.wrap(out, width))]
        out.print(Text("\n").join(Text.assemble(margin, line) for line in lines), soft_wrap=True)


def _parts(node: Node) -> Iterator[Text]:
    heading = literal(node.id, "dim")
    if node.created_at:
        heading.append(f"  {node.created_at:%Y-%m-%d %H:%M}")
    if node.depth > _DEEPEST_INDENT:
        heading.append(f"  depth {node.depth:,}")
    text = literal(node.text)
    if node.analysis is None:
        yield heading.append("  (removed)" if node.removed else "  (deleted)" if node.deleted else "  (not analysed)")
        yield from [text] if text else []
        return
    for flag, probability in raised(node.analysis, (*FLAGS, *INTENTS)).items():
        heading.append(f"  [{flag} {probability:.0%}]", "not dim bold magenta")
    for opinion in node.analysis.opinions:
        styles = (
            (opinion.holder, "cyan"),
            (opinion.target, "underline"),
            (opinion.expression, _COLOURS[opinion.meant]),
        )
        for span, style in styles:
            if span:
                text.stylize(style, span.start, span.end)
    yield from (heading, text, *map(_verdict, node.analysis.opinions))
    for side in sides_taken(node.analysis.stances):
        yield literal(f"  {_SIDES[side.polarity]} {side.thing} ({side.chance:.0%})", _COLOURS[side.polarity])


def _verdict(opinion: Opinion) -> Text:
    target = opinion.target and opinion.target.text
    names = dict.fromkeys(name for name in (opinion.about, target) if name)
    notes = [
        opinion.holder and f"says {opinion.holder.text}",
        opinion.compared_to and f"against {opinion.compared_to}",
        opinion.meant != opinion.polarity and f"worded as {opinion.polarity}",
    ]
    subject = f"{' / '.join(names)}: " if names else ""
    line = f"{_SIGNS[opinion.meant]} {subject}“{opinion.expression.text}”" + "".join(f", {n}" for n in notes if n)
    return literal("  " + " ".join(line.split()), _COLOURS[opinion.meant])
