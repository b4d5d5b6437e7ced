"""The package's weightless graph of the heads, against their torch module."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

from threadtone.core.errors import ModelError
from threadtone.models.analyzer import load_analyzer
from threadtone.models.manifest import write_manifest
from threadtone.models.network.heads import Heads
from threadtone.models.runtime.engine import Outputs
from threadtone.models.runtime.heads_export import weightless_heads
from threadtone.models.runtime.heads_graph import INPUTS, heads_graph
from threadtone.models.runtime.onnx_files import WEIGHTLESS_HEADS, open_graph
from threadtone.models.spec import network_bytes, read_spec, read_weights


def test_the_graph_was_written_from_todays_module():
    stored, fresh = onnx.load(WEIGHTLESS_HEADS), weightless_heads()
    if stored.producer_version != fresh.producer_version:
        pytest.skip(f"torch {stored.producer_version} wrote the graph. After an upgrade of torch, run `make heads`")
    is_same = stored.graph == fresh.graph
    assert is_same, "Run `make heads`."


@pytest.mark.parametrize("width", [12, 192, 240])
@torch.no_grad()
def test_the_graph_gives_what_the_module_gives_at_any_width(width, monkeypatch):
    monkeypatch.setattr("threadtone.models.runtime.heads_graph._SMALLEST_INT8", np.inf)
    torch.manual_seed(width)
    heads = Heads(width).eval()
    for parameter in heads.parameters():
        parameter += torch.randn_like(parameter) / width**0.5
    # Or no word would be likely enough to begin an opinion.
    heads.parser.words.bias[0] = 3
    heads.stances.tagger[-1].bias += 3
    session = open_graph(heads_graph({f"heads.{n}": v.numpy() for n, v in heads.state_dict().items()}, width))
    opinions = 0
    for own, parent in ((1, 0), (7, 0), (30, 11), (127, 40)):
        kinds = torch.tensor([[1] + [2] * own + ([5] + [6] * parent if parent else [])])
        inputs = (torch.randn(1, kinds.shape[1], width), kinds, kinds[:, : own + 1] == 2)
        found = session.run(None, {name: each.numpy() for name, each in zip(INPUTS, inputs, strict=True)})
        for one, other in zip(found, heads(*inputs), strict=True):
            np.testing.assert_allclose(one, other.numpy(), atol=1e-3, rtol=1e-3, err_msg="Run `make heads`.")
        opinions += len(found[0])
    assert opinions > 10


@torch.no_grad()
def test_the_large_layers_run_in_int8_and_change_little():
    torch.manual_seed(0)
    heads, kinds = Heads(192).eval(), torch.tensor([[1] + [2] * 30 + [5] + [6] * 11])
    graph = heads_graph({f"heads.{n}": v.numpy() for n, v in heads.state_dict().items()}, 192)
    assert len(graph) < 0.5 * sum(each.nbytes for each in heads.parameters())
    inputs = (torch.randn(1, kinds.shape[1], 192), kinds, kinds[:, :31] == 2)
    found = Outputs(*open_graph(graph).run(None, dict(zip(INPUTS, map(np.asarray, inputs), strict=True))))
    exact = Outputs(*map(np.asarray, heads(*inputs)))
    for name in ("logits", "intents", "attention"):
        np.testing.assert_allclose(getattr(found, name), getattr(exact, name), atol=0.04)


@pytest.mark.parametrize("float32", [False, True])
def test_a_network_that_is_older_than_a_head_gives_all_but_that_heads_output(tiny_model, tmp_path, float32):
    tiny = tiny_model / "tiny.safetensors"
    spec, weights = read_spec(tiny), {name: v for name, v in read_weights(tiny).items() if ".emotion." not in name}
    older = replace(spec, outputs=tuple(name for name in spec.outputs if name != "emotion"))
    (tmp_path / "older").write_bytes(network_bytes(older, weights))
    write_manifest(tmp_path / "default.json", [tmp_path / "older"])
    found, whole = (
        load_analyzer(m, device="cpu", float32=float32)("I love the kettle") for m in (tmp_path, tiny_model)
    )
    assert whole.emotion
    assert found == replace(whole, emotion=None, network="older")


def test_a_network_with_a_head_that_is_unknown_here_asks_for_an_upgrade():
    with pytest.raises(ModelError, match=r"at later\.weight\. Upgrade threadtone"):
        heads_graph({"heads.later.weight": np.zeros(3, np.float32)}, 48)
