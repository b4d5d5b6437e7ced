"""The rows of Barnes et al. (2021). Predictions are always scored against the corpus's own JSON."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Final, get_args

from threadtone.core.errors import ThreadtoneError
from threadtone.models.corpora.conllu import read_conllu, read_sentences
from threadtone.models.corpora.encodings import ENCODINGS, decoded, encoding_named, one_label_each
from threadtone.models.corpora.examples import Split, example_from
from threadtone.models.corpora.semeval import semeval_sentence
from threadtone.models.corpora.sentences import Sentence, sentence_from, with_syntax
from threadtone.models.metrics.sf1 import tally

from .rows import Figures, Job
from .syntax import with_spacy_syntax

_PARSED: Final = {"multibooked_ca": "ca", "multibooked_eu": "eu"}
_SPAN_FIGURES: Final = ("target_f1", "expression_f1", "targeted_f1", "several_targets_f1")
_LETTER_WIDTH, _LETTER_DROPOUT, _REPLACED = 80, 0.3, 0.2


def load(job: Job, split: Split) -> list[Sentence]:
    """With syntax from spaCy if that was asked for, or else from the paper's CoNLL-U where there is one."""
    sentences = read_sentences(job.files.path(f"opinions/{job.row.corpus}/{split}.json"))
    if job.spacy:
        return with_spacy_syntax(sentences, job.spacy)
    if language := _PARSED.get(job.row.corpus):
        parsed = read_conllu(job.files.path(f"opinions/conllu/{language}/head_final/{split}.conllu"))
        return with_syntax(sentences, parsed)
    return sentences


def ceilings(job: Job) -> Figures:
    """The test SF1 of a parser that gets every edge right, for each encoding that the corpus's syntax allows."""
    gold, figures = load(job, "test"), {}
    for name in ENCODINGS:
        try:
            encoding = encoding_named(name, gold)
        except ThreadtoneError:
            continue
        back = [decoded(each, one_label_each(encoding.encode(each)), encoding.inside_label) for each in gold]
        figures[name] = tally(gold, back, encoding).figures()["sf1"]
    return figures


def parser(job: Job) -> Figures:
    import torch

    from .embedders import Characters, Embedder, FrozenSubwords, Lookup, Part
    from .networks import in_batches, static_vectors, train
    from .published_parser import PublishedParser

    torch.manual_seed(job.seed)
    recipe, (training, dev, test) = job.recipe, (load(job, split) for split in get_args(Split))
    texts, every = [each.words for each in training], [each.words for each in (*training, *dev, *test)]
    parts: list[Part] = [
        Lookup("form", static_vectors(job, texts, every), frozen=True),
        Lookup.untrained("form", texts, recipe.width),
        Characters(texts, _LETTER_WIDTH, recipe.width, _LETTER_DROPOUT),
    ]
    if any(word.lemma != "_" for text in texts for word in text):
        parts += [Lookup.untrained("lemma", texts, recipe.width), Lookup.untrained("xpos", texts, recipe.width)]
    if recipe.encoder:
        with torch.random.fork_rng([]):  # The cache's being there must not change the draws that follow.
            parts.append(FrozenSubwords(job.encoder_folder(), every, job.runs / "features", job.device))
    encoding = encoding_named(recipe.encoding, training)
    network = PublishedParser(Embedder(parts, _REPLACED), encoding, recipe.size, recipe.layers)
    predict = partial(in_batches, network.predict, size=recipe.batch_size)
    adam = partial(torch.optim.Adam, betas=(0.0, 0.95), weight_decay=3e-9, fused=True)
    train(job, network, adam, training, lambda: tally(dev, predict(dev), encoding).figures().get("lf1", 0))
    return _scored(job, test, predict(test)) | {"dev_sf1": tally(dev, predict(dev), encoding).figures()["sf1"]}


def tagger(job: Job) -> Figures:
    import torch

    from .networks import in_batches, train, tuned_embedder
    from .taggers import Imn, Racl, Tagger

    torch.manual_seed(job.seed)
    recipe, (training, dev, test) = job.recipe, (load(job, split) for split in get_args(Split))
    embedder = tuned_embedder(job, [each.words for each in training], [each.words for each in (*training, *dev, *test)])
    body = {"imn": Imn, "racl": Racl}[recipe.system](embedder.width, recipe.size, recipe.layers)
    network, encoding = Tagger(embedder, body), ENCODINGS[recipe.encoding]
    predict = partial(in_batches, network.predict, size=recipe.batch_size)
    adam = partial(torch.optim.Adam, fused=True)
    train(job, network, adam, training, lambda: tally(dev, predict(dev), encoding).figures()["targeted_f1"])
    return {name: value for name, value in _scored(job, test, predict(test)).items() if name in _SPAN_FIGURES}


def product(job: Job) -> Figures:
    from .product import trained

    reader, corpora, view = trained(job)
    gold, passages = load(job, "test"), [example.passage for example in corpora(view, "test")]
    answers = zip(gold, map(example_from, passages, reader(passages)), strict=True)
    return _scored(job, gold, [sentence_from(each.id, each.text, found.opinions or ()) for each, found in answers])


def _scored(job: Job, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Figures:
    """Keeps the predictions too, for `threadtone score --against`."""
    sentences = [semeval_sentence(each.id, each.text, each.opinions()) for each in predicted]
    (job.folder() / "predicted.json").write_text(json.dumps(sentences), encoding="utf-8")
    return tally(gold, predicted, ENCODINGS[job.recipe.encoding]).figures()
