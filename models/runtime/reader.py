"""One network, from passages to analyses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.analysis import Analysis, Passage
from ...core.timing import stage
from ..spec import TOPIC_TOKENS, TOPIC_ZONES, Spec, read_spec, read_weights
from ..text.tokens import Tokens, WordTokenizer
from ..text.windows import readings_of
from .analyses import Answers
from .engine import Engine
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

    def __call__(self, passages: Sequence[Passage], done: dict[str, Tokens] | None = None) -> list[Analysis]:
        """A text with no words gets an empty analysis. `done` holds texts that are tokenised already."""
        answers, numbers = self.answers(passages, done)
        with stage("decode"):
            found = (
                dict(zip(numbers, answers.analyses(self.spec, self.topics, self.name), strict=True)) if answers else {}
            )
        return [found.get(number) or Analysis() for number in range(len(passages))]

    def answers(
        self, passages: Sequence[Passage], done: dict[str, Tokens] | None = None
    ) -> tuple[Answers | None, list[int]]:
        """The answers for those passages that have words, and their indices."""
        with stage("tokenise"):
            comments = readings_of(passages, self.tokenizer, done)
        numbers = [number for number, readings in enumerate(comments) if readings]
        return Answers.from_engine(self.engine, [comments[n] for n in numbers]) if numbers else None, numbers
