"""The parts of a plain text that are not the writer's own words, and so carry no opinions."""

import re

_SKIPPED = re.compile(
    r"""
      ^[ ]{0,3}>(?![.:_]?<|:[()]).*             # a quoted line, but not a face such as >_< or >:(
    | ```(?s:.*?)(?:```|\Z)                     # a block of code
    | ``[^\n]{1,500}?`` | (?<!\w)`[^`\n]+` | `[^`\s]+`  # code in a line; a lone ` inside a word is an apostrophe
    | (?:https?://|\bwww\.)[!-~]*[A-Za-z0-9/=_#-]  # a link, less the punctuation after it
    """,
    re.MULTILINE | re.VERBOSE,
)


def skipped_ranges(text: str) -> list[tuple[int, int]]:
    """The `(start, end)` of each quoted line, piece of code and link, in order."""
    return [match.span() for match in _SKIPPED.finditer(text)]
