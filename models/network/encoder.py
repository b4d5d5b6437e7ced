"""The shared encoder: a pretrained transformer with low-rank adapters, giving a vector for each word."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel
from transformers.utils import logging

from ...core.errors import ModelError
from ..spec import ADAPTER_GAIN, Spec
from .context import MASKED


def attention_for_any_shape() -> AbstractContextManager[object]:
    """Not cuDNN's, which torch prefers on an H100: it compiles for each shape, and nearly every batch has a new one."""
    return sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH])


def load_transformer(folder: Path) -> Any:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return AutoModel.from_pretrained(
            folder, add_pooling_layer=False, attn_implementation="sdpa", dtype=torch.float32, use_safetensors=True
        )
    except Exception as error:  # transformers raises many kinds for a damaged or foreign folder.
        raise ModelError(f"Cannot load a BERT or RoBERTa encoder from {folder}: {error}") from error


def fit_attention_to(device: torch.device, transformer: Any) -> None:
    """For training. On a CPU, the fused kernel's bfloat16 gradient takes four times as long as the plain one's."""
    transformer.set_attn_implementation("eager" if device.type == "cpu" else "sdpa")


def first_position(transformer: Any) -> int:
    """BERT counts positions from 0, and RoBERTa from after its padding token."""
    return getattr(transformer.embeddings, "padding_idx", -1) + 1


class Encoder(nn.Module):
    def __init__(self, spec: Spec, folder: Path) -> None:
        super().__init__()
        base = load_transformer(folder)
        base.encoder.layer = base.encoder.layer[: spec.layers]
        self.transformer, self._first_position = base, first_position(base)
        if spec.rank:
            adapters = LoraConfig(
                r=spec.rank, lora_alpha=ADAPTER_GAIN * spec.rank, target_modules=["query", "key", "value", "dense"]
            )
            self.transformer = get_peft_model(base, adapters)
            for name, parameter in base.named_parameters():
                if "LayerNorm" in name:
                    parameter.requires_grad_()
        self.projection = nn.Linear(base.config.hidden_size, spec.width)
        self.norm = nn.LayerNorm(spec.width)

    def merge_adapters(self) -> None:
        """Fold the adapters into the weights, after which the encoder is faster and can no longer be saved."""
        if hasattr(self.transformer, "merge_and_unload"):
            self.transformer = self.transformer.merge_and_unload()

    def forward(self, ids: Tensor, positions: Tensor, firsts: Tensor) -> Tensor:
        """`ids` and `positions` are [rows, tokens]; `firsts` indexes them flattened. Gives [len(firsts), width].

        A row holds several windows. Each begins at a position of 0, and its tokens attend only to each other.
        """
        windows = (positions == 0).cumsum(1)
        apart = windows[:, None, :, None] != windows[:, None, None, :]
        with attention_for_any_shape():
            tokens = self.transformer(
                input_ids=ids,
                position_ids=positions + self._first_position,
                token_type_ids=torch.zeros_like(ids),
                attention_mask=apart.to(self.norm.weight.dtype) * MASKED,
            ).last_hidden_state
        return self.norm(self.projection(tokens.flatten(0, 1)[firsts]))
