"""From the probability of a flag or an intent to whether a comment counts as having it."""

from typing import Final

from .analysis import UNSURE, Analysis

LEVELS: Final = {"subtext": 0.31, "sarcasm": 0.27, "request": 0.16, "question": 0.32, "problem": 0.3}
"""About as many held-out comments reach each as truly have the flag, by `benchmarks/counts.py`. These things are rare
and the model is seldom sure, so even odds would count a small part of them."""
_OWN_LEVELS: Final[dict[str, dict[str, float]]] = {
    "chinese": {"subtext": 0.45, "sarcasm": 0.4, "request": 0.09, "question": 0.27}
}


def is_raised(name: str, probability: float | None, network: str | None = None) -> bool:
    """A label's "unsure" never is. A flag that is in no count has no level, and needs better than even odds."""
    level = _OWN_LEVELS.get((network or "").removesuffix("-fast"), {}).get(name) or LEVELS.get(name, UNSURE)
    return probability is not None and probability >= level and (probability != UNSURE or network is not None)


def raised(analysis: Analysis, names: tuple[str, ...]) -> dict[str, float]:
    """Those of these flags or intents that count, with their probabilities."""
    chances = {name: getattr(analysis, name) for name in names}
    return {name: chance for name, chance in chances.items() if is_raised(name, chance, analysis.network)}
