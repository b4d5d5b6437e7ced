"""The shared encoder: a pretrained transformer with low-rank adapters, giving a vector for each word."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch
from numpy.typing import NDArray
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel
from transformers.utils import logging

from ...core.errors import ModelError
from ..hub import is_bert
from ..spec import ADAPTER_GAIN, Spec
from ..text.windows import Window
from .context import MASKED

_PADDED_TO: Final = 16


def attention_for_any_shape() -> AbstractContextManager[object]:
    """Not cuDNN's, which torch prefers on an H100: it compiles for each shape, and nearly every batch has a new one."""
    return sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH])


def load_transformer(folder: Path) -> Any:
    """Without its pooler, or the decoder of one that has both halves."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    options = {"add_pooling_layer": False} if is_bert(folder) else {}
    try:
        model = AutoModel.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, **options
        )
    except Exception as error:  # transformers raises many kinds for a damaged or foreign folder.
        raise ModelError(f"transformers cannot load an encoder from {folder}: {error}") from error
    model.pooler = None
    return model.get_encoder() if model.config.is_encoder_decoder else model


def fit_attention_to(device: torch.device, transformer: Any) -> None:
    """For training. On a CPU, the fused kernel's bfloat16 gradient takes four times as long as the plain one's."""
    if device.type == "cpu":
        transformer.set_attn_implementation("eager")


def first_position(transformer: Any) -> int:
    """BERT counts positions from 0, and RoBERTa from after its padding token."""
    return getattr(transformer.embeddings, "padding_idx", -1) + 1


class Encoder(nn.Module):
    def __init__(self, spec: Spec, folder: Path) -> None:
        super().__init__()
        base = load_transformer(folder)
        if spec.layers is not None:
            _keep_layers(base, spec.layers)
        self.transformer, self._first_position = base, first_position(base) if is_bert(folder) else None
        if spec.rank:
            adapters = LoraConfig(r=spec.rank, lora_alpha=ADAPTER_GAIN * spec.rank, target_modules="all-linear")
            self.transformer = get_peft_model(base, adapters)
            for name, parameter in base.named_parameters():
                if "norm" in name.lower():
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
        with attention_for_any_shape():
            if self._first_position is None:
                tokens = self._unpacked(ids.flatten(), positions.flatten())
            else:
                tokens = self._packed(ids, positions, self._first_position)
        return self.norm(self.projection(tokens[firsts]))

    @torch.inference_mode()
    def vectors_of(self, window: Window) -> NDArray[np.float32]:
        """[1, len(window), width], on a CPU."""
        ids, firsts = (torch.from_numpy(each).long() for each in (window.ids, window.firsts))
        tokens = self.transformer(input_ids=ids[None]).last_hidden_state
        return self.norm(self.projection(tokens[:, firsts])).numpy()

    def _packed(self, ids: Tensor, positions: Tensor, first: int) -> Tensor:
        """[rows · tokens, hidden]"""
        windows = (positions == 0).cumsum(1)
        apart = windows[:, None, :, None] != windows[:, None, None, :]
        return self.transformer(
            input_ids=ids,
            position_ids=positions + first,
            token_type_ids=torch.zeros_like(ids),
            attention_mask=apart.to(self.norm.weight.dtype) * MASKED,
        ).last_hidden_state.flatten(0, 1)

    def _unpacked(self, ids: Tensor, positions: Tensor) -> Tensor:
        """From [tokens] to [tokens, hidden], with a row for each window: other encoders have masks and positions of
        their own kinds. How far a window is padded depends on its own length alone."""
        starts = (positions == 0).nonzero().flatten()
        lengths = starts.diff(append=starts.new_tensor([len(ids)]))
        # A row's padding looks like windows of one token.
        starts, lengths = starts[lengths > 1], lengths[lengths > 1]
        widths = -(-lengths // _PADDED_TO) * _PADDED_TO
        places, vectors = [], []
        for width in widths.unique().tolist():
            steps, alike = torch.arange(width, device=ids.device), widths == width
            present = steps < lengths[alike, None]
            rows = starts[alike, None] + steps * present
            padded = ids[rows].masked_fill(~present, self.transformer.config.pad_token_id or 0)
            vectors.append(self.transformer(input_ids=padded, attention_mask=present.long()).last_hidden_state[present])
            places.append(rows[present])
        found = torch.cat(vectors)
        return found.new_zeros(len(ids), found.shape[1]).index_copy(0, torch.cat(places), found)


def _keep_layers(transformer: Any, count: int) -> None:
    lists = (each for each in transformer.modules() if isinstance(each, nn.ModuleList))
    layers = next((each for each in lists if len(each) == transformer.config.num_hidden_layers), None)
    if layers is None:
        kind = transformer.config.model_type
        raise ModelError(f"The layers of the encoder {kind} cannot be taken apart. Leave `layers` out of the recipe.")
    del layers[count:]
