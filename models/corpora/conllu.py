"""CoNLL-U, with the sentiment graph of Barnes et al. (2021) in an eleventh column: `head:label`, joined by `|`."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from ...core.errors import ThreadtoneError
from .encodings import INSIDE, LABELS, Encoding, decoded
from .semeval import read_semeval
from .sentences import Edge, Sentence, Word, sentences_from


def read_sentences(path: Path) -> list[Sentence]:
    """From CoNLL-U if the name ends in `.conllu`, and otherwise from SemEval-2022's JSON."""
    return read_conllu(path) if path.suffix == ".conllu" else sentences_from(read_semeval(path))


def read_conllu(path: Path) -> list[Sentence]:
    """A file of ten columns gives syntax alone. A sentence with no `sent_id` goes by its number."""
    sentences: list[Sentence] = []
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        for filled, block in groupby(lines, lambda line: bool(line.strip())):
            if filled:
                sentences.append(_sentence(list(block), str(len(sentences) + 1)))
    except OSError as error:
        raise ThreadtoneError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ThreadtoneError(f"{path} is not UTF-8 CoNLL-U, at sentence {len(sentences) + 1}: {error}.") from error
    if len({sentence.id for sentence in sentences}) < len(sentences):
        raise ThreadtoneError(f"{path} uses a sent_id more than once. Give each sentence its own.")
    inside_label = any(edge.label.startswith(INSIDE) for sentence in sentences for edge in sentence.graph or ())
    return [decoded(sentence, sentence.graph or frozenset(), inside_label) for sentence in sentences]


def _sentence(lines: list[str], sent_id: str) -> Sentence:
    words, edges = list[Word](), set[Edge]()
    for line in lines:
        if line.startswith("#"):
            name, _, value = line[1:].partition("=")
            sent_id = value.strip() if name.strip() == "sent_id" else sent_id
            continue
        if len(cells := line.split("\t")) not in (10, 11):
            raise ValueError(f"a line has {len(cells)} columns, and not 10 or 11")
        number, form, lemma, upos, xpos, _, head, relation, _, _, *arcs = cells
        if "-" in number or "." in number:  # A multiword token or an empty node.
            continue
        if int(number) != len(words) + 1:
            raise ValueError(f"word {number} is out of order")
        form = "_".join(form.split()) or "_"
        words.append(Word(form, lemma, upos, xpos, None if head == "_" else int(head), relation))
        for arc in arcs[0].split("|") if arcs and arcs != ["_"] else ():
            above, _, label = arc.partition(":")
            edges.add(Edge(int(above), len(words), label))
    for edge in edges:
        if not 0 <= edge.head <= len(words) or edge.label.removeprefix(INSIDE) not in LABELS:
            raise ValueError(f"{edge.head}:{edge.label} needs a head in the sentence, and one of {', '.join(LABELS)}")
    return Sentence(sent_id, " ".join(word.form for word in words), tuple(words), graph=frozenset(edges))


def conllu_text(sentences: Iterable[Sentence], encoding: Encoding) -> str:
    lines = []
    for sentence in sentences:
        edges = sorted(encoding.encode(sentence))
        lines += [f"# sent_id = {' '.join(sentence.id.split())}", f"# text = {' '.join(sentence.forms)}"]
        for number, (form, lemma, upos, xpos, head, relation) in enumerate(sentence.words, 1):
            arcs = "|".join(f"{edge.head}:{edge.label}" for edge in edges if edge.dependent == number)
            cells = number, form, lemma, upos, xpos, "_", "_" if head is None else head, relation, "_", "_", arcs or "_"
            lines.append("\t".join(map(str, cells)))
        lines.append("")
    return "".join(f"{line}\n" for line in lines)
