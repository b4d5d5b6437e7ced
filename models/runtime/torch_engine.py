"""Running a network with torch: on a GPU in half precision, or anywhere in float32."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final, TypeVar

import numpy as np
import torch

from ...core.timing import is_timed, stage
from ..hub import encoder_folder, read_tokenizer
from ..network.module import Network, load_network
from ..network.packing import Packing, moved, runs_within
from ..spec import read_spec
from ..text.windows import WINDOW_TOKENS, Reading
from .engine import Outputs, gathered
from .precision import mixed_precision
from .reader import Reader

_GPU_TOKENS, _CPU_TOKENS = 65_536, 1_024
_SMALLEST_BUDGET: Final = WINDOW_TOKENS

T = TypeVar("T")


class TorchEngine:
    def __init__(self, network: Network, mixed: bool = False) -> None:
        """`mixed` runs a float32 encoder in bfloat16 where that is faster, as training does."""
        self.network, self._mixed = network, mixed
        self.token_budget = _GPU_TOKENS if network.device.type == "cuda" else _CPU_TOKENS

    def start(self, readings: Sequence[Reading]) -> Callable[[], Outputs]:
        """A GPU works off the encoder's queue while Python goes on. No thread is used, since it would have to win the
        interpreter's lock back after each kernel. When memory runs out, the batches are halved, and stay so."""
        step = max(1, self.token_budget // 8)
        packings = [Packing(readings[start : start + step]) for start in range(0, len(readings), step)]
        encoded = self._unless_full(lambda: list(map(self._encode, packings)))
        if encoded is None:
            return self.start(readings)

        def finish() -> Outputs:
            with stage("heads"):
                parts = self._unless_full(lambda: list(map(self._answer, packings, encoded)))
            if parts is None:
                encoded.clear()
                return self.start(readings)()
            return parts[0] if len(parts) == 1 else gathered(parts, np.arange(len(readings)))

        return finish

    def _unless_full(self, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except torch.OutOfMemoryError:
            if self.token_budget <= _SMALLEST_BUDGET:
                raise
            self.token_budget //= 2
            return None

    @torch.inference_mode()
    def _encode(self, packing: Packing) -> torch.Tensor:
        network, device = self.network, self.network.device
        with stage("encode"), mixed_precision(device, self._mixed):
            batches = packing.encoder_batches(self.token_budget)
            vectors = torch.cat([network.encoder(*moved(batch, device)) for batch in batches])
            if device.type == "cuda" and is_timed():
                # Or the work that is still queued would be charged to the heads.
                torch.cuda.synchronize(device)
        return vectors

    @torch.inference_mode()
    def _answer(self, packing: Packing, vectors: torch.Tensor) -> Outputs:
        network, device = self.network, self.network.device
        order = packing.lengths[:, 0].argsort(kind="stable")
        # A short window's row can still be long with context, so each counts for at least a third of a full one.
        lengths = np.maximum(packing.lengths[order, 0], WINDOW_TOKENS // 3).tolist()
        layouts = [moved(packing.layout(order[part]), device) for part in runs_within(lengths, self.token_budget)]
        results = [network.heads(vectors[places].float(), kinds, usable) for places, kinds, usable in layouts]
        return gathered([Outputs(*(tensor.cpu().numpy() for tensor in result)) for result in results], order)


def torch_reader(path: Path, device: str, encoders: Path | None, *, float32: bool = False) -> Reader:
    spec = read_spec(path)
    folder = encoder_folder(spec, encoders)
    network = load_network(path, folder).to(device)
    if network.device.type == "cuda" and not float32:
        network.encoder.half()
    return Reader.of(path, read_tokenizer(folder), TorchEngine(network))
