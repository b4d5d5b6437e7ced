"""A network's heads as an ONNX graph: the package's weightless one, fitted to the network's width and filled in.

`heads_export` writes the weightless graph from the torch module, so the heads' logic is written once.
"""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from ...core.errors import ModelError
from ..spec import HEADS_PREFIX, Arrays
from .onnx_files import WEIGHTLESS_HEADS

INPUTS: Final = ("row", "kinds", "usable")
_PARTS, _MARK = 12, 101
EXPORTED_WIDTH: Final = _PARTS * _MARK
"""Each size in the heads is fixed, or a number of twelfths of the width. At this width, 101 divides only the latter."""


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
    for name in [each.name for each in graph.input[len(INPUTS) :]]:
        graph.initializer.append(numpy_helper.from_array(own.get(name, np.zeros(shapes[name], np.float32)), name))
    del graph.input[len(INPUTS) :]
    return model.SerializeToString()
