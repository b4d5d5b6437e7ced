"""Writing the files that the int8 engine runs."""

import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...core.analysis import Passage
from ...core.errors import ModelError
from ..hub import TOKENIZER
from ..network.encoder import load_transformer
from ..network.heads import Heads
from ..network.module import load_network
from ..text.tokens import WordTokenizer
from ..text.windows import readings_of
from .bert_graph import OPSET, bert_graph
from .onnx_files import ENCODER, HEADS, TOKEN_TABLE

# Any texts would do: the encoder's largest channels are the same for all.
_SAMPLES = (
    "Nice!",
    "lol no, that's not how it works 😂",
    "I tried v2.1 on my old laptop (8 GB). It starts fast, but search is broken and support never answered.",
    "Does anyone know if the update fixes this? My brother says it's much better than the last one.\nThanks",
    "Oh great, another subscription. Exactly what we were all asking for...",
    "画面很好看，就是太卡了，我朋友也说不如上一代[笑哭]",
    "这个多少钱？有没有人用过",
    "La batería dura poco, pero la pantalla es preciosa.",
)


def build(folder: Path, base: Path, path: Path | None = None) -> None:
    """For the network in `path`, or else for the base encoder alone."""
    if path is None:
        _write_encoder(load_transformer(base), None, base, folder)
        return
    network = load_network(path, base)
    encoder = network.encoder
    _write_encoder(encoder.transformer, (encoder.projection, encoder.norm), base, folder)
    _write_heads(network.heads, folder / HEADS)


def _write_encoder(transformer: Any, projection: Any, base: Path, folder: Path) -> None:
    comments = readings_of(list(map(Passage, _SAMPLES)), WordTokenizer(base / TOKENIZER))
    samples = [torch.from_numpy(reading.own.ids) for readings in comments for reading in readings]
    (folder / ENCODER).write_bytes(bert_graph(transformer, samples, projection).SerializeToString())
    np.save(folder / TOKEN_TABLE, transformer.embeddings.word_embeddings.weight.detach().numpy())
    shutil.copyfile(base / TOKENIZER, folder / TOKENIZER)


def _write_heads(heads: Heads, path: Path) -> None:
    kinds = torch.tensor([[1, 2, 2, 2, 2, 5, 6, 6, 6]])
    example = (torch.zeros(1, kinds.shape[1], heads.kinds.embedding_dim), kinds, kinds[:, :5] == 2)
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor takes ten times as long and fixes a GRU's length.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            heads,
            example,
            path,
            dynamo=False,
            opset_version=OPSET,
            input_names=["row", "kinds", "usable"],
            dynamic_axes={"row": {1: "m"}, "kinds": {1: "m"}, "usable": {1: "n"}},
        )


if __name__ == "__main__":
    try:
        build(*map(Path, sys.argv[1:]))
    except ModelError as error:
        print(error)
        sys.exit(1)
