"""A BERT or RoBERTa encoder as NumPy arrays, with what training changed merged in."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import ml_dtypes  # noqa: F401 (it lets NumPy read bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from ...core.errors import ModelError
from ..hub import CONFIG, WEIGHTS, damaged, is_bert
from ..spec import ADAPTER_GAIN, MISFIT, Arrays

_TRAINED: Final = "encoder.transformer."
# A checkpoint with a head has a prefix, and an old one has TensorFlow's names.
_NAME: Final = re.compile(r"(?:bert\.|roberta\.)?((?:embeddings|encoder)\..+)\.(weight|bias|gamma|beta)")
_RENAMED: Final = {"gamma": "weight", "beta": "bias"}


@dataclass(frozen=True)
class EncoderWeights:
    arrays: Arrays
    """Under the names that `transformers` gives them. A network's own last two layers are `projection` and `norm`."""
    is_roberta: bool
    layers: int
    attention_heads: int
    epsilon: float
    first_position: int


def read_encoder(base: Path, trained: Arrays, layers: int | None = None) -> EncoderWeights:
    """`trained` is a network's weights, or empty for the base encoder alone. The first `layers` are kept."""
    if not is_bert(base):
        raise ModelError(f"The int8 engine runs BERT and RoBERTa encoders with gelu, and {base} holds another kind.")
    try:
        config = json.loads((base / CONFIG).read_bytes())
        kind, heads = config["model_type"], config["num_attention_heads"]
        layers = len(range(config["num_hidden_layers"])[:layers])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise damaged(base / CONFIG, error) from error
    try:
        with safe_open(base / WEIGHTS, "numpy") as file:
            arrays = {
                f"{match[1]}.{_RENAMED.get(match[2], match[2])}": file.get_tensor(name).astype(np.float32, copy=False)
                for name in file.keys()  # noqa: SIM118 (not a dict)
                if (match := _NAME.fullmatch(name))
            }
    except (OSError, SafetensorError) as error:
        raise damaged(base / WEIGHTS, error) from error
    try:
        arrays |= _changed(arrays, trained)
    except (KeyError, ValueError) as error:
        raise ModelError(MISFIT) from error
    # BERT counts positions from 0, and RoBERTa from after its padding token.
    first = 0 if kind == "bert" else config.get("pad_token_id", 1) + 1
    return EncoderWeights(arrays, kind != "bert", layers, heads, config.get("layer_norm_eps", 1e-12), first)


def _changed(base: Arrays, trained: Arrays) -> Arrays:
    """A layer with low-rank adapters becomes `W + gain · BA`. Any other trained array replaces the base's."""
    changed = {}
    for full_name, values in trained.items():
        name = full_name.removeprefix(_TRAINED)
        if name.startswith(("encoder.projection.", "encoder.norm.")):
            changed[name.removeprefix("encoder.")] = values
        elif full_name.startswith(_TRAINED) and ".lora_B." not in name:
            if ".lora_A." in name:
                name = name.replace(".lora_A.", ".")
                values = base[name] + ADAPTER_GAIN * trained[full_name.replace(".lora_A.", ".lora_B.")] @ values
            if values.shape != base[name].shape:
                raise ValueError(name)
            changed[name] = values
    return changed
