"""Which other name a name falls under, by its form and by how the comments use them both.

A decision reads only the rounded counts of the names that share a term with it, and which threads have them. It is
therefore the same in whatever order the comments came, and it seldom has to be made again.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, NamedTuple

from .name_forms import Part, is_fragment, is_one_slip, is_version, outline, part_in, parts_of, short_forms, singular
from .subjects import Rules

FEWEST_USES: Final = 2
"""A name that is used less tells nothing of the shorter names in it."""
RAREST: Final = 64
"""Nor does it tell anything of one that is used so many times more."""
MISTYPED: Final = 8
"""A name is used at least so many times more than its typo."""
_NOUN: Final = 4
_ESTABLISHED: Final = 4
"""A name that is used less is not shortened or mistyped."""
_DISTINCT: Final = 8
"""A name that is used so often can be a thing of its own, beside a commoner name that it starts with."""
_WELL_KNOWN: Final = 64
"""One that is used so often is, however much commoner the other."""
_UNMISTAKABLE: Final = 7
"""Two names of so many letters seldom differ in just one, as `iPod` and `iPad` do."""


class Name(NamedTuple):
    """All that the decisions about other names may read of a name."""

    key: str
    spelling: str
    uses: int
    nouns: int
    """How often the model took it for a common noun, in whole eighths."""
    brand: str | None = None
    """The name that its first words are: Meta, for `Meta Quest 3`."""
    brand_uses: int = 0
    maker: str | None = None
    """The brand that people put before it, or else its own: Meta, for `Quest`."""

    @property
    def is_noun(self) -> bool:
        return self.nouns >= _NOUN


def name_from(key: str, spellings: Collection[Sequence[Any]]) -> Name:
    """Each spelling comes with its comments, those that have it in their own text, and those in which it is a noun.

    A name that stands only in the parent or the title is a quarter of a use, or one title would outweigh a whole feed.
    """
    comments, own, nouns = (sum(each[number] for each in spellings) for number in (1, 2, 3))
    commonest = min(spellings, key=lambda each: (-each[1], len(each[0]), each[0]))[0]
    as_noun, as_name = _rounded(nouns), _rounded(comments - nouns)
    eighths = max(8 * as_noun // (as_noun + as_name), _NOUN * is_fragment(key))
    return Name(key, commonest, _rounded(own + (comments - own + 3) // 4), eighths)


def _rounded(count: int) -> int:
    """Down to one of 1, 2, 3, 4, 6, 8, 12, 16 and so on."""
    spare = max(0, count.bit_length() - 2)
    return count >> spare << spare


@dataclass(frozen=True)
class Kin:
    """A name among those that are like it. A brand follows from counts, a maker from brands, and a head from both."""

    name: Name
    known: Mapping[str, Name]
    """At least those whose keys are among its terms."""
    alike: Collection[Name]
    """Those whose terms have its key or its outline. Any that are too rare to tell anything may be left out."""
    rules: Rules
    occurs_with: Callable[[str], bool]
    """Whether enough of its threads have this other name too."""

    @cached_property
    def placed(self) -> Name:
        """The name with its brand and its maker."""
        plain = (p for p in self._parts if not (p.before or p.is_glued or any(map(is_version, p.words))))
        brand = next((part for part in plain if 4 * self._uses(part) >= self.name.uses), None)
        key, uses = (brand.key, self._uses(brand)) if brand else (None, 0)
        return self.name._replace(brand=key, brand_uses=uses, maker=self._put_before() or key)

    def head(self) -> str | None:
        """The name that it falls under. A product falls under its maker only if a user has declared that."""
        maker = self.placed.maker
        return (
            self._declared_part()
            or self._commoner_part()
            or self._mistyped()
            or self._shortened()
            or (maker if maker and self.rules.taker(maker) and self._holds(maker) else None)
        )

    @cached_property
    def _parts(self) -> list[Part]:
        """Those that can be names in their own right, shortest first from each word. Many things have an `M4`."""
        parts = (part for part in parts_of(self.name.spelling) if len(part.key) > 1)
        return [part for part in parts if not (is_version(part.words[0]) if part.before else _is_number(part))]

    @cached_property
    def _longer(self) -> list[Name]:
        least = max(FEWEST_USES, self.name.uses // RAREST)
        names = (each for each in self.alike if each.uses >= least and not each.is_noun and each.key != self.name.key)
        return sorted(names, key=lambda each: (-each.uses, each.key))

    def _uses(self, part: Part) -> int:
        """As a name."""
        found = self.known.get(part.key)
        return found.uses if found and not found.is_noun else 0

    def _holds(self, key: str) -> bool:
        """Whether a user has spelt out this other name, and has not kept the two apart."""
        is_there = key in self.known or self.rules.taker(key) is not None
        return is_there and self.rules.may_hold(key, self.name.key)

    def _put_before(self) -> str | None:
        """Shops and tools are put before a product's name too, but they are rarer than it, and in other threads."""
        for full in self._longer:
            # A name that is at times taken for a noun may be a kind of thing, which has many makers.
            if self.name.nouns > (1 if 4 * full.uses >= self.name.uses else 0):
                break
            part, brand = part_in(full.spelling, self.name.key), part_in(full.spelling, full.brand)
            if part and brand and brand.words == part.before and 2 * full.brand_uses >= self.name.uses:
                return brand.key if self.occurs_with(brand.key) else None
        return None

    def _declared_part(self) -> str | None:
        """The one that ends last, since a maker comes before its product, and then the longest."""
        parts = (part for part in parts_of(self.name.spelling) if len(part.key) > 1)
        held = [part for part in parts if self._holds(part.key) and not (part.before and _is_number(part))]
        is_led = any(not part.before and (part in held or self._uses(part)) for part in self._parts)

        def is_another_thing(part: Part) -> bool:
            """As `llama` is in `llama.cpp`, or `kettle` in `Brewlark kettle`."""
            if uses := self._uses(part):
                return part.is_glued and _stands_apart(self.name, part, uses)
            return is_led and bool(part.before) and part.key in self.known and not part.words[0][0].isupper()

        held = [part for part in held if not is_another_thing(part)]
        if best := min(held, key=lambda part: (len(part.after), len(part.before)), default=None):
            return best.key
        return next(filter(self._holds, singular(self.name.spelling)), None)

    def _commoner_part(self) -> str | None:
        """Its singular, the product that follows its maker's name, the name that it starts with, or one further on."""
        name = self.name
        for one in filter(None, map(self.known.get, singular(name.spelling))):
            if not one.is_noun and 2 * one.uses >= name.uses:
                return one.key
        named = [part for part in self._parts if self._uses(part)]
        leads = [part for part in named if not part.before and not _stands_apart(name, part, self._uses(part))]
        lead = leads[-1] if leads else None
        later = [
            part
            for part in named
            if len(part.before) >= (len(lead.words) if lead else 1)
            and self._uses(part) >= max(name.uses, _ESTABLISHED)
            and _ends_with_product(self.placed, self.known[part.key], is_led=bool(lead))
        ]
        best = min(later, key=lambda part: (len(part.before), len(part.after)), default=lead)
        return best.key if best else None

    def _mistyped(self) -> str | None:
        key = self.name.key
        for full in self._longer if outline(key) else ():
            if (
                full.uses >= MISTYPED * self.name.uses
                and outline(full.key) == outline(key)
                and is_one_slip(key, full.key)
            ):
                return full.key if len(full.key) >= _UNMISTAKABLE or self.occurs_with(full.key) else None
        return None

    def _shortened(self) -> str | None:
        """The commonest name that it is a part or the initials of, if the same threads use both."""
        name = self.name
        if (name.nouns >= 6 and not is_version(name.key)) or (len(name.key) < 2 and name.key.isascii()):
            return None
        for full in (each for each in self._longer if each.uses >= _ESTABLISHED):
            if part := part_in(full.spelling, name.key):
                fits = self._stands_for(full, part)
            elif name.key not in short_forms(full.spelling):
                continue
            elif full.key.startswith(name.key):
                fits = name.nouns < 2 and 4 * full.uses >= name.uses
            else:
                fits = full.uses >= name.uses * (4 if len(name.key) < 3 and name.key.isascii() else 1 / 4)
            # People who shorten a name seldom spell it out as well, so its brand vouches for it too.
            witnesses = [key for key in (full.key, full.brand) if key and key != name.key]
            return full.key if fits and any(map(self.occurs_with, witnesses)) else None
        return None

    def _stands_for(self, full: Name, part: Part) -> bool:
        """Not if it is a part of another thing's name too. One at the start may be a maker, so it is held to more."""
        name = self.name
        rivals = (each for each in self._longer if (8 if part.before else 16) * each.uses >= full.uses)
        if not all(_agree(part, other) for each in rivals if (other := part_in(each.spelling, name.key))):
            return False
        if part.before:
            return 2 * full.uses >= name.uses
        return full.uses > name.uses and (name.is_noun or len(name.key) < 2 or _stands_apart(full, part, name.uses))


