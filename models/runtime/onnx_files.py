"""The files of a built int8 engine, and opening its graphs."""

from pathlib import Path
from typing import Final

import onnxruntime

ENCODER, HEADS, TOKEN_TABLE = "encoder.onnx", "heads.onnx", "tokens.npy"
WEIGHTLESS_HEADS: Final = Path(__file__).with_name(HEADS)
OPSET: Final = 17

# For a program that had imported it already.
onnxruntime.disable_telemetry_events()


def open_graph(graph: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # A plan of memory is kept for each shape of input, and there are thousands of those.
    options.enable_mem_pattern = False
    # An arena never shrinks, so one comment with a long list of names would keep its memory for good.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
