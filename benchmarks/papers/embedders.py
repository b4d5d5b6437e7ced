"""The papers' ways from words to vectors. Each part gives a vector for the start of a text, and one for each word."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Final, Literal

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from threadtone.models.corpora.sentences import Word
from threadtone.models.hub import TOKENIZER
from threadtone.models.network.packing import moved

from .vectors import SPREAD, Vectors, frequent

Texts = Sequence[Sequence[Word]]
Field = Literal["form", "lemma", "xpos"]

_UNKNOWN, _START = 0, 1
_LONGEST_WORD: Final = 24


class Part(nn.Module):
    """Its `forward` takes `Texts`, and gives their vectors end to end: [texts + words, width]."""

    width: int

    def _moved(self, numbers: Sequence[object]) -> Tensor:
        return moved([torch.tensor(numbers)], next(self.parameters()).device)[0]


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names, _START + 1)}


class Lookup(Part):
    """A vector for each value of one field of the words, whatever its case."""

    def __init__(self, field: Field, vectors: Vectors, frozen: bool = False) -> None:
        super().__init__()
        self.field, self.numbers, self.width = field, _numbered(vectors.words), vectors.table.shape[1]
        self.table = nn.Embedding.from_pretrained(nn.functional.pad(vectors.table, (0, 0, _START + 1, 0)), frozen)

    @classmethod
    def untrained(cls, field: Field, training: Texts, width: int) -> "Lookup":
        values = frequent(getattr(word, field).lower() for text in training for word in text)
        return cls(field, Vectors(values, torch.randn(len(values), width) * SPREAD))

    def forward(self, texts: Texts) -> Tensor:
        rows = ([self.numbers.get(getattr(word, self.field).lower(), _UNKNOWN) for word in text] for text in texts)
        return self.table(self._moved([number for row in rows for number in (_START, *row)]))


class Characters(Part):
    """The last state of an LSTM over each word's characters."""

    def __init__(self, training: Texts, letter_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.numbers = _numbered(frequent(letter for text in training for word in text for letter in word.form))
        self.letters = nn.Sequential(nn.Embedding(len(self.numbers) + _START + 1, letter_width), nn.Dropout(dropout))
        self.lstm = nn.LSTM(letter_width, width, batch_first=True)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, width))

    def forward(self, texts: Texts) -> Tensor:
        forms = [form for text in texts for form in ("", *(word.form[:_LONGEST_WORD] for word in text))]
        rows = {form: row for row, form in enumerate(dict.fromkeys(forms))}
        longest = max(map(len, rows))
        ids = [[_START, *(self.numbers.get(c, _UNKNOWN) for c in form), *[0] * (longest - len(form))] for form in rows]
        states = self.lstm(self.letters(self._moved(ids)))[0].flatten(0, 1)
        return self.output(states[self._moved([rows[form] * (longest + 1) + len(form) for form in forms])])


class Subwords(Part):
    """A pretrained transformer's last layer, averaged over each word's tokens. A long text is read in pieces."""

    def __init__(self, folder: Path) -> None:
        from threadtone.models.network.encoder import attention_for_any_shape, first_position, load_transformer

        super().__init__()
        self.transformer, self.tokenizer = load_transformer(folder), Tokenizer.from_file(str(folder / TOKENIZER))
        config, self._attention = self.transformer.config, attention_for_any_shape
        self.width, self._padding = config.hidden_size, config.pad_token_id or 0
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(config.max_position_embeddings - first_position(self.transformer))
        # Chinese BERT has no capitals, yet does not fold them.
        self._fold = str.lower if self.tokenizer.token_to_id("A") is None else str

    def forward(self, texts: Texts) -> Tensor:
        whole = self.tokenizer.encode_batch(
            [[self._fold(w.form) for w in text] for text in texts], is_pretokenized=True
        )
        *starts, spare = accumulate((len(text) + 1 for text in texts), initial=0)
        pieces = [(start, p) for start, each in zip(starts, whole, strict=True) for p in (each, *each.overflowing)]
        longest, rows = max(len(piece) for _, piece in pieces), []
        for start, piece in pieces:
            owners = [start, *(spare if word is None else start + 1 + word for word in piece.word_ids[1:])]
            columns = (piece.ids, self._padding), (piece.attention_mask, 0), (owners, spare)
            rows.append([[*values, *[filler] * (longest - len(piece))] for values, filler in columns])
        ids, mask, places = self._moved(rows).unbind(1)
        with self._attention():
            tokens = self.encode(ids, mask).flatten(0, 1)
        sums = tokens.new_zeros(spare + 1, self.width).index_add(0, places.flatten(), tokens)
        return (sums / places.flatten().bincount(minlength=spare + 1).clamp(min=1)[:, None])[:spare]

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.transformer(input_ids=ids, attention_mask=mask).last_hidden_state


class FrozenSubwords(Part):
    """`Subwords` for a fixed set of texts, computed once and kept in the folder `cache`."""

    def __init__(self, folder: Path, texts: Texts, cache: Path, device: str) -> None:
        super().__init__()
        distinct = sorted({tuple(word.form for word in text) for text in texts}, key=lambda forms: (len(forms), forms))
        path = cache / f"{hashlib.sha256(json.dumps([str(folder), distinct]).encode()).hexdigest()[:16]}.safetensors"
        if not path.exists():
            encoder, plain = Subwords(folder).to(device).eval(), [list(map(Word, forms)) for forms in distinct]
            with torch.no_grad():
                parts = [encoder(plain[start : start + 16]).half().cpu() for start in range(0, len(plain), 16)]
            cache.mkdir(parents=True, exist_ok=True)
            save_file({"vectors": torch.cat(parts)}, partial := path.with_suffix(f".{os.getpid()}"))
            partial.replace(path)
        self.table = nn.Embedding.from_pretrained(load_file(path)["vectors"])
        self.width = self.table.embedding_dim
        self._starts = dict(zip(distinct, accumulate((len(forms) + 1 for forms in distinct), initial=0), strict=False))

    def forward(self, texts: Texts) -> Tensor:
        starts = (self._starts[tuple(word.form for word in text)] for text in texts)
        rows = [start + n for start, text in zip(starts, texts, strict=True) for n in range(len(text) + 1)]
        return self.table(self._moved(rows)).float()


class Embedder(Part):
    """Its parts side by side. In training, each part's vector is now and then replaced by a learned one."""

    def __init__(self, parts: Sequence[Part], replaced: float = 0.0) -> None:
        super().__init__()
        self.parts, self.replaced, self.width = nn.ModuleList(parts), replaced, sum(part.width for part in parts)
        self.stand_ins = nn.ParameterList(torch.zeros(part.width) for part in parts)

    def forward(self, texts: Texts) -> tuple[Tensor, Tensor]:
        """The vectors, [batch, n, width], with the start at position 0 and zeros for padding; `present`, [batch, n]."""
        found = []
        for part, stand_in in zip(self.parts, self.stand_ins, strict=True):
            vectors = part(texts)
            dropped = torch.rand_like(vectors[:, :1]) < self.replaced * self.training
            found.append(torch.where(dropped, stand_in, vectors))
        lengths = self._moved([len(text) + 1 for text in texts])[:, None]
        positions = torch.arange(1 + max(map(len, texts)), device=lengths.device)
        present = positions < lengths
        places = (lengths.cumsum(0) - lengths + positions) * present
        return nn.functional.embedding(places, torch.cat(found, 1)) * present[..., None], present
