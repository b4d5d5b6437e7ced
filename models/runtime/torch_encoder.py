"""The CPU engine's encoder, for the kinds that have no int8 graph: torch runs them, in float32."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ModelError, ThreadtoneError
from ...core.extras import need_extra
from ..spec import read_spec
from ..text.windows import Window

NETWORK: Final = "network.safetensors"
"""Such an engine's folder has this copy of the network, beside the base encoder's files."""


def open_torch_encoder(network: Path, base: Path) -> Callable[[Sequence[Window]], list[NDArray[np.float32]]]:
    try:
        need_extra("torch", f"The encoder {read_spec(network).encoder} is no BERT or RoBERTa, so running it")
    except ThreadtoneError as error:
        # The comments then wait for the network, and are not marked as failed.
        raise ModelError(str(error)) from None
    from ..network.module import load_network

    encoder = load_network(network, base).encoder
    return lambda windows: list(map(encoder.vectors_of, windows))
