"""Writing a file so that it appears whole or not at all."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """What is written replaces `path` when the block ends well.

    Until then it has no name, so the system takes it back however the process ends. Only SIGKILL during the final
    copy leaves a piece, and that under a name which is seen beside `path`.
    """
    path = path.resolve()
    with TemporaryFile(dir=path.parent) as unnamed, ExitStack() as undo:
        yield unnamed
        unnamed.seek(0)
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            undo.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        copy = path.with_name(f"{path.name[:50]}.{os.urandom(4).hex()}.part")
        undo.callback(copy.unlink, missing_ok=True)
        with copy.open("xb") as file:
            if path.is_file():
                shutil.copymode(path, copy)
            shutil.copyfileobj(unnamed, file)
        copy.replace(path)
