"""Readers of the public corpora that label opinions."""

import ast
import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate

from ...core.analysis import Passage
from ...core.names import name_key
from .examples import Example, LabelledOpinion, LabelledStance, Ranges, Split
from .files import CorpusFiles, addresses
from .semeval import POLARITY_BY_PREFIX, read_semeval


def semeval(folder: str, language: str, files: CorpusFiles, split: Split) -> Iterator[Example]:
    yield from read_semeval(files.path(f"opinions/{folder}/{split}.json"), language).values()


def ruopinionne(files: CorpusFiles, split: Split) -> Iterator[Example]:
    if name := {"train": "train", "dev": "validation_labeled"}.get(split):
        yield from read_semeval(files.path(f"opinions/ruopinionne/{name}.jsonl"), "ru").values()


def dmaste(files: CorpusFiles, split: Split) -> Iterator[Example]:
    for name in addresses():
        if name.startswith("opinions/dmaste/") and name.endswith(f"/{split}.txt"):
            yield from map(_review, filter(None, files.text(name).split("\n")))


def _review(line: str) -> Example:
    tokens, triplets, _ = line.split("####")
    text, places = _join(tokens.split(" "))

    def ranges(indices: list[int]) -> Ranges:
        return () if indices[0] < 0 else ((places[indices[0]][0], places[indices[-1]][1]),)

    opinions = tuple(
        LabelledOpinion(ranges(expression), POLARITY_BY_PREFIX[polarity.lower()], ranges(aspect))
        for aspect, expression, polarity in ast.literal_eval(triplets)
        if expression[0] >= 0
    )
    return Example(Passage(text), opinions, language="en")


def diaasq(files: CorpusFiles, split: Split) -> Iterator[Example]:
    return (example for _, example in diaasq_by_id(files, split))


def diaasq_by_id(files: CorpusFiles, split: Split) -> Iterator[tuple[str, Example]]:
    """One example a comment. The target is DiaASQ's aspect, or its product, where the comment has words for it."""
    for tree in json.loads(files.text(f"opinions/diaasq/jsons_zh/{'valid' if split == 'dev' else split}.json")):
        comments = [_join(sentence.split(" "), spaced=False) for sentence in tree["sentences"]]
        offsets = list(accumulate((len(places) for _, places in comments), initial=0))
        for number, (text, places) in enumerate(comments):
            ranges = partial(_token_ranges, places, offsets[number])
            opinions = tuple(
                LabelledOpinion(
                    ranges(*quad[4:6]),
                    POLARITY_BY_PREFIX.get(quad[6], "neutral"),
                    ranges(*quad[2:4]) or ranges(*quad[0:2]),
                )
                for quad in tree["triplets"]
                if bisect_right(offsets, quad[4]) - 1 == number and ranges(*quad[4:6])
            )
            parent = tree["replies"][number]
            passage = Passage(text, comments[parent][0] if parent >= 0 else None)
            yield f"{tree['doc_id']}:{number}", Example(passage, opinions, language="zh")


def diaasq_stances(files: CorpusFiles) -> Iterator[Example]:
    """The English test split, with each comment's stance on each target of its tree, as its opinions add up."""
    for tree in json.loads(files.text("opinions/diaasq/jsons_en/test.json")):
        tokens = [sentence.split(" ") for sentence in tree["sentences"]]
        texts, offsets = [_join(each)[0] for each in tokens], list(accumulate(map(len, tokens), initial=0))
        targets = {name_key(name): name for *_, name in tree["targets"]}
        for number, (text, parent) in enumerate(zip(texts, tree["replies"], strict=True)):
            own = [quad for quad in tree["triplets"] if bisect_right(offsets, quad[4]) - 1 == number]
            stances = []
            for key, name in targets.items():
                sides = {POLARITY_BY_PREFIX.get(quad[6], "neutral") for quad in own if name_key(quad[7]) == key}
                stances.append(LabelledStance((name,), "neutral" if len(sides) > 1 else next(iter(sides), None)))
            passage = Passage(text, texts[parent] if parent >= 0 else None, texts[0] if number else None)
            yield Example(passage, language="en", stances=tuple(stances))


def _token_ranges(places: Sequence[tuple[int, int]], base: int, start: int, end: int) -> Ranges:
    """`start` and `end` count a whole thread's tokens, of which this comment's begin at `base`."""
    inside = base <= start < end <= base + len(places)
    return ((places[start - base][0], places[end - 1 - base][1]),) if inside else ()


def _join(tokens: Sequence[str], spaced: bool = True) -> tuple[str, list[tuple[int, int]]]:
    """Undo a corpus's tokenising, so that its text looks like what people type. Gives each token's place too."""
    text, places = "", []
    for token in tokens:
        attached = token[:1] in ".,!?;:)]" or token in ("n't", "'s", "'m", "'re", "'ve", "'ll", "'d")
        # DiaASQ cuts "mate40" in two, and in Chinese text nobody types a space there.
        attached |= not spaced and text[-1:].isdigit() != token[:1].isdigit()
        if text and not attached and text[-1] not in "([" and text[-1].isascii() and token.isascii():
            text += " "
        places.append((len(text), len(text) + len(token)))
        text += token
    return text, places
