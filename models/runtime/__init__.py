"""The engines that run a trained network."""

import os

# ONNX Runtime reads this as it is imported. Without it, it writes a device id and looks up its telemetry host.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
