"""A stand-in for the model, for tests of the plumbing. Run as a script, it is `threadtone` with this model."""

import os
import re
import signal
import sys
from base64 import b64encode
from hashlib import shake_128
from zlib import crc32

from threadtone.core.analysis import POLARITIES, Analysis, Opinion, Passage, Span

POISON = "POISON"


def code_of(start):
    """Topics that start alike have one vector, and any others are far apart."""
    return b64encode(shake_128(ascii(start).encode()).digest(96)).decode()


def answer(passage):
    """Each `X is Y` is an opinion on the topic Y. Any change of text, parent or title changes `subtext`."""
    digest = crc32(ascii((passage.text, passage.parent, passage.title)).encode())
    opinions = []
    for match in re.finditer(r"(\S{1,40}) is (\S+)", passage.text):
        target, expression = (Span(*match.span(group), match[group]) for group in (1, 2))
        polarity = POLARITIES[len(expression.text) % 2]
        details = {"about": target.text, "topic": expression.text, "topic_code": code_of(expression.text[:2])}
        opinions.append(Opinion(expression, polarity, polarity, target, confidence=0.75, **details))
    return Analysis(tuple(opinions), subtext=digest / 2**32, sarcasm=0.9 if "/s" in passage.text else 0.1)


class FakeModel:
    """Fails on a text with `POISON` in it. `seen` lists all that it was asked."""

    def __init__(self, version="fake-1"):
        self.version = version
        self.seen = []

    def __call__(self, text, parent=None, title=None):
        return next(self.pipe([Passage(text, parent, title)]))

    def warm_up(self):
        """It has nothing to load."""

    prepare = warm_up

    def pipe(self, passages):
        for passage in passages:
            if POISON in passage.text:
                raise RuntimeError("poisoned")
            self.seen.append(passage)
            yield answer(passage)


def _interrupt_before_commit(number, commits):
    from sqlalchemy import Engine, event

    from threadtone.pipeline.batch import BatchStep
    from threadtone.storage.comments import pending

    remaining, process, begun = iter(range(commits, -1, -1)), BatchStep.process, []

    def count(_):
        # Before its first batch, a worker's chores make any number of commits.
        if (begun or "worker" not in sys.argv) and next(remaining, None) == 0:
            os.kill(os.getpid(), number)

    BatchStep.process = lambda *arguments, **options: begun.append(True) or process(*arguments, **options)
    # The next process would otherwise wait half a minute for the rows that this one held.
    pending.RESERVED_SECONDS = 1
    event.listen(Engine, "commit", count)


if __name__ == "__main__":
    from types import SimpleNamespace

    from threadtone.cli.main import main

    sys.modules["threadtone.models.analyzer"] = SimpleNamespace(load_analyzer=lambda *_, **__: FakeModel())
    # Such as `SIGKILL 3`: the process signals itself once three transactions are committed and a fourth is written.
    if interrupt := os.environ.get("FAKE_INTERRUPT"):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        name, commits = interrupt.split()
        _interrupt_before_commit(signal.Signals[name], int(commits))
    main()
