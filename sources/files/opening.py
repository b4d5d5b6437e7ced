"""From a path to bytes or lines: standard input, gzip and zstd, and the limit on a line."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, Final

from ...core.errors import ThreadtoneError
from .rows import ENCODING_ADVICE, MAX_LINE_LENGTH, too_long

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A line that is too long is passed over, but a small compressed file can hold an endless one.
_MOST_PASSED_OVER: Final = 10 * MAX_LINE_LENGTH
_GZIP: Final = b"\x1f\x8b"
_ZSTD: Final = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
# Reddit's dumps are written with a window of 2 GB.
_LONG_WINDOW: Final = {int(zstd.DecompressionParameter.window_log_max): 31}


@contextmanager
def open_bytes(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    """The unpacked bytes of `path`, or of standard input for `-`. A fault while reading raises ThreadtoneError."""
    piped = str(path) == "-"
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped))
            if file.peek().startswith(_GZIP):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            elif file.peek().startswith(_ZSTD):
                file = stack.enter_context(zstd.ZstdFile(file, options=_LONG_WINDOW))
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        raise ThreadtoneError(f"{path} is cut short or damaged ({error}). Download or compress it again.") from None
    except UnicodeError:
        raise ThreadtoneError(f"{path} is not in the encoding given: {ENCODING_ADVICE}.") from None
    except OSError as error:
        raise ThreadtoneError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def pieces_of(file: IO[bytes], encoding: str) -> Iterator[str]:
    """Each line with its ending. One that is past the limit comes in pieces."""
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
    while piece := text.readline(MAX_LINE_LENGTH + 1):
        yield piece


def whole_line(piece: str, pieces: Iterator[str]) -> Iterator[str]:
    """`piece`, and the others of its line."""
    yield piece
    while len(piece) > MAX_LINE_LENGTH and not piece.endswith(("\n", "\r")):
        yield (piece := next(pieces, ""))


def lines_of(pieces: Iterator[str], name: str, is_read_on: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
    """Whole lines. Of one that is past the limit only the start comes, and that is past the limit too.

    Its rest is passed over, unless `is_read_on` says that the caller will take it from `pieces`.
    """
    for number, line in enumerate(pieces, start=1):
        if len(line) <= MAX_LINE_LENGTH:
            # Files that were joined end to end have a byte-order mark at each seam.
            line = line.removeprefix("\ufeff")
        elif not is_read_on(line) and any(
            n > _MOST_PASSED_OVER for n in accumulate(map(len, whole_line(line, pieces)))
        ):
            raise ThreadtoneError(
                f"{name}:{number}: the line is far {too_long()}, so the rest of the file is not read.\n"
                "Remove that line, or write one comment a line."
            )
        yield line
