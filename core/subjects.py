"""Declared subjects, and the rule that files each name under one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from glob import escape
from typing import Final

from .errors import ThreadtoneError
from .names import MAX_KEY_LENGTH, name_key

MAX_PATTERNS: Final = 500


@dataclass(frozen=True, slots=True)
class Subject:
    """A thing that is discussed under many names. In a pattern, `*` stands for any characters."""

    name: str
    patterns: tuple[str, ...] = ()
    exclusions: tuple[str, ...] = ()
    parent: str | None = None

    @property
    def key(self) -> str:
        return name_key(self.name)


def check_subject(subject: Subject) -> None:
    texts = (subject.name, *subject.patterns, *subject.exclusions)
    if not subject.key:
        raise ThreadtoneError("A subject needs a name.")
    if len(texts) > MAX_PATTERNS + 1 or any(len(text) > MAX_KEY_LENGTH for text in texts):
        raise ThreadtoneError(
            f"A subject takes at most {MAX_PATTERNS} patterns, and a name or a pattern {MAX_KEY_LENGTH} characters."
        )
    for pattern in (*subject.patterns, *subject.exclusions):
        if not any(_pieces(pattern)):
            raise ThreadtoneError(f"The pattern '{pattern}' has no letters. Write part of a name, such as qwen*.")


class Rules:
    """All declared subjects. A name that none of them takes is a subject of its own."""

    def __init__(self, subjects: Iterable[Subject]) -> None:
        self.declared = {subject.key: subject for subject in subjects}
        self._exclusions = {key: list(map(_compiled, each.exclusions)) for key, each in self.declared.items()}
        ranked = sorted(
            ("*" in pattern, -len(self.lineage(key)), -len("".join(_pieces(pattern))), key, pattern)
            for key, subject in self.declared.items()
            for pattern in subject.patterns
        )
        self._patterns = [(_compiled(pattern), key) for *_, key, pattern in ranked]
        self.subject_of = lru_cache(maxsize=100_000)(self._subject_of)

    def lineage(self, key: str) -> tuple[str, ...]:
        """A subject's key, then its parent's, and so on."""
        keys = [key]
        while (subject := self.declared.get(keys[-1])) and subject.parent:
            if (parent := name_key(subject.parent)) in keys:
                raise ThreadtoneError(f"{subject.name} cannot be under {subject.parent}: it would be under itself.")
            keys.append(parent)
        return tuple(keys)

    def _subject_of(self, key: str) -> str:
        """A subject's own name wins, then a pattern with no `*`, then the deepest subject, then the longest pattern."""
        if key not in self.declared:
            for pattern, subject in self._patterns:
                if _matches(pattern, key) and not any(_matches(each, key) for each in self._exclusions[subject]):
                    return subject
        return key


def _pieces(pattern: str) -> list[str]:
    """What lies between the stars, folded as names are. A piece such as the `-` of `*-*` folds to nothing."""
    if "*" not in pattern:
        return [name_key(pattern)]
    first, *rest = (name_key(each).lower() if re.search(r"[^\W_]|\+", each) else "" for each in pattern.split("*"))
    # A key keeps a point only at its start, and `*.js` is meant to take Node.js.
    return [first, *(piece.removeprefix(".") for piece in rest)]


def _matches(pattern: re.Pattern[str], key: str) -> bool:
    """The pattern `us` takes US too, as patterns heed no case. The pattern `US` takes nothing else."""
    return any(map(pattern.match, {key, key.lower()}))


def _compiled(pattern: str) -> re.Pattern[str]:
    # fnmatch's translation takes linear time, however many stars there are.
    return re.compile(translate("*".join(map(escape, _pieces(pattern)))))
