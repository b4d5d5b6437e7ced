"""A network's heads as an ONNX graph: the package's weightless one, fitted to the network's width and filled in.

`heads_export` writes the weightless graph from the torch module, so the heads' logic is written once.
"""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from ...core.errors import ModelError
from ..spec import HEADS_PREFIX, Arrays
from .int8 import FUSED, LINEAR, quantised
from .onnx_files import WEIGHTLESS_HEADS

INPUTS: Final = ("row", "kinds", "usable")
_PARTS, _MARK = 12, 101
EXPORTED_WIDTH: Final = _PARTS * _MARK
"""Each size in the heads is fixed, or a number of twelfths of the width. At this width, 101 divides only the latter."""
_SMALLEST_INT8: Final = 10_000
"""A layer with fewer weights gains nothing. The small ones give the scores, and so stay exact."""


def heads_graph(weights: Arrays, width: int) -> bytes:
    """Heads that are newer than the network get zeros. Its `Spec.outputs` lacks them, so they are never read."""

    def fitted(sizes: Sequence[int] | NDArray[Any] | int) -> NDArray[np.int64]:
        whole = np.asarray(sizes, np.int64)
        return np.where(whole % _MARK == 0, whole // _MARK * (width // _PARTS), whole)

    model = onnx.load(WEIGHTLESS_HEADS)
    graph = model.graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.type == attribute.INT:
            attribute.i = int(fitted(attribute.i))
        if attribute.t.data_type == onnx.TensorProto.INT64:
            attribute.t.CopyFrom(numpy_helper.from_array(fitted(numpy_helper.to_array(attribute.t))))
    own = {name.removeprefix(HEADS_PREFIX): values for name, values in weights.items() if name.startswith(HEADS_PREFIX)}
    shapes = {}
    for each in graph.input:
        dimensions = each.type.tensor_type.shape.dim
        for dimension in (dimension for dimension in dimensions if dimension.dim_value):
            dimension.dim_value = int(fitted(dimension.dim_value))
        shapes[each.name] = tuple(dimension.dim_value for dimension in dimensions)
    if unknown := [name for name, values in own.items() if shapes.get(name) != values.shape]:
        raise ModelError(
            f"The model's heads do not fit this threadtone, at {unknown[0]}. Upgrade threadtone to use it."
        )
    arrays = {name: own.get(name, np.zeros(shape, np.float32)) for name, shape in shapes.items() if name not in INPUTS}
    stored = arrays | _to_int8(graph, arrays)
    read = {name for node in graph.node for name in node.input}
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in stored.items() if name in read)
    del graph.input[len(INPUTS) :]
    model.opset_import.append(helper.make_opsetid(FUSED, 1))
    return model.SerializeToString()


def _to_int8(graph: onnx.GraphProto, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Rewrite the large linear layers, and give their new arrays.

    torch exports one as a Gemm or, if its input has more than two axes, as a Transpose, a MatMul and an Add.
    """
    large = {name for name, values in arrays.items() if values.ndim == 2 and values.size >= _SMALLEST_INT8}
    makers = {name: node for node in graph.node for name in node.output}
    made, dropped = dict[str, NDArray[Any]](), set[str]()
    for node in graph.node:
        parts: list[str] = []
        if node.op_type == "Gemm":
            x, weight, bias = node.input
        elif node.op_type == "Add" and node.input[0] in arrays and makers[node.input[1]].op_type == "MatMul":
            (x, turned), bias = makers[node.input[1]].input, node.input[0]
            weight, parts = makers[turned].input[0], [turned, node.input[1]]
        else:
            continue
        if weight in large:
            names = (f"{weight}:int8", f"{weight}:scale")
            made.update(zip(names, quantised(arrays[weight]), strict=True))
            node.CopyFrom(helper.make_node(LINEAR, [x, *names, "", bias], node.output, node.name, domain=FUSED))
            dropped.update(parts)
    for node in [node for node in graph.node if node.output[0] in dropped]:
        graph.node.remove(node)
    return made
