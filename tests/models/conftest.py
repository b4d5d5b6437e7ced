import os
from functools import cache

import pytest
import torch

from threadtone.models.analyzer import load_analyzer
from threadtone.models.corpora import written
from threadtone.models.text.tokens import WordTokenizer


@pytest.fixture(scope="package", autouse=True)
def _written_comments_are_read_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(written, "read_threads", cache(written.read_threads))
        yield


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


@pytest.fixture(params=["float32", "bfloat16"])
def precision(request, monkeypatch):
    """Training runs as on a processor without units for bfloat16, and as on one with them, whichever this is."""
    monkeypatch.setattr("threadtone.models.runtime.precision.has_bfloat16_units", lambda _: request.param == "bfloat16")
    # oneDNN refuses bfloat16 where it would have to emulate it. torch's own kernels do not.
    with torch.backends.mkldnn.flags(enabled=request.param == "float32", allow_tf32=None):
        yield request.param
