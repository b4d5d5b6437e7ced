"""Declared subjects, and the rule that files each name under one."""

import re
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from glob import escape
from typing import Final, NamedTuple

from .errors import ThreadtoneError
from .names import MAX_KEY_LENGTH, name_key

MAX_PATTERNS: Final = 500
NO_SUBJECT: Final = ""


@dataclass(frozen=True, slots=True)
class Subject:
    """A thing that is discussed under many names. In a pattern, `*` stands for any characters."""

    name: str
    patterns: tuple[str, ...] = ()
    exclusions: tuple[str, ...] = ()
    parent: str | None = None
    exact: bool = False
    """Whether it takes only the names that it matches, and not their families too."""

    @property
    def key(self) -> str:
        return name_key(self.name)


class Filed(NamedTuple):
    """Where a name that the comments use is counted."""

    subject_key: str
    maker_key: str | None = None
    """The subject of its maker."""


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
    """What users have said of names: the subjects that they declared, and the names that are to be none."""

    def __init__(self, subjects: Iterable[Subject], ignored: Iterable[str] = ()) -> None:
        self.declared = {subject.key: subject for subject in subjects}
        self.ignored = {name_key(name): name for name in ignored}
        texts = (t for s in self.declared.values() if not s.exact for t in (s.name, *s.patterns, *s.exclusions))
        self.spelt_out = {*self.ignored, *(name_key(text) for text in texts if "*" not in text)}
        """The keys of the names that hold their own families, however rare they are."""
        self._exclusions = {key: list(map(_compiled, each.exclusions)) for key, each in self.declared.items()}
        ranked = sorted(
            ("*" in pattern, -len(self.lineage(key)), -len("".join(_pieces(pattern))), key, pattern)
            for key, subject in self.declared.items()
            for pattern in subject.patterns
        )
        self._patterns = [(_compiled(pattern), key) for *_, key, pattern in ranked]
        self.taker = lru_cache(maxsize=100_000)(self._taker)
        self._filed: Callable[[str], Filed | None] = lambda _: None

    def with_families(self, filed: Callable[[str], Filed | None]) -> "Rules":
        """The same rules, for the names of some comments. `filed` gives None for a name that those do not use."""
        rules = copy(self)
        rules._filed = filed
        return rules

    def subject_of(self, key: str) -> str:
        """`NO_SUBJECT` for a common noun or an ignored name."""
        if (taker := self.taker(key)) is not None:
            return taker
        return filed.subject_key if (filed := self._filed(key)) else key

    def key_of(self, name: str) -> str:
        """That of the subject that a user means by this name. A common noun keeps its own, under which nothing is."""
        return self.subject_of(key := name_key(name)) or key

    def rival_of(self, subject_key: str, other: str | None, within: str) -> str | None:
        """The subject of the name that an opinion compares with, unless either subject holds or makes the other.

        `within` is the subject, or the ancestor of it, that the opinion is being counted for.
        """
        if not (other and (rival := self.subject_of(other))):
            return None
        ours, theirs = ((filed := self._filed(key)) and filed.maker_key for key in (subject_key, rival))
        are_kin = rival in (*self.lineage(subject_key), ours) or within in self.lineage(rival)
        return None if are_kin or (theirs and theirs == subject_key) else rival

    def refuses(self, subject_key: str | None, key: str) -> bool:
        """Whether this subject will not have a name as one of its family."""
        subject = self.declared.get(subject_key or NO_SUBJECT)
        return subject is not None and (subject.exact or self._excludes(subject.key, key))

    def may_hold(self, head: str, key: str) -> bool:
        return head in self.spelt_out and not self.refuses(self.taker(head), key)

    def lineage(self, key: str) -> tuple[str, ...]:
        """A subject's key, then its parent's, and so on."""
        keys = [key]
        while (subject := self.declared.get(keys[-1])) and subject.parent:
            if (parent := name_key(subject.parent)) in keys:
                raise ThreadtoneError(f"{subject.name} cannot be under {subject.parent}: it would be under itself.")
            keys.append(parent)
        return tuple(keys)

    def _taker(self, key: str) -> str | None:
        """A subject's own name wins, then a pattern with no `*`, then the deepest subject, then the longest pattern."""
        if key in self.declared:
            return key
        if key in self.ignored:
            return NO_SUBJECT
        taking = (subject for pattern, subject in self._patterns if _matches(pattern, key))
        return next((subject for subject in taking if not self._excludes(subject, key)), None)

    def _excludes(self, subject_key: str, key: str) -> bool:
        return any(_matches(each, key) for each in self._exclusions[subject_key])


def matching(pattern: str, keys: Iterable[str]) -> list[str]:
    compiled = _compiled(pattern)
    return [key for key in keys if _matches(compiled, key)]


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
