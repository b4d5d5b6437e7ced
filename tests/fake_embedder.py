"""A stand-in for the encoder, for tests of the plumbing of themes."""

from zlib import crc32

import numpy as np


class FakeEmbedder:
    """Phrases mean the same if their last words start with the same two letters. `seen` lists all that it was asked."""

    name = "fake"

    def __init__(self):
        self.seen = []

    def __call__(self, texts):
        self.seen += texts
        seeds = [crc32(ascii(text.split()[-1][:2]).encode()) for text in texts]
        vectors = np.array([np.random.default_rng(seed).normal(size=128) for seed in seeds], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
