"""Static word vectors: read from a word2vec or GloVe file, or learned from the training text."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO, Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from threadtone.core.errors import ThreadtoneError

SPREAD: Final = 0.4
"""The standard deviation that all vectors are scaled to, so that one learning rate suits any source."""
_REACH, _SMOOTHING = 5, 0.75


class Vectors(NamedTuple):
    words: Sequence[str]
    """In lower case."""
    table: Tensor
    """[words, size]"""


def frequent(words: Iterable[str]) -> list[str]:
    """Those seen twice or more. The rest teach a network what to do with an unknown word."""
    return [word for word, count in Counter(words).items() if count > 1]


def learn_vectors(texts: Sequence[Sequence[str]], size: int) -> Vectors:
    """Factorises the words' positive mutual information, as skip-gram does in effect (Levy and Goldberg, 2014)."""
    tokens = [word.lower() for text in texts for word in (*text, *[""] * _REACH)]
    words = frequent(filter(None, tokens))
    numbers = {word: number for number, word in enumerate(words)}
    ids = torch.tensor([numbers.get(token, -1) for token in tokens])
    # A pair counts once for each window, of every width up to the reach, that holds it.
    pairs = torch.cat([torch.stack([ids[:-gap], ids[gap:]]) for gap in range(1, _REACH + 1)], 1)
    weights = torch.cat([torch.full((len(ids) - gap,), _REACH + 1.0 - gap) for gap in range(1, _REACH + 1)])
    if not (known := (pairs >= 0).all(0)).any():
        raise ThreadtoneError("The training text repeats too few words to learn word vectors from. Give more of it.")
    pairs, shape = torch.cat([pairs[:, known], pairs[:, known].flip(0)], 1), (len(words), len(words))
    counts = torch.sparse_coo_tensor(pairs, weights[known].repeat(2), shape, check_invariants=False).coalesce()
    (word, context), totals = counts.indices(), torch.bincount(pairs[0], weights[known].repeat(2), len(words))
    expected = totals[word] * totals[context] ** _SMOOTHING / (totals**_SMOOTHING).sum()
    counts.values().div_(expected).log_().clamp_(min=0)
    left, values, _ = torch.svd_lowrank(counts, min(size, len(words)))
    table = torch.nn.functional.normalize(left * values.sqrt()) * SPREAD * size**0.5
    return Vectors(words, torch.nn.functional.pad(table, (0, size - table.shape[1])))


def read_vectors(path: Path, wanted: Container[str]) -> Vectors:
    """The `wanted` words' vectors. The file is word2vec's binary if its name ends in `.bin`, and otherwise text."""
    found: dict[str, NDArray[np.float32]] = {}
    try:
        with path.open("rb") as file:
            for name, values in _binary(file) if path.suffix == ".bin" else _text(file):
                if (word := name.decode(errors="replace").lower()) in wanted and word not in found:
                    found[word] = (
                        np.frombuffer(values, "<f4") if path.suffix == ".bin" else np.array(values.split(), "f")
                    )
        if not found:
            raise ValueError("it has no word of the corpus")
        table = torch.from_numpy(np.stack(list(found.values())))
        if not table.isfinite().all() or table.numel() < 2 or not 0 < table.std() < math.inf:
            raise ValueError("its numbers are missing, all the same, or not finite")
    except (OSError, ValueError) as error:
        raise ThreadtoneError(f"Cannot use {path} as word2vec or GloVe vectors: {error}.") from error
    return Vectors(list(found), table * SPREAD / table.std())


def _text(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    first = file.readline().removeprefix(b"\xef\xbb\xbf")
    # word2vec begins with the number of words and their size, and GloVe with a vector.
    header = len(first.split()) == 2
    left, size = map(int, first.split()) if header else (0, len(first.split()) - 1)
    for line in filter(bytes.strip, chain([] if header else [first], file)):
        name, *values = line.rstrip().rsplit(b" ", size)
        if len(values) < size:
            raise ValueError(f"a line has fewer than {size} numbers")
        left -= 1
        yield name, line[len(name) :]
    if left > 0:
        raise ValueError("it ends early")


def _binary(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    count, size = map(int, file.readline().split())
    for _ in range(count):
        name = b"".join(takewhile(b" ".__ne__, iter(lambda: file.read(1), b"")))
        if len(values := file.read(4 * size)) < 4 * size:
            raise ValueError("it ends early")
        yield name.lstrip(b"\n"), values
    if file.read(1024).strip():
        raise ValueError("it goes on past its last vector. A text file's name must not end in .bin")
