"""Readers of the public corpora that label whole comments."""

import csv
import json
import random
from collections.abc import Iterator
from dataclasses import replace

from ...core.analysis import Passage
from .examples import Example, Split, one_of, share_present
from .files import CorpusFiles
from .written import split_of

_FANCHUAN_TOPICS = {
    "BridePrice": "zh",
    "CS2": "zh",
    "DrinkWater": "zh",
    "CampusLife": "en",
    "Reddit-Trump": "en",
    "Tiktok-Trump": "en",
}

# GoEmotions' classes that have a clear match among Plutchik's eight.
_EMOTIONS = {
    "anger": "anger",
    "annoyance": "anger",
    "fear": "fear",
    "nervousness": "fear",
    "disgust": "disgust",
    "admiration": "trust",
    "approval": "trust",
    "amusement": "joy",
    "joy": "joy",
    "love": "joy",
    "surprise": "surprise",
    "desire": "anticipation",
    "optimism": "anticipation",
    "disappointment": "sadness",
    "grief": "sadness",
    "sadness": "sadness",
    "neutral": "none",
}
_QUOTED = 180
"""Code points. Two quotes and a reply then nearly always fit one window."""


def multipico(files: CorpusFiles, split: Split) -> Iterator[Example]:
    for row in json.loads(files.text(f"subtext/multipico/MP_{split}.json")).values():
        votes = [int(vote) for vote in row["annotations"].values()]
        passage = Passage(str(row["text"]["reply"]), str(row["text"]["post"]))
        yield Example(passage, labels={"sarcasm": share_present(sum(votes) / len(votes))}, language=row["lang"])


def fanchuan(files: CorpusFiles, split: Split) -> Iterator[Example]:
    return (example for _, example in fanchuan_by_id(files, split))


def fanchuan_by_id(files: CorpusFiles, split: Split) -> Iterator[tuple[str, Example]]:
    """Parody stands for sarcasm. The corpus's stance is toward the topic, not the parent, so it is not read."""
    for topic, language in _FANCHUAN_TOPICS.items():
        for row in _table(files, f"subtext/fanchuan/{topic}/comments_{'val' if split == 'dev' else split}.csv"):
            # One topic writes "no" as an empty cell.
            labels = {"sarcasm": share_present(float(row["parody"] or 0))}
            passage = Passage(row["content"], row["parent_content"] or None)
            yield f"{topic}:{row['id']}", Example(passage, labels=labels, language=language)


def isarcasmeval(files: CorpusFiles, split: Split) -> Iterator[Example]:
    if split == "dev":
        return
    name, column = ("train.En.csv", "tweet") if split == "train" else ("task_A_En_test.csv", "text")
    for row in _table(files, f"subtext/isarcasmeval/{name}"):
        yield Example(Passage(row[column]), labels={"sarcasm": share_present(float(row["sarcastic"]))}, language="en")


def goemotions(files: CorpusFiles, split: Split) -> Iterator[Example]:
    classes = files.text("subtext/goemotions/labels.txt").split()
    for line in filter(None, files.text(f"subtext/goemotions/{split}.tsv").split("\n")):
        text, numbers, _ = line.split("\t")
        emotion, *others = {_EMOTIONS.get(classes[int(number)]) for number in numbers.split(",")}
        labels = {"emotion": one_of("emotion", emotion)} if emotion and not others else {}
        yield Example(Passage(text), labels=labels, language="en")


def figlang(files: CorpusFiles, split: Split) -> Iterator[Example]:
    """The Reddit part of FigLang 2020. It has no dev split, so a tenth of its training threads make one.

    Its files are sorted by label, and training draws runs of neighbours, so the rows come shuffled.
    """
    name = f"subtext/figlang2020/sarcasm_detection_shared_task_reddit_{'test' if split == 'test' else 'train'}ing.jsonl"
    lines = list(filter(None, files.text(name).split("\n")))
    random.Random(0).shuffle(lines)
    for row in map(json.loads, lines):
        title, parent = row["context"][0], row["context"][-1]
        if split == "test" or (split_of(title) == "dev") == (split == "dev"):
            labels = {"sarcasm": share_present(float(row["label"] == "SARCASM"))}
            yield Example(Passage(row["response"], parent, title), labels=labels, language="en")


def figlang_shuffled(files: CorpusFiles, split: Split) -> Iterator[Example]:
    """The control for a claim that context helps: each reply has another reply's parent and title."""
    examples = list(figlang(files, split))
    for example, other in zip(examples, examples[1:] + examples[:1], strict=True):
        yield replace(example, passage=Passage(example.passage.text, other.passage.parent, other.passage.title))


def figlang_alone(files: CorpusFiles, split: Split) -> Iterator[Example]:
    return (replace(example, passage=Passage(example.passage.text)) for example in figlang(files, split))


def figlang_quoted(files: CorpusFiles, split: Split, shuffled: bool = False) -> Iterator[Example]:
    """Each reply opens by quoting the start of its title and of its parent, so the encoder reads all three together."""
    for example in (figlang_shuffled if shuffled else figlang)(files, split):
        context = dict.fromkeys(filter(None, (example.passage.title, example.passage.parent)))
        quotes = "".join(f"> {' '.join(text.split())[:_QUOTED]}\n" for text in context)
        yield replace(example, passage=Passage(quotes + example.passage.text))


def tosarcasm(files: CorpusFiles, split: Split) -> Iterator[Example]:
    for row in json.loads(files.text(f"subtext/tosarcasm/{split}.json")):
        labels = {"sarcasm": share_present(float(row["label"]))}
        yield Example(Passage(row["text"], title=row["topic"]), labels=labels, language="zh")


def _table(files: CorpusFiles, name: str) -> Iterator[dict[str, str]]:
    with files.path(name).open(encoding="utf-8-sig", newline="") as lines:
        yield from csv.DictReader(lines)
