"""Threads whose comments a language model labelled for stances and topics, and many of them in full.

The package holds the labels, each with its comment's address. Real comments come from their own corpora.
"""

import gzip
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from ...core.analysis import INTENTS, Analysis, Opinion, Passage, Polarity, Span
from ...core.names import name_key
from .examples import Example, LabelledStance, Split, example_from
from .files import CorpusFiles
from .notation import SIGNS, flags_from
from .opinions import diaasq_by_id
from .subtext import fanchuan_by_id
from .written import FOLDER as WRITTEN
from .written import read_threads, split_of

FOLDER: Final = Path(__file__).parent / "labels" / "threads"
_OPINION_FIELDS: Final = 7


def real_threads(files: CorpusFiles, split: Split) -> Iterator[Example]:
    passages: dict[str, Mapping[str, Passage]] = {}
    for language, thread in _threads("[ez][nh]-*.jsonl"):
        if split_of(thread["thread"]) == split:
            if (source := thread["source"]) not in passages:
                passages[source] = _passages(files, source)
            yield from _examples(thread, passages[source], language)


def written_stances(split: Split) -> Iterator[Example]:
    """The written threads that have stances too."""
    written = {path.stem: read_threads(path) for path in WRITTEN.glob("*.jsonl")}
    for _, thread in _threads("written-*.jsonl"):
        name, _, number = thread["thread"].partition(":")
        if split_of((examples := written[name][int(number)])[0].passage.text) == split:
            yield from _with_stances(thread, examples)


def composed_threads(split: Split) -> Iterator[Example]:
    """Threads that a language model wrote as it labelled them, in the manner of the hardest real ones."""
    return _composed(each for each in _threads("composed-*.jsonl") if split_of(each[1]["thread"]) == split)


def other_languages(split: Split) -> Iterator[Example]:
    """Such threads in five languages that no stance was taught in. All are for testing."""
    return _composed(_threads("check-*.jsonl") if split == "test" else ())


def _composed(threads: Iterable[tuple[str, Any]]) -> Iterator[Example]:
    for language, thread in threads:
        texts = {id_: row["text"] for id_, row in thread["comments"].items()}
        passages = {
            id_: Passage(row["text"], texts.get(row.get("parent")), thread["title"])
            for id_, row in thread["comments"].items()
        }
        yield from _examples(thread, passages, language)


def _threads(pattern: str) -> Iterator[tuple[str, Any]]:
    """Each with the language that its file's name gives."""
    for path in sorted(FOLDER.glob(pattern)):
        language = path.stem.removeprefix("composed-").removeprefix("check-")[:2]
        yield from ((language, json.loads(line)) for line in path.read_bytes().splitlines())


def _passages(files: CorpusFiles, source: str) -> Mapping[str, Passage]:
    if read := {"diaasq": diaasq_by_id, "fanchuan": fanchuan_by_id}.get(source):
        return {id_: example.passage for id_, example in read(files, "train")}
    with gzip.open(files.path(f"threads/{source}.jsonl.gz")) as lines:
        return {row["id"]: Passage(row["text"], row["parent"], row["title"]) for row in map(json.loads, lines)}


def _examples(thread: Mapping[str, Any], passages: Mapping[str, Passage], language: str) -> Iterator[Example]:
    examples = []
    for id_, row in thread["comments"].items():
        example = Example(passages[id_], language=language)
        if thread["full"]:
            opinions = tuple(_opinion(fields, example.passage.text) for fields in row.get("opinions", ()))
            example = example_from(example.passage, Analysis(opinions, **flags_from(row)), language)
            intents = tuple(float(each in row.get("intents", "")) for each in INTENTS)
            example = replace(example, intents=intents, topical=True)
        examples.append(example)
    return _with_stances(thread, examples)


def _opinion(fields: list[Any], text: str) -> Opinion:
    def span(place: list[int] | None) -> Span | None:
        return Span(place[0], place[1], text[place[0] : place[1]]) if place else None

    (start, end), signs, target, about, holder, compared_to, topic = fields + [None] * (_OPINION_FIELDS - len(fields))
    worded, meant = SIGNS[signs[0]], SIGNS[signs[-1]]
    expression = Span(start, end, text[start:end])
    return Opinion(expression, worded, meant, span(target), span(holder), about, compared_to, topic=topic)


def _with_stances(thread: Mapping[str, Any], examples: Iterable[Example]) -> Iterator[Example]:
    """What opinions are about, such as a common noun, has a stance too, which follows from those opinions."""
    examples, subjects = list(examples), thread["subjects"]
    known = [name_key(spelling) for spellings in subjects.values() for spelling in spellings]
    abouts = {opinion.about for example in examples for opinion in example.opinions or () if opinion.about}
    others = sorted(
        about for about in abouts if not any(key in name_key(about) or name_key(about) in key for key in known)
    )
    for example, row in zip(examples, thread["comments"].values(), strict=True):
        stances = [_stance(spellings, *row.get("stances", {}).get(name, ())) for name, spellings in subjects.items()]
        stances += (LabelledStance((name,), _by_opinions(example, name), is_name=False) for name in others)
        yield replace(example, stances=tuple(stances))


def _stance(spellings: Iterable[str], sign: str = "", *topics: str) -> LabelledStance:
    return LabelledStance(
        tuple(spellings), SIGNS.get(sign), topics=tuple((SIGNS[each[0]], each[1:]) for each in topics)
    )


def _by_opinions(example: Example, name: str) -> Polarity | None:
    meant = {each.meant for each in example.opinions or () if name_key(each.about or "") == name_key(name)}
    return "neutral" if len(meant) > 1 else next(iter(meant), None)
