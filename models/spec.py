"""What describes a trained network, and the file that holds it.

A network's file is safetensors: what training changed, with its `Spec` as JSON in the metadata.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..core.errors import ModelError

FORMAT: Final = 2
LOWEST_CONFIDENCE: Final = 0.2
"""The decoder gives no opinion below this, whatever the threshold."""
LANGUAGE_ODDS: Final = "gate"
"""The tensor that says, for each token, how much it speaks for the network's language."""
HEADS_PREFIX: Final = "heads."
"""Of the names of the heads' weights. A network that is older than a head lacks that head's."""
ADAPTER_GAIN: Final = 2
"""What the product of a layer's low-rank adapters is multiplied by."""
MISFIT: Final = "The model's weights do not fit its base encoder. Is it the encoder that was trained on?"

TOPIC_TOKENS, TOPIC_ZONES = "topics.tokens", "topics.zones"
"""The tensors that give an opinion its topic."""

_SCALE, _SMALLEST_QUANTISED = ":scale", 4_096

Script = Literal["Latin", "Han"]
Arrays = Mapping[str, NDArray[np.float32]]
Topics = Mapping[str, tuple[int, str]]
"""For each topic's name, how many labels gave it, and its vector as a code."""


@dataclass(frozen=True)
class Calibration:
    threshold: float = LOWEST_CONFIDENCE
    """The lowest confidence at which an opinion is given."""
    flip_bias: float = 0.0
    """Added to the logits of a `meant` that differs from the worded polarity."""
    flags: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For each flag and intent, the slope and the intercept that its log-odds go through."""
    confidence: tuple[float, ...] = ()
    """The weights that turn an opinion's `signs_of_trust` into the log-odds of its verdict being right."""


@dataclass(frozen=True)
class Spec:
    encoder: str
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    rank: int = 16
    """Of the low-rank adapters. At 0 the whole encoder is trained and saved."""
    width: int = 192
    """Of the word vectors that the heads work on."""
    layers: int | None = None
    """How many of the encoder's layers are kept, from the first. None keeps all."""
    script: Script | None = None
    """The network reads only comments that are mostly in this script."""
    outputs: tuple[str, ...] = ()
    """Which of the tasks, `meant` and `about` had labels in training. The others are not given."""
    calibration: Calibration = field(default_factory=Calibration)
    topics: Topics = field(default_factory=dict, repr=False)
    """Empty if the network was not taught topics."""


def network_bytes(spec: Spec, weights: Arrays) -> bytes:
    """Large matrices are stored as int8 with a scale for each row, which is a quarter of the size."""
    tensors: dict[str, NDArray[Any]] = {}
    for name, values in weights.items():
        if values.ndim < 2 or values.size < _SMALLEST_QUANTISED:
            tensors[name] = np.ascontiguousarray(values)
        else:
            scale = np.maximum(np.abs(values).max(-1, keepdims=True), 1e-12) / 127
            tensors[name], tensors[name + _SCALE] = np.ascontiguousarray(np.rint(values / scale), np.int8), scale
    return save(tensors, metadata={"threadtone": json.dumps({"format": FORMAT, **asdict(spec)})})


def read_weights(path: Path, prefix: str | tuple[str, ...] = "") -> dict[str, NDArray[np.float32]]:
    with safe_open(path, "numpy") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys() if name.startswith(prefix)}  # noqa: SIM118
    return {
        name: (values * tensors.get(name + _SCALE, 1)).astype(np.float32)
        for name, values in tensors.items()
        if not name.endswith(_SCALE)
    }


def read_spec(path: Path) -> Spec:
    try:
        with safe_open(path, "numpy") as file:
            fields = json.loads(file.metadata()["threadtone"])
        if fields.pop("format") > FORMAT:
            raise ModelError(f"{path} was trained by a newer threadtone. Upgrade threadtone to use it.")
        topics = {name: tuple(each) for name, each in fields.get("topics", {}).items()}
        calibration = fields["calibration"] | {"confidence": tuple(fields["calibration"].get("confidence", ()))}
        read = {"outputs": tuple(fields["outputs"]), "calibration": Calibration(**calibration), "topics": topics}
        return Spec(**fields | read)
    except (OSError, SafetensorError, ValueError, LookupError, TypeError) as error:
        raise ModelError(f"{path} is not a threadtone network ({error!r}).") from error
