"""The sentences round some words of a comment, and whether the writer says those words in their own voice."""

import re
from typing import Final

LINK: Final = re.compile(r"\b(?:[a-z]{2,10}://|www\.)[!-~]+", re.IGNORECASE)
_END: Final = re.compile(r"""[.!?…]+["'”’)]*(?=\s|$)|[。！？]+[”」）]*|\n""")
_ABBREVIATED: Final = re.compile(r"\b(?:e\.g|i\.e|vs|etc|[A-Z]r?)\.$")
_CLAUSE: Final = re.compile(r"[,;:，；：、(（]|\s[-–—]+\s|\b(?:but|because|so)\b|但是?|不过|因为", re.IGNORECASE)
_QUOTED: Final = re.compile(r"""["“「『《«][^"“”\n]{1,300}["”」』》»]|(?<!\w)['‘][^\n]{1,120}?['’](?!\w)""")
_QUESTION: Final = re.compile(r"[?？]|请问|[吗么呢][\W_]*$")
# These only veto a quote. What is an opinion, and on which side, is the model's to say.
_DENIAL: Final = re.compile(r"\b(?:not|never|no|nor|hardly|(?:is|are|was|do|does|did)nt)\b|n['’]t\b|[不没别]", re.I)
_SUPPOSITION: Final = re.compile(
    r"\b(?:if|unless|whether|hop(?:e|ing|efully)|wish|expect\w*|thought|suppos\w+|claim\w*|say(?:s|ing)|would|could|should|might|maybe)\b"
    r"|如果|要是|只要|想要|就算|即使|假如|希望|以为|据说|听说|有人说",
    re.IGNORECASE,
)


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends, without the blanks round it."""
    ends = [
        each.end() for each in _END.finditer(text) if not _ABBREVIATED.search(text[max(each.end() - 6, 0) : each.end()])
    ]
    pieces = ((start, text[start:end]) for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [(at + len(each) - len(each.lstrip()), at + len(each.rstrip())) for at, each in pieces if each.strip()]


def sentence_round(text: str, start: int, end: int) -> tuple[int, int]:
    touched = [(left, right) for left, right in sentences(text) if left < end and right > start]
    return (touched[0][0], touched[-1][1]) if touched else (start, end)


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


def is_asserted(text: str, start: int, end: int) -> bool:
    """False for words that the writer asks, quotes, denies or only supposes, as far as their form tells."""
    left, right = sentence_round(text, start, end)
    if is_question(text[left:right]) or is_borrowed(text, start) or _SUPPOSITION.search(text, left, end):
        return False
    line = text.rfind("\n", 0, start) + 1
    if any(each.start() <= start and end <= each.end() for each in _QUOTED.finditer(text, line)):
        return False
    clause = max((each.end() for each in _CLAUSE.finditer(text, left, start)), default=left)
    return not _DENIAL.search(text[clause:start])


def is_borrowed(text: str, offset: int) -> bool:
    """Whether this place is in a quoted line or in a block of code."""
    return text[text.rfind("\n", 0, offset) + 1 :].lstrip().startswith(">") or text.count("```", 0, offset) % 2 == 1


def width(text: str) -> int:
    """An ideograph says about as much as three letters."""
    return sum(3 if character >= "\u2e80" else 1 for character in text)


def passage_round(text: str, start: int, end: int, enough: int = 140, most: int = 320) -> tuple[int, int]:
    """Whole sentences that hold these words, with their neighbours while it is short. Only a very long one is cut."""
    left, right = sentence_round(text, start, end)
    if width(text[left:right]) > most:
        spare = max(0, most - width(text[start:end])) * (right - left) // width(text[left:right])
        low = max(left, min(start - spare * 2 // 3, right - spare - (end - start)))
        high = min(right, low + spare + end - start)
        low = text.find(" ", low, min(low + 20, start)) + 1 or low if low > left else low
        return low, max(text.rfind(" ", max(high - 20, end), high), 0) or high if high < right else high
    own = [each for each in sentences(text) if not is_borrowed(text, each[0])]
    before, after = [each for each in own if each[1] <= left], [each for each in own if each[0] >= right][::-1]
    while width(text[left:right]) < enough:
        # What comes before mostly says what "it" is.
        if before and not text[before[-1][1] : left].strip() and width(text[before[-1][0] : right]) <= most:
            left = before.pop()[0]
        elif after and not text[right : after[-1][0]].strip() and width(text[left : after[-1][1]]) <= most:
            right = after.pop()[1]
        else:
            break
    return left, right
