"""The vector that stands for an opinion's topic, as a short text that JSON and SQL can hold."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

TOPIC_SIZE: Final = 96


def topic_codes(vectors: NDArray[np.float32]) -> list[str]:
    """[k, TOPIC_SIZE] to a text for each row, which keeps its direction in signed bytes."""
    scaled = np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True, initial=1e-9)).astype(np.int8)
    return [b64encode(row.tobytes()).decode() for row in scaled]


def topic_vectors(codes: Sequence[str]) -> NDArray[np.float32]:
    """[len(codes), TOPIC_SIZE], each of length 1."""
    vectors = np.frombuffer(b"".join(map(b64decode, codes)), np.int8).reshape(-1, TOPIC_SIZE).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def likeness(topic: NDArray[np.float32], usual: NDArray[np.float32]) -> Callable[[Sequence[str]], list[float]]:
    """For each code, its cosine with the middle of a topic's vectors, once what it shares with others is taken out.

    A broad topic takes many opinions that fit no other. The plain middle is theirs, and this one points at the rest.
    """
    centre, spread = usual.mean(0), np.cov(usual.T)
    whiten = np.linalg.inv(np.linalg.cholesky(spread + np.eye(TOPIC_SIZE) * (np.trace(spread) / TOPIC_SIZE + 1e-6))).T
    middle = (topic.mean(0) - centre) @ whiten

    def cosines(codes: Sequence[str]) -> list[float]:
        vectors = (topic_vectors(codes) - centre) @ whiten
        return (vectors @ middle / (np.linalg.norm(vectors, axis=1) * np.linalg.norm(middle)).clip(1e-9)).tolist()

    return cosines
