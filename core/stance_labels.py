"""What a good reader, a person or a judge, says of one comment and one subject."""

from dataclasses import dataclass
from typing import Final, Literal, get_args

from .analysis import Polarity
from .comments import MAX_LABEL_LENGTH, storable
from .errors import ThreadtoneError
from .names import MAX_KEY_LENGTH, name_key

Answer = Literal["positive", "negative", "neutral", "none"]
Reader = Literal["person", "judge"]

ANSWERS: Final[tuple[Answer, ...]] = get_args(Answer)
MARKS: Final[dict[str, Polarity]] = {"+": "positive", "-": "negative"}
MAX_TOPICS: Final = 20


@dataclass(frozen=True, slots=True)
class StanceLabel:
    subject: str
    stance: Answer
    topics: tuple[str, ...] | None = None
    """Each with its sign, as `-price`. None means that the reader was not asked, and () that there are none."""

    def __post_init__(self) -> None:
        if not self.key or len(self.subject) > MAX_KEY_LENGTH or storable(self.subject) != self.subject:
            raise ThreadtoneError(f"a subject takes a name of 1 to {MAX_KEY_LENGTH} characters")
        if self.stance not in ANSWERS:
            raise ThreadtoneError(f"a stance is one of {', '.join(ANSWERS)}")
        if self.topics and self.stance == "none":
            raise ThreadtoneError("a comment with no stance on a subject has no topics for it")
        if len(self.topics or ()) > MAX_TOPICS or not all(map(_is_topic, self.topics or ())):
            raise ThreadtoneError(f"a stance takes at most {MAX_TOPICS} topics, each a sign and a name, as -price")

    @property
    def key(self) -> str:
        return name_key(self.subject.strip())


def _is_topic(topic: str) -> bool:
    return topic[:1] in MARKS and 0 < len(topic[1:].strip()) <= MAX_LABEL_LENGTH and storable(topic) == topic
