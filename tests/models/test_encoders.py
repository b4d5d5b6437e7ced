"""Encoders of other kinds than BERT's, each small and random."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel

from threadtone import Passage
from threadtone.core.errors import ModelError
from threadtone.models.analyzer import load_analyzer
from threadtone.models.hub import read_tokenizer
from threadtone.models.network.encoder import Encoder
from threadtone.models.network.packing import Packing
from threadtone.models.spec import Spec, read_weights
from threadtone.models.text.windows import readings_of
from threadtone.models.training.run import Run

import tiny

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "pad_token_id": 0}
KINDS = {
    # Its second layer attends only to near tokens, by a mask of its own.
    "modernbert": {"intermediate_size": 64, "local_attention": 8, "initializer_range": 0.2},
    "distilbert": {"hidden_dim": 64},
    "mpnet": {"intermediate_size": 64},
    "deberta-v2": {"intermediate_size": 64, "relative_attention": True},
    "albert": {"intermediate_size": 64, "embedding_size": 16},
    "t5": {"d_ff": 64, "d_kv": 16},
}
PASSAGES = [Passage("I love the kettle " * times, parent="The new editor is out.") for times in (1, 2, 3, 9, 20, 45)]


def write_encoder(kind, folder):
    size = read_tokenizer(tiny.write_encoder(folder)).size
    AutoModel.from_config(AutoConfig.for_model(kind, vocab_size=size, **SIZES, **KINDS[kind])).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module", params=["modernbert", "distilbert"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    recipe = tiny.recipe(write_encoder(request.param, folder / "encoder"), steps=60)
    Run(recipe, folder, tiny.corpora).train()
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_a_window_in_a_batch_is_encoded_as_if_alone(kind, tmp_path):
    encoder = Encoder(Spec("", rank=2, width=12), write_encoder(kind, tmp_path)).eval()
    packing = Packing([reading for each in readings_of(PASSAGES, read_tokenizer(tmp_path)) for reading in each])
    together = torch.cat([encoder(*batch) for batch in packing.encoder_batches(10_000)])
    alone = np.concatenate([encoder.vectors_of(window)[0] for window in packing.windows])
    np.testing.assert_allclose(together.detach(), alone, atol=1e-4)
    together[:, 0].sum().backward()
    assert [name for name, each in encoder.named_parameters() if each.requires_grad and each.grad is None] == []


def test_it_learns_by_a_recipe_and_runs_whatever_the_batch(trained):
    assert any(values.any() for name, values in read_weights(trained / "tiny.safetensors").items() if "lora_B" in name)
    analyzer, passages = load_analyzer(trained, device="cpu"), [example.passage for example in tiny.examples()]
    together = list(analyzer.pipe(passages))
    assert sum(bool(each.opinions) for each in together) > len(passages) / 2
    assert [next(load_analyzer(trained, device="cpu").pipe([each])) for each in passages[:3]] == together[:3]
    packed = load_analyzer(trained, device="cpu", float32=True).pipe(passages)
    assert [each.sarcasm for each in packed] == pytest.approx([each.sarcasm for each in together], abs=2e-3)


def test_without_torch_the_extra_is_named(trained, monkeypatch):
    monkeypatch.setattr("threadtone.core.extras._MODULES", {"torch": ("not_installed",)})
    with pytest.raises(ModelError, match=r'is no BERT or RoBERTa, so running it needs an extra.*"\.\[torch\]"'):
        load_analyzer(trained, device="cpu")("Good")


def test_a_damaged_encoder_is_not_kept_in_the_cache(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    weights = shutil.copytree(trained / "encoder", tmp_path / "encoder") / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-20])
    with pytest.raises(ModelError, match="cannot load an encoder from"):
        load_analyzer(trained, device="cpu", encoders=tmp_path)("Good")
    weights.write_bytes(whole)
    assert load_analyzer(trained, device="cpu", encoders=tmp_path)("Good").sarcasm is not None


def test_only_the_first_layers_are_kept(tmp_path):
    spec = Spec("", rank=0, width=12, layers=1)
    assert len(Encoder(spec, write_encoder("modernbert", tmp_path / "a")).transformer.layers) == 1
    with pytest.raises(ModelError, match="Leave `layers` out"):
        Encoder(replace(spec, rank=2), write_encoder("albert", tmp_path / "b"))


def test_a_tokenizer_that_marks_no_end_is_refused(tmp_path):
    tokenizer = Tokenizer.from_file(str(tiny.write_encoder(tmp_path) / "tokenizer.json"))
    tokenizer.post_processor = None
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(ModelError, match="its model is no encoder"):
        read_tokenizer(tmp_path)
