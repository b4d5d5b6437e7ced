import os

import pytest

from threadtone.models.analyzer import load_analyzer
from threadtone.models.text.tokens import WordTokenizer


@pytest.fixture(scope="session")
def tokenizer(tiny_model):
    return WordTokenizer(tiny_model / "encoder" / "tokenizer.json")


@pytest.fixture(scope="session")
def tiny_analyzer(tiny_model):
    return load_analyzer(tiny_model, device="cpu")


@pytest.fixture(scope="session")
def shipped():
    return load_analyzer(device="cpu", encoders=os.environ.get("THREADTONE_ENCODERS"))


@pytest.fixture(params=["tiny_analyzer", pytest.param("shipped", marks=pytest.mark.shipped)])
def analyzer(request):
    return request.getfixturevalue(request.param)
