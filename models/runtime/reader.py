"""One network, from passages to analyses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from ...core.analysis import Analysis, Passage
from ...core.timing import stage
from ..spec import TOPIC_TOKENS, TOPIC_ZONES, Spec, read_spec, read_weights
from ..text.tokens import Tokens, WordTokenizer
from ..text.windows import readings_of
from .analyses import Answers
from .engine import Engine, Outputs
from .topics import TopicReader


@dataclass(frozen=True)
class Reader:
    spec: Spec
    tokenizer: WordTokenizer
    engine: Engine
    topics: TopicReader | None = None
    name: str | None = None

    @classmethod
    def of(cls, path: Path, tokenizer: WordTokenizer, engine: Engine) -> "Reader":
        spec, arrays = read_spec(path), read_weights(path, (TOPIC_TOKENS, TOPIC_ZONES))
        return cls(spec, tokenizer, engine, TopicReader(spec.topics, arrays) if arrays else None, path.stem)

    def __call__(self, passages: Sequence[Passage]) -> list[Analysis]:
        return Job(self, passages).analyses()

    def answers(self, passages: Sequence[Passage]) -> tuple[Answers | None, list[int]]:
        """The answers for those passages that have words, and their indices."""
        job = Job(self, passages)
        return job.wait(), job.worded


class Job:
    """Passages on their way through a network. They are tokenised at once, and each method does the steps before it."""

    def __init__(self, reader: Reader, passages: Sequence[Passage], done: dict[str, Tokens] | None = None) -> None:
        """`done` holds texts that are tokenised already."""
        with stage("tokenise"):
            comments = readings_of(passages, reader.tokenizer, done)
        self.worded = [number for number, readings in enumerate(comments) if readings]
        self._reader, self._count, self._comments = reader, len(passages), list(filter(None, comments))
        self._finish: Callable[[], Outputs] | None = None
        self._answers: Answers | None = None

    def start(self) -> None:
        if self._comments and not (self._finish or self._answers):
            self._finish = self._reader.engine.start(list(chain.from_iterable(self._comments)))

    def wait(self) -> Answers | None:
        self.start()
        if self._finish:
            self._answers, self._finish = Answers(self._comments, self._finish()), None
        return self._answers

    def analyses(self) -> list[Analysis]:
        """A text with no words gets an empty one."""
        reader, answers = self._reader, self.wait()
        with stage("decode"):
            found = answers.analyses(reader.spec, reader.topics, reader.name) if answers else []
        return list(map(dict(zip(self.worded, found, strict=True)).get, range(self._count), repeat(Analysis())))
