"""A real model that trains in seconds: a small random BERT, taught the opinions of a few template sentences.

Only building it imports torch, which takes longer than most tests.
"""

from dataclasses import replace
from itertools import product

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from threadtone.core.analysis import Passage
from threadtone.models.corpora.examples import LabelledStance, example_from
from threadtone.models.corpora.notation import analysis_from
from threadtone.models.training.recipe import Plan, Recipe, Stage

THINGS = ["kettle", "editor", "battery", "screen", "update"]
VERDICTS = {"great": "+", "good": "+", "very good": "+", "awful": "-", "slow": "-", "not good": "-"}
TOPICS = {"slow": "speed"}
OTHER = "the is i love hate it and but my sister loves what time today thanks new out broke again foldo 很 好 太 卡 了"


def examples():
    def labelled(text, opinions=(), parent=None, flags=""):
        passage = Passage(text, parent)
        row = {"opinions": opinions, "flags": flags, "emotion": "none", "attitude": "neutral"}
        analysis = analysis_from(row, passage)
        sides = {opinion.about: opinion.meant for opinion in analysis.opinions}
        stances = tuple(LabelledStance((thing,), sides.get(thing)) for thing in THINGS)
        opinions = tuple(replace(each, topic=TOPICS.get(each.expression.text)) for each in analysis.opinions)
        example = example_from(passage, replace(analysis, opinions=opinions), "en")
        return replace(example, stances=stances, intents=(0.0, float("?" in text), 0.0), topical=True)

    for thing, (words, sign) in product(THINGS, VERDICTS.items()):
        yield labelled(f"The {thing} is {words}.", [[words, sign, thing, thing]])
        yield labelled(f"It is {words}", [[words, sign, "It", thing]], f"The new {thing} is out.")
    for thing in THINGS:
        yield labelled(f"I love the {thing}", [["love", "+", thing, thing, "I"]])
        yield labelled(f"I hate my {thing}!", [["hate", "-", thing, thing, "I"]])
        yield labelled("Great", [["Great", "+>-", None, thing]], f"The {thing} broke again", "subtext sarcasm")
        yield labelled(f"What time is the {thing} out today?")
        yield labelled("Thanks", parent=f"The new {thing} is out.")


def write_encoder(folder):
    import torch
    from transformers import BertConfig, BertModel

    letters = "abcdefghijklmnopqrstuvwxyz0123456789.,!?'-"
    words = {*THINGS, *" ".join(VERDICTS).split(), *OTHER.split(), *letters, *(f"##{letter}" for letter in letters)}
    vocabulary = {token: n for n, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)])}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(list(vocabulary)[:5])
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(vocabulary), max_position_embeddings=128, **sizes)
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def recipe(encoder, steps=200, checks=1, muon=False):
    stage = Stage({"natural": 1}, steps, 16, learning_rate=5e-3, head_learning_rate=8e-3, checks=checks, muon=muon)
    return Recipe({"tiny": Plan(str(encoder), (stage,), ("natural",), ("natural",), rank=4, width=48)})


def corpora(name, split):
    return list(examples())


def build(folder):
    """Train the model in `folder`, beside its encoder, and return the folder."""
    import torch

    from threadtone.models.training.run import Run

    threads = torch.get_num_threads()
    # On a busy machine, threads that wait for each other make a small model ten times slower.
    torch.set_num_threads(1)
    try:
        Run(recipe(write_encoder(folder / "encoder")), folder, corpora).train()
    finally:
        torch.set_num_threads(threads)
    return folder
