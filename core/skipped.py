"""The parts of a plain text that are not the writer's own words, and so carry no opinions."""

import re

_SKIPPED = re.compile(
    r"""
      (?=[>`]|[ ]{1,3}>|ht|ww) (?:              # what any match starts with, which spares most places the rest
      ^[ ]{0,3}>(?![.:_]?<|:[()]).*             # a quoted line, but not a face such as >_< or >:(
    | ```(?s:.*?)(?:```|\Z)                     # a block of code
    | ``[^\n]{1,500}?`` | (?<!\w)`[^`\n]+` | `[^`\s]+`  # code in a line; a lone ` inside a word is an apostrophe
    | (?:https?://|\bwww\.)[!-~]*[A-Za-z0-9/=_#-]  # a link, less the punctuation after it
    )""",
    re.MULTILINE | re.VERBOSE,
)
_SIGNS = (">", "`", "://", "www.")
"""Every match holds one of these, and they are far quicker to look for."""


def skipped_ranges(text: str) -> list[tuple[int, int]]:
    """The `(start, end)` of each quoted line, piece of code and link, in order."""
    if not any(map(text.__contains__, _SIGNS)):
        return []
    return [match.span() for match in _SKIPPED.finditer(text)]
