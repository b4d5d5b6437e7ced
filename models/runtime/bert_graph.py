"""A BERT or RoBERTa encoder as an ONNX graph of ONNX Runtime's fused int8 operators, for one window at a time.

Exporting and quantising the torch module gives a slower graph, takes a minute, and keeps the token table in memory.
Here that table stays outside, so the graph's input is the tokens' vectors.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ...core.errors import ModelError
from ..network.encoder import first_position
from ..text.windows import WINDOW_TOKENS

OPSET = 17
_FUSED = "com.microsoft"
# With larger weights, products overflow on x86 processors without VNNI. ONNX Runtime's own guard halves the speed.
_LARGEST_WEIGHT = 64
_ARCHITECTURES = ("bert", "roberta", "xlm-roberta")


class _Graph:
    def __init__(self, damping: Mapping[nn.Linear, NDArray[np.float32]]) -> None:
        self.damping = damping
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for each in inputs:
            if not isinstance(each, str):
                self.constants.append(numpy_helper.from_array(np.ascontiguousarray(each), f"c{len(self.constants)}"))
            names.append(each if isinstance(each, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, x: str, layer: nn.Linear) -> str:
        """With a scale for each output. The input's one scale is found as it runs."""
        weight = _array(layer.weight).T
        if layer in self.damping:
            x, weight = self.add("Mul", x, 1 / self.damping[layer]), weight * self.damping[layer][:, None]
        scale = np.maximum(np.abs(weight).max(0), 1e-12) / _LARGEST_WEIGHT
        bias = _array(layer.bias)
        quantised = np.rint(weight / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, quantised, scale.astype(np.float32), "", bias, domain=_FUSED)

    def norm(self, x: str, layer: nn.LayerNorm, skip: str | None = None) -> str:
        x = self.add("Add", x, skip) if skip else x
        return self.add("LayerNormalization", x, _array(layer.weight), _array(layer.bias), epsilon=layer.eps)


def bert_graph(
    transformer: Any, samples: Sequence[Tensor], projection: tuple[nn.Linear, nn.LayerNorm] | None
) -> onnx.ModelProto:
    """Takes `tokens` [b, t, hidden] from the token table, and the indices `firsts` [n]. Gives those tokens' vectors."""
    config, embeddings = transformer.config, transformer.embeddings
    if config.model_type not in _ARCHITECTURES or config.hidden_act != "gelu":
        raise ModelError(f"The int8 engine runs BERT and RoBERTa encoders, not {config.model_type}.")
    graph = _Graph(_damping(transformer, samples))
    positions = _array(embeddings.position_embeddings.weight)[first_position(transformer) :][:WINDOW_TOKENS]
    positions = positions + _array(embeddings.token_type_embeddings.weight)[0]
    x = graph.add("Slice", positions, np.array([0]), graph.add("Shape", "tokens", start=1, end=2))
    x = graph.norm("tokens", embeddings.LayerNorm, skip=x)
    for layer in transformer.encoder.layer:
        own = layer.attention.self
        query, key, value = (graph.linear(x, part) for part in (own.query, own.key, own.value))
        attended = graph.add(
            "MultiHeadAttention", query, key, value, num_heads=config.num_attention_heads, domain=_FUSED
        )
        x = graph.norm(graph.linear(attended, layer.attention.output.dense), layer.attention.output.LayerNorm, skip=x)
        inner = graph.add("Gelu", graph.linear(x, layer.intermediate.dense), domain=_FUSED)
        x = graph.norm(graph.linear(inner, layer.output.dense), layer.output.LayerNorm, skip=x)
    x = graph.add("Gather", x, "firsts", axis=1)
    if projection:
        x = graph.norm(graph.linear(x, projection[0]), projection[1])
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["b", "t", config.hidden_size]),
        helper.make_tensor_value_info("firsts", TensorProto.INT32, ["n"]),
    ]
    outputs = [helper.make_tensor_value_info(x, TensorProto.FLOAT, ["b", "n", None])]
    return helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )


def _damping(transformer: Any, samples: Sequence[Tensor]) -> dict[nn.Linear, NDArray[np.float32]]:
    """For the layers that need it, what to divide their input's channels by, and multiply its weights by.

    A few channels are many times larger than the rest, and would take all of an int8's range. Moving half of that
    into the weights halves the error (SmoothQuant, Xiao et al. 2023). `samples` are token ids to find them on.
    """
    layers = [part.dense for layer in transformer.encoder.layer for part in (layer.intermediate, layer.output)]
    if transformer.config.model_type != "bert":
        # RoBERTa's large channels reach the attention layers too, where they add half again to the error.
        layers = [layer for layer in transformer.encoder.modules() if isinstance(layer, nn.Linear)]
    peaks: dict[nn.Linear, list[Tensor]] = {layer: [] for layer in layers}

    def record(layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        peaks[layer].append(inputs[0][0].abs().amax(0))

    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    with torch.no_grad():
        for ids in samples:
            transformer(ids[None])
    for hook in hooks:
        hook.remove()
    roots = {layer: torch.stack(seen).amax(0).sqrt() for layer, seen in peaks.items()}
    return {layer: _array((root / root.median().clamp(min=1e-3)).clamp(min=1)) for layer, root in roots.items()}


def _array(tensor: Any) -> NDArray[np.float32]:
    return tensor.detach().numpy()
