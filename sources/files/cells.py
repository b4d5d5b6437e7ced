"""Ids, counts and flags, as exporters and spreadsheets spell them."""

import re
from datetime import date, time
from decimal import Decimal
from typing import Final

_NOTHING: Final = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "—", "–"})
_LOST: Final = re.compile(r"-?\d(?:[.,]\d+)?[eE]\+\d+|#[A-Z/0]+[!?]")
_SIX_DIGITS_LEFT: Final = re.compile(r"\d{6}0{6,}")
_WHOLE: Final = re.compile(r"-?\d+[.,]0")
_GUARDED: Final = re.compile(r"""="(.*)"|'(\d+)""")
_GROUPED: Final = re.compile(r"-?[1-9]\d{0,2}(?:([,.' \u00a0\u202f’])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")
_SCALED: Final = re.compile(r"([-+]?\d{1,18}(?:[.,]\d{1,18})?(?:e\+?\d\d?)?) ?([kmw千万亿]?)\+?")
_NEGATIVE: Final = re.compile(r"\((.+)\)|(.+)-")
_SCALES: Final = {"": 1, "k": 10**3, "千": 10**3, "w": 10**4, "万": 10**4, "m": 10**6, "亿": 10**8}
_FLAGS: Final = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "是", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "否", "falsch", "faux", "falso"), False),
}
_WORD: Final = re.compile(r"[^\W\d_]{2,}|[\u3040-\u9fff]")
_UNSPACED: Final = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")
_CODED: Final = re.compile(r"https?://\S+$|Mozilla/|[\[{]+[\"'{]|<a href.{0,200}</a>$|.{0,25}\d:\d\d.{0,20}\d$")
_PIECE_TEXTS: Final = ("text", "plain_text", "content", "value", "insert")
# Above this, a floating-point number cannot hold every whole one.
_EXACT_BELOW: Final = 2**53


class LostValueError(ValueError):
    """The cell does not say what it should. The rest of its row may still be read."""


def is_nothing(value: object) -> bool:
    """Whether this is how R, pandas, a database or a person writes an empty cell."""
    return value is None or value != value or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def is_prose(value: object, words: int = 2) -> bool:
    """Whether a person may have written this, unlike an id, an address or a time."""
    if not isinstance(value, str) or _CODED.match(value := value[:300].strip()):
        return False
    if _UNSPACED.search(value):
        return len(value) >= words
    return len(_WORD.findall(value)) >= words and (" " in value or value.rstrip(".!").isalpha())


def joined_pieces(pieces: list[object]) -> object:
    """A text that comes as a list of runs or paragraphs. Any other list comes back as it is."""
    texts = [next(filter(None, map(p.get, _PIECE_TEXTS)), None) if isinstance(p, dict) else p for p in pieces]
    words = [text for text in texts if isinstance(text, str)]
    if any(isinstance(text, list | dict) for text in texts) or (not words and any(pieces)):
        return pieces
    are_paragraphs = all(isinstance(piece, str | None) for piece in pieces) and all(w == w.strip() for w in words)
    return ("\n" if are_paragraphs else "").join(filter(None, words))


def read_id(value: object, is_json: bool = False) -> object:
    """An id with a spreadsheet's decoration taken off. Raises LostValueError if it has lost digits."""
    if isinstance(value, str):
        value = value.strip()
        if value.isalnum():
            return value
        if guarded := _GUARDED.fullmatch(value):
            return guarded[1] or guarded[2]
        if _LOST.fullmatch(value):
            raise LostValueError
        # pandas writes a column of ids with a gap in it as decimals.
        if is_json or not _WHOLE.fullmatch(value):
            return value
        value = float(value[:-2])
    if isinstance(value, date | time):
        raise LostValueError
    if isinstance(value, float):
        if abs(value) >= _EXACT_BELOW or not value.is_integer() or _SIX_DIGITS_LEFT.fullmatch(f"{value:.0f}"):
            raise LostValueError
        value = int(value)
    return str(value) if type(value) in (int, Decimal) else value


def parent_in_chain(column: str, value: str, id_: str) -> str:
    """A `path` may list a comment's ancestors and then itself, as in `0.7.12`. Any other value comes back as it is."""
    return value.split(".")[-2] if column.lower().endswith("path") and value.endswith(f".{id_}") else value


def read_count(value: object) -> int:
    """A number of votes, such as `1,234`, `1.2K` or `3万`. It is whole, so `1.234` has a thousands mark."""
    if type(value) is int:
        return value
    written = str(value).strip().lower().replace("−", "-")
    if negative := _NEGATIVE.fullmatch(written):
        written = f"-{negative[1] or negative[2]}"
    if isinstance(value, str) and _GROUPED.fullmatch(written):
        written = re.sub(r"[^-\d]", "", written)
    if scaled := _SCALED.fullmatch(written):
        count = Decimal(scaled[1].replace(",", ".")) * _SCALES[scaled[2]]
        if count == count.to_integral_value():
            return int(count)
    raise LostValueError


def read_flag(value: object) -> object:
    """True or False if it is spelt in a known way."""
    return _FLAGS.get(str(value).strip().lower(), value)
