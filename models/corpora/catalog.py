"""The corpora that a recipe can name."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Final

from ...core.analysis import Passage
from ...core.errors import ThreadtoneError
from . import opinions, subtext
from .examples import Example, Split
from .files import CorpusFiles
from .joined import joined
from .standoff import SOURCES, relabelled
from .threads import composed_threads, other_languages, real_threads, written_stances
from .topics import topic_phrases
from .user_csv import user_csv
from .written import Part, written

Corpora = Callable[[str, Split], list[Example]]
"""Gives a split of a named corpus. `natural@de,es` is the part of `natural` that is in those languages."""
_Reader = Callable[[CorpusFiles, Split], Iterable[Example]]


def _written(part: Part, _: CorpusFiles, split: Split) -> Iterator[Example]:
    return written(part, split)


def _multipico_posts(files: CorpusFiles, split: Split) -> Iterator[Example]:
    posts = {(example.passage.parent, example.language): None for example in subtext.multipico(files, split)}
    return (Example(Passage(text), language=language) for text, language in posts if text)


OWN: Final = ("natural", "rich", "pairs", "joined", "relabelled", "threads", "written_stances", "composed")
"""Labelled by the project's own rules, which are the ones that a trained model follows."""

READERS: Final[dict[str, _Reader]] = {
    "natural": partial(_written, "natural"),
    "rich": partial(_written, "rich"),
    "pairs": partial(_written, "pairs"),
    "joined": lambda _, split: joined(written("natural", split)),
    "relabelled": relabelled,
    "threads": real_threads,
    "written_stances": lambda _, split: written_stances(split),
    "composed": lambda _, split: composed_threads(split),
    "other_languages": lambda _, split: other_languages(split),
    "topic_phrases": lambda _, split: topic_phrases(split),
    "dmaste": opinions.dmaste,
    "diaasq": opinions.diaasq,
    "ruopinionne": opinions.ruopinionne,
    "norec": partial(opinions.semeval, "norec", "no"),
    "multibooked_ca": partial(opinions.semeval, "multibooked_ca", "ca"),
    "multibooked_eu": partial(opinions.semeval, "multibooked_eu", "eu"),
    "opener_en": partial(opinions.semeval, "opener_en", "en"),
    "opener_es": partial(opinions.semeval, "opener_es", "es"),
    "multipico": subtext.multipico,
    "multipico_posts": _multipico_posts,
    "fanchuan": subtext.fanchuan,
    "isarcasmeval": subtext.isarcasmeval,
    "goemotions": subtext.goemotions,
    "figlang2020": subtext.figlang,
    "figlang2020_shuffled": subtext.figlang_shuffled,
    "figlang2020_alone": subtext.figlang_alone,
    "figlang2020_quoted": subtext.figlang_quoted,
    "figlang2020_quoted_shuffled": partial(subtext.figlang_quoted, shuffled=True),
    "tosarcasm": subtext.tosarcasm,
}

LICENSED: Final[dict[str, _Reader]] = {
    name: partial(opinions.semeval, name, "en") for name in ("mpqa", "darmstadt_unis")
}
"""Each user must accept these corpora's licences, so they are only read from a folder."""


def catalog(files: CorpusFiles) -> Corpora:
    """Reads each split once. A public training split comes without the texts that `relabelled` holds out."""
    loaded: dict[tuple[str, Split], list[Example]] = {}

    def corpus(name: str, split: Split) -> list[Example]:
        if name.endswith(".csv"):
            return user_csv(Path(name), split)
        if "@" in name:
            name, _, languages = name.partition("@")
            return [example for example in corpus(name, split) if example.language in languages.split(",")]
        if name not in (readers := {**READERS, **LICENSED}):
            raise ThreadtoneError(
                f"There is no corpus called {name}. Give a CSV file, or one of: {', '.join(readers)}."
            )
        if (name, split) not in loaded:
            examples = list(readers[name](files, split))
            if split == "train" and name.startswith((*SOURCES, "threads")):
                held = {each.passage.text for each in corpus("relabelled", "dev") + corpus("relabelled", "test")}
                examples = [example for example in examples if example.passage.text not in held]
            loaded[name, split] = examples
        return loaded[name, split]

    return corpus
