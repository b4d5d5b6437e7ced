"""Writing the weightless graph of the heads from their torch module. After a change to them, run `make heads`."""

import warnings
from io import BytesIO

import onnx
import torch

from ..network.heads import Heads
from .engine import Outputs
from .heads_graph import EXPORTED_WIDTH, INPUTS
from .one_reading import OneReading
from .onnx_files import OPSET, WEIGHTLESS_HEADS


class _TracedHeads(Heads):
    def __init__(self) -> None:
        super().__init__(EXPORTED_WIDTH)
        # No weight is exported. These make each word an opinion and a name, since `OneReading` needs several.
        for weights in (*self.parser.parameters(), *self.stances.tagger.parameters()):
            torch.nn.init.zeros_(weights)
        torch.nn.init.constant_(self.parser.words.bias[:1], 9)
        torch.nn.init.constant_(self.parser.distance.table, -9)
        torch.nn.init.constant_(self.stances.tagger.get_parameter("3.bias"), 9)

    def forward(self, row: torch.Tensor, kinds: torch.Tensor, usable: torch.Tensor) -> tuple[torch.Tensor, ...]:
        with OneReading():
            return super().forward(row, kinds, usable)


def weightless_heads() -> onnx.ModelProto:
    """Every weight is an input, under its name in the module."""
    kinds, written = torch.tensor([[1, 2, 2, 2, 2, 5, 6, 6, 6]]), BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor takes ten times as long and fixes a GRU's length.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _TracedHeads(),
            (torch.zeros(1, kinds.shape[1], EXPORTED_WIDTH), kinds, kinds[:, :5] == 2),
            written,  # type: ignore[arg-type]
            dynamo=False,
            export_params=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
            opset_version=OPSET,
            input_names=INPUTS,
            output_names=Outputs._fields,
            dynamic_axes={"row": {1: "m"}, "kinds": {1: "m"}, "usable": {1: "n"}},
        )
    model = onnx.load_from_string(written.getvalue())
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


if __name__ == "__main__":
    onnx.save(weightless_heads(), WEIGHTLESS_HEADS)
