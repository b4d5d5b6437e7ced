"""The files of a built int8 engine."""

ENCODER, HEADS, TOKEN_TABLE = "encoder.onnx", "heads.onnx", "tokens.npy"