def _is_number(part: Part) -> bool:
    return part.key[0].isdigit() and all(map(is_version, part.words))


def _stands_apart(name: Name, part: Part, uses: int) -> bool:
    """Whether `name` is a thing of its own, and no version or description of its `part`, which has these `uses`."""
    if not part.after:
        return False
    described = part.after[0].islower() and not part.words[0].islower() and not part.is_glued
    if described or name.is_noun or is_version(part.after[0]) or is_version(part.words[-1]):
        return name.uses > 16 * uses
    if name.uses >= _WELL_KNOWN and part.after[0][0].isupper():
        return True
    return name.uses > uses or (name.uses >= _DISTINCT and (8 if part.is_glued else 4) * name.uses > uses)


def _ends_with_product(name: Name, last: Name, *, is_led: bool) -> bool:
    """Whether `name` means the shorter name at its end. Many makers may have a `Pro`, an `Air` or an `XR`."""
    if last.nouns >= 2 or (len(last.key) < 3 and last.key.isascii()):
        return False
    if name.brand and name.brand == last.maker:
        return True
    return not (is_led or last.spelling.islower() or (name.uses >= _DISTINCT and 2 * name.uses > last.uses))


def _agree(part: Part, other: Part) -> bool:
    """Whether two longer names seem to be of one thing, by the words beside the part that they share."""
    ours, theirs = (part.before, other.before) if part.before else (part.after[:1], other.after[:1])
    return not theirs or theirs[0].casefold() in map(str.casefold, ours)
