"""Stance F1 of an encoder that reads a comment together with its context, on the English test split of `threads`.

    python benchmarks/joint_reading.py --data CORPORA --comments N [--encoder NAME]

It begins from the shipped English encoder, or from a base encoder that has learnt nothing of opinions. It is told where
each subject is named, and is scored on those subjects alone. So is the shipped network, which has to find the names.
"""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from threadtone.core.analysis import POLARITIES
from threadtone.core.batches import batched
from threadtone.core.stances import COUNTED_FROM
from threadtone.models.analyzer import load_analyzer
from threadtone.models.corpora.catalog import catalog
from threadtone.models.corpora.examples import Example, LabelledStance
from threadtone.models.corpora.files import CorpusFiles
from threadtone.models.hub import TOKENIZER, encoder_folder
from threadtone.models.metrics.stances import stances_on
from threadtone.models.network.module import Network
from threadtone.models.spec import Spec, read_spec, read_weights
from threadtone.models.training.optimizers import Optimizers
from threadtone.models.training.recipe import Stage

SHIPPED = Path(__file__).parents[1] / "models" / "weights" / "english.safetensors"
TOKENS = (96, 32, 24)
"""Of the comment, the parent and the title."""
SIDES = (*POLARITIES, None)
BATCH, TOGETHER = 16, 4


class Case(NamedTuple):
    example: Example
    ids: Tensor
    own: int
    subjects: list[LabelledStance]
    named: Tensor
    """[subjects, tokens]"""


def case_of(example: Example, tokenizer: Tokenizer) -> Case | None:
    passage, (opening, *_, closing) = example.passage, tokenizer.encode("").ids
    subjects = [each for each in example.stances or () if each.is_name and each.spellings]
    ids, named, own = [opening], [[False] * len(subjects)], 0
    for text, most in zip((passage.text, passage.parent, passage.title), TOKENS, strict=True):
        tokens = tokenizer.encode(text or "", add_special_tokens=False)
        patterns = (r"(?<!\w)(" + "|".join(map(re.escape, each.spellings)) + r")(?![a-z]{2})" for each in subjects)
        places = [[match.span() for match in re.finditer(each, text or "", re.IGNORECASE)] for each in patterns]
        named += [[any(a <= start < b for a, b in each) for each in places] for start, _ in tokens.offsets[:most]]
        ids += [*tokens.ids[:most], closing]
        named.append([False] * len(subjects))
        own = own or len(ids)
    seen = (marks := torch.tensor(named, dtype=torch.bool).T).any(1)
    kept = [each for each, is_seen in zip(subjects, seen, strict=True) if is_seen]
    return Case(example, torch.tensor(ids), own, kept, marks[seen]) if kept else None


class JointReader(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.encoder, width = network.encoder, network.encoder.projection.in_features
        self.weigh = nn.Linear(width, 1)
        self.sides = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, 256), nn.GELU(), nn.Linear(256, 4))

    def forward(self, cases: Sequence[Case]) -> Tensor:
        """[subjects, SIDES] logits, from each subject's mentions and the comment's own tokens."""
        ids = pad_sequence([case.ids for case in cases], batch_first=True)
        steps = torch.arange(ids.shape[1])
        present = steps < torch.tensor([len(case.ids) for case in cases])[:, None]
        rows = self.encoder.transformer(input_ids=ids, attention_mask=present.long()).last_hidden_state
        pooled = []
        for case, row in zip(cases, rows, strict=True):
            row = row[: len(case.ids)]
            mentions = self.weigh(row).T.masked_fill(~case.named, -1e4).softmax(1) @ row
            pooled.append(torch.cat([mentions, row[: case.own].mean(0).expand_as(mentions)], 1))
        return self.sides(torch.cat(pooled))


def sides_of(cases: Sequence[Case]) -> Tensor:
    return torch.tensor([SIDES.index(each.polarity) for case in cases for each in case.subjects])


def train(reader: JointReader, cases: Sequence[Case]) -> None:
    batches = list(batched(cases, BATCH))
    stage = Stage({"threads": 1}, len(batches), learning_rate=6e-4, head_learning_rate=1.5e-3, muon=True)
    optimizers = Optimizers(stage, {name: each for name, each in reader.named_parameters() if each.requires_grad})
    for number, batch in enumerate(batches):
        for part in batched(sorted(batch, key=lambda case: len(case.ids)), TOGETHER):
            (nn.functional.cross_entropy(reader(part), sides_of(part), reduction="sum") / BATCH).backward()
        optimizers.step(number)


def figures(chances: np.ndarray, sides: np.ndarray) -> dict[str, float]:
    """At the product's level for counting, and at the best level, which flatters each reader alike."""

    def f1(level: float) -> float:
        mixed, none = SIDES.index("neutral"), SIDES.index(None)
        given = np.where((chances.max(1) >= level) & (chances.argmax(1) != mixed), chances.argmax(1), none)
        given, wanted = given[sides != mixed], sides[sides != mixed]
        return 200 * ((given == wanted) & (given != none)).sum() / ((given != none).sum() + (wanted != none).sum())

    return {"f1": round(f1(COUNTED_FROM), 1), "best_f1": round(max(map(f1, np.arange(0.2, 0.6, 0.025))), 1)}


def shipped_chances(cases: Sequence[Case]) -> np.ndarray:
    pairs = zip(cases, load_analyzer().pipe([case.example.passage for case in cases]), strict=True)
    found = [stances_on(subject, analysis) for case, analysis in pairs for subject in case.subjects]
    return np.array([[max((getattr(s, side) for s in each), default=0) for side in POLARITIES] for each in found])


def measure(data: Path, comments: int, encoder: str | None) -> None:
    torch.manual_seed(0)
    spec = Spec(encoder, rank=32) if encoder else read_spec(SHIPPED)
    network = Network(spec, folder := encoder_folder(spec))
    if not encoder:
        network.set_weights(read_weights(SHIPPED))
    reader, tokenizer = JointReader(network).eval(), Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_padding()
    taught, test = (
        [case for example in catalog(CorpusFiles(data))("threads@en", split) if (case := case_of(example, tokenizer))]
        for split in ("train", "test")
    )
    Random(0).shuffle(taught)
    train(reader, taught[:comments])
    test.sort(key=lambda case: len(case.ids))
    with torch.no_grad():
        joint = torch.cat([reader(part) for part in batched(test, BATCH)]).softmax(1)[:, : len(POLARITIES)].numpy()
    readers = {"joint": joint}
    if not encoder:
        readers |= {"shipped": (shipped := shipped_chances(test)), "mean of both": (joint + shipped) / 2}
    for name, chances in readers.items():
        about = {"reader": name, "encoder": encoder, "comments": len(taught[:comments]), "pairs": len(chances)}
        print(json.dumps(about | figures(chances, sides_of(test).numpy())), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--comments", type=int, required=True, help="how many to train on, once each")
    parser.add_argument("--encoder", help="a name on the hub; by default the shipped English encoder")
    options = parser.parse_args()
    measure(options.data, options.comments, options.encoder)
