"""Syntactic trees for the encodings that need them."""

from collections.abc import Sequence
from dataclasses import replace

from threadtone.core.errors import ThreadtoneError
from threadtone.models.corpora.sentences import Sentence, Word


def with_spacy_syntax(sentences: Sequence[Sentence], pipeline: str) -> list[Sentence]:
    """Lemmas, tags and trees from a spaCy pipeline, which is held to the sentences' own words."""
    try:
        import spacy

        nlp = spacy.load(pipeline)
    except (ImportError, OSError) as error:
        raise ThreadtoneError(
            f"Cannot load the spaCy pipeline {pipeline}: {error}\n"
            f"Run `pip install spacy` and `python -m spacy download {pipeline}`."
        ) from error
    documents = nlp.pipe(spacy.tokens.Doc(nlp.vocab, words=list(sentence.forms)) for sentence in sentences)
    parsed = []
    for sentence, document in zip(sentences, documents, strict=True):
        words = []
        for token in document:
            head = None if not token.dep_ else 0 if token.head == token else token.head.i + 1
            lemma, upos, xpos = (field or "_" for field in (token.lemma_, token.pos_, token.tag_))
            words.append(Word(token.text, lemma, upos, xpos, head, token.dep_.lower() or "_"))
        parsed.append(replace(sentence, words=tuple(words)))
    return parsed
