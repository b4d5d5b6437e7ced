"""One network, from passages to analyses."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.analysis import Analysis, Passage
from ...core.timing import stage
from ..spec import Spec
from ..text.tokens import Tokens, WordTokenizer
from ..text.windows import readings_of
from .analyses import Answers
from .engine import Engine


@dataclass(frozen=True)
class Reader:
    spec: Spec
    tokenizer: WordTokenizer
    engine: Engine
    name: str | None = None

    def __call__(self, passages: Sequence[Passage], done: dict[str, Tokens] | None = None) -> list[Analysis]:
        """A text with no words gets an empty analysis. `done` holds texts that are tokenised already."""
        answers, numbers = self.answers(passages, done)
        with stage("decode"):
            found = dict(zip(numbers, answers.analyses(self.spec, self.name), strict=True)) if answers else {}
        return [found.get(number) or Analysis() for number in range(len(passages))]

    def answers(
        self, passages: Sequence[Passage], done: dict[str, Tokens] | None = None
    ) -> tuple[Answers | None, list[int]]:
        """The answers for those passages that have words, and their indices."""
        with stage("tokenise"):
            comments = readings_of(passages, self.tokenizer, done)
        numbers = [number for number, readings in enumerate(comments) if readings]
        return Answers.from_engine(self.engine, [comments[n] for n in numbers]) if numbers else None, numbers
