"""The encoder that is built with NumPy, against the one that torch runs."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import BertConfig, BertForMaskedLM, RobertaConfig, RobertaForMaskedLM, RobertaModel

from threadtone.core.errors import ModelError
from threadtone.models.network.module import Network
from threadtone.models.runtime.bert_graph import TOKENS, bert_graph
from threadtone.models.runtime.encoder_weights import read_encoder
from threadtone.models.runtime.onnx_build import build
from threadtone.models.runtime.onnx_files import open_graph
from threadtone.models.spec import Spec

SIZES = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}


def error_of(encoder, exact):
    """The int8 graph's relative error against `exact(ids)`."""
    *samples, ids = torch.randint(2, 50, (5, 12))
    session = open_graph(bert_graph(encoder, [each.numpy() for each in samples]))
    inputs = {"tokens": encoder.arrays[TOKENS][ids.numpy()][None], "firsts": np.int32([0, 1, 2, 4, 5, 8, 9, 10])}
    [found], wanted = session.run(None, inputs), exact(ids[None]).numpy()[..., inputs["firsts"], :]
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@torch.no_grad()
def test_int8_follows_a_roberta_whose_attention_reads_one_huge_channel(tmp_path):
    torch.manual_seed(0)
    roberta = RobertaModel(RobertaConfig(initializer_range=0.3, num_hidden_layers=1, **SIZES)).eval()
    attention = roberta.encoder.layer[0].attention
    roberta.embeddings.LayerNorm.bias[0] = 200
    attention.output.dense.bias[0] = -200
    for layer in (attention.self.query, attention.self.key, attention.self.value):
        layer.weight[:, 0] /= 200
    roberta.save_pretrained(tmp_path)
    assert error_of(read_encoder(tmp_path, {}), lambda ids: roberta(ids).last_hidden_state) < 0.12


@pytest.mark.parametrize(
    ("kind", "config", "dtype", "rank", "layers"),
    [
        (BertForMaskedLM, BertConfig, torch.float32, 4, 2),
        (BertForMaskedLM, BertConfig, torch.bfloat16, 0, None),
        (RobertaForMaskedLM, RobertaConfig, torch.float16, 4, None),
    ],
)
@torch.no_grad()
def test_what_training_changed_is_merged_as_torch_merges_it(tmp_path, kind, config, dtype, rank, layers):
    torch.manual_seed(0)
    base = kind(config(initializer_range=0.1, num_hidden_layers=3, **SIZES))
    base.config.save_pretrained(tmp_path)
    # As in the checkpoint of Chinese BERT.
    old_names = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values.to(dtype, copy=True)
        for name, values in base.state_dict().items()
    }
    save_file(old_names, tmp_path / "model.safetensors")
    network = Network(Spec("", rank=rank, width=24, layers=layers), tmp_path).eval()
    for parameter in network.trained().values():
        parameter += 0.1 * torch.randn_like(parameter)
    places = torch.arange(12)
    merged = read_encoder(tmp_path, network.weights(), layers)
    assert error_of(merged, lambda ids: network.encoder(ids, places[None], places)) < 0.05


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_cut_file_of_the_encoder_is_named(tiny_model, tmp_path, name):
    base = shutil.copytree(tiny_model / "encoder", tmp_path / "encoder")
    (base / name).write_bytes((base / name).read_bytes()[:-20])
    with pytest.raises(ModelError, match=f"Delete {base / name}, and fetch"):
        build(tmp_path, base, tiny_model / "tiny.safetensors")


def test_another_encoder_than_the_one_trained_on_is_refused(tiny_model, tmp_path):
    BertForMaskedLM(BertConfig(num_hidden_layers=1, **SIZES)).save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="do not fit its base encoder"):
        build(tmp_path, tmp_path, tiny_model / "tiny.safetensors")
