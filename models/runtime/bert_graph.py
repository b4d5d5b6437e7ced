"""A BERT or RoBERTa encoder as an ONNX graph of ONNX Runtime's fused int8 operators, for one window at a time.

Exporting and quantising the torch module gives a slower graph, takes a minute, and keeps the token table in memory.
Here that table stays outside, so the graph's input is the tokens' vectors.
"""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from ..spec import Arrays
from ..text.windows import WINDOW_TOKENS
from .encoder_weights import EncoderWeights
from .int8 import FUSED, LINEAR, quantised
from .onnx_files import OPSET, open_graph

TOKENS: Final = "embeddings.word_embeddings.weight"
_TORCH_EPSILON: Final = 1e-5


class _Graph:
    """In int8 if it has `damping`, and else in float32."""

    def __init__(self, encoder: EncoderWeights, damping: Arrays | None = None) -> None:
        self.encoder, self.damping = encoder, damping
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self.read_by: dict[str, str] = {}
        """The input of each linear layer."""

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for each in inputs:
            names.append(each if isinstance(each, str) else f"c{len(self.constants)}")
            if not isinstance(each, str):
                self.constants[names[-1]] = np.ascontiguousarray(each)
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, x: str, *layers: str) -> str:
        """Several layers give their outputs side by side, from one product."""
        weight, bias = map(np.concatenate, zip(*map(self._arrays, layers), strict=True))
        self.read_by[layer := layers[0]] = x
        if self.damping is None:
            return self.add("Add", self.add("FusedMatMul", x, weight, transB=1, domain=FUSED), bias)
        if layer in self.damping:
            x, weight = self.add("Mul", x, 1 / self.damping[layer]), weight * self.damping[layer]
        return self.add(LINEAR, x, *quantised(weight), "", bias, domain=FUSED)

    def attention(self, x: str, layer: str) -> str:
        self.add("Split", self.linear(x, *(f"{layer}.{part}" for part in ("query", "key", "value"))), axis=2)
        (parts := self.nodes[-1].output).extend([f"{layer}.key", f"{layer}.value"])
        return self.add("MultiHeadAttention", *parts, num_heads=self.encoder.attention_heads, domain=FUSED)

    def norm(self, x: str, layer: str, skip: str | None = None, epsilon: float | None = None) -> str:
        x = self.add("Add", x, skip) if skip else x
        return self.add("LayerNormalization", x, *self._arrays(layer), epsilon=epsilon or self.encoder.epsilon)

    def transformer(self, tokens: str, kept: str | None = None) -> str:
        """The vectors of all the tokens, or of those whose indices are `kept`."""
        encoder = self.encoder
        positions = encoder.arrays["embeddings.position_embeddings.weight"][encoder.first_position :][:WINDOW_TOKENS]
        positions = positions + encoder.arrays["embeddings.token_type_embeddings.weight"][0]
        x = self.add("Slice", positions, np.array([0], np.int64), self.add("Shape", tokens, start=1, end=2))
        x = self.norm(tokens, "embeddings.LayerNorm", skip=x)
        for number in range(encoder.layers):
            layer = f"encoder.layer.{number}"
            attended = self.attention(x, f"{layer}.attention.self")
            # After the last attention, no token reads another.
            if kept and number == encoder.layers - 1:
                x, attended = (self.add("Gather", each, kept, axis=1) for each in (x, attended))
            attended = self.linear(attended, f"{layer}.attention.output.dense")
            x = self.norm(attended, f"{layer}.attention.output.LayerNorm", skip=x)
            # By tanh, which is quicker, and is off by far less than int8 is.
            inner = self.add("FastGelu", self.linear(x, f"{layer}.intermediate.dense"), domain=FUSED)
            x = self.norm(self.linear(inner, f"{layer}.output.dense"), f"{layer}.output.LayerNorm", skip=x)
        return self.add("Gather", x, kept, axis=1) if kept and not encoder.layers else x

    def written(self, inputs: list[onnx.ValueInfoProto], outputs: Sequence[str], stored: Arrays) -> bytes:
        tokens = helper.make_tensor_value_info(
            "tokens", TensorProto.FLOAT, ["b", "t", self.encoder.arrays[TOKENS].shape[1]]
        )
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["b", None, None]) for name in outputs]
        constants = [numpy_helper.from_array(values, name) for name, values in stored.items()]
        return helper.make_model(
            helper.make_graph(self.nodes, "encoder", [tokens, *inputs], results, constants),
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)],
            ir_version=8,
        ).SerializeToString()

    def _arrays(self, layer: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.encoder.arrays[f"{layer}.weight"], self.encoder.arrays[f"{layer}.bias"]


def bert_graph(encoder: EncoderWeights, samples: Sequence[NDArray[np.int32]]) -> bytes:
    """Takes `tokens` [b, t, hidden] from the token table, and the indices `firsts` [n]. Gives those tokens' vectors."""
    graph = _Graph(encoder, _damping(encoder, samples))
    x = graph.transformer("tokens", "firsts")
    if "projection.weight" in encoder.arrays:
        x = graph.norm(graph.linear(x, "projection"), "norm", epsilon=_TORCH_EPSILON)
    return graph.written([helper.make_tensor_value_info("firsts", TensorProto.INT32, ["n"])], [x], graph.constants)


def _damping(encoder: EncoderWeights, samples: Sequence[NDArray[np.int32]]) -> Arrays:
    """For the layers that need it, what to divide their input's channels by, and multiply its weights by.

    A few channels are many times larger than the rest, and would take all of an int8's range. Moving half of that
    into the weights halves the error (SmoothQuant, Xiao et al. 2023). `samples` are token ids to find them on.
    """
    graph = _Graph(encoder)
    graph.transformer("tokens")
    # RoBERTa's large channels reach the attention layers too, where they add half again to the error.
    damped = {layer: x for layer, x in graph.read_by.items() if encoder.is_roberta or ".attention." not in layer}
    watched = list(dict.fromkeys(damped.values()))
    # As inputs, the weights are used where they lie. As constants they would be copied three times.
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)
        for name, values in graph.constants.items()
    ]
    session = open_graph(graph.written(inputs, watched, {}))
    runs = [session.run(watched, {"tokens": encoder.arrays[TOKENS][ids][None], **graph.constants}) for ids in samples]
    roots = {x: np.sqrt(np.abs(np.concatenate(seen, 1)).max((0, 1))) for x, *seen in zip(watched, *runs, strict=True)}
    return {
        layer: np.maximum(roots[x] / np.quantile(roots[x], 0.5, method="lower").clip(min=1e-3), 1)
        for layer, x in damped.items()
    }
