"""The promise that every span is `text[start:end]`."""

from typing import Final

from .analysis import Analysis
from .errors import ThreadtoneError

ROLES: Final = ("holder", "target", "expression")


def check_spans(text: str, analysis: Analysis) -> None:
    """Refuse an analysis with a span that is not `text[start:end]`."""
    spans = (getattr(opinion, role) for opinion in analysis.opinions for role in ROLES)
    for span in (*spans, *analysis.evidence):
        if span and not (0 <= span.start < span.end <= len(text) and text[span.start : span.end] == span.text):
            raise ThreadtoneError(
                f"The span {span.start}:{span.end} does not match the comment's text, which may have been edited."
            )
