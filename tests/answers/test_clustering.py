import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from threadtone.answers.themes import FOUNDING, _cluster


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(("count", "width"), [(2, 2), (9, 3), (60, 2), (200, 4), (300, 8), (300, 30)])
@pytest.mark.parametrize("seed", range(3))
def test_themes_are_those_of_scipys_average_linkage_even_among_equal_phrases(count, width, seed):
    random = np.random.default_rng(seed)
    vectors = unit(random.normal(size=(count, width)).astype(np.float32))[random.integers(count, size=count)]
    labels = fcluster(linkage(vectors, "average", "cosine"), 1 - FOUNDING, "distance")
    wanted = unit(np.stack([vectors[labels == label].sum(0) for label in dict.fromkeys(labels)]))
    assert _cluster(vectors) == pytest.approx(wanted, abs=1e-5)
