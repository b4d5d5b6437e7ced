"""Writing the files that the CPU engine runs. For a BERT or RoBERTa encoder, that takes no torch."""

import shutil
from pathlib import Path

import numpy as np

from ...core.analysis import Passage
from ...core.errors import ModelError
from ..hub import CONFIG, TOKENIZER, WEIGHTS, is_bert, read_tokenizer
from ..spec import Arrays, read_spec, read_weights
from ..text.windows import readings_of
from .bert_graph import TOKENS, bert_graph
from .encoder_weights import read_encoder
from .heads_graph import heads_graph
from .onnx_files import ENCODER, HEADS, TOKEN_TABLE
from .torch_encoder import NETWORK, open_torch_encoder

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


def build(folder: Path, base: Path, path: Path) -> None:
    """For the network in `path`, whose base encoder is in `base`."""
    spec, trained = read_spec(path), read_weights(path)
    if is_bert(base):
        _write_int8(folder, base, trained, spec.layers)
    else:
        _copy_for_torch(folder, base, path)
    shutil.copyfile(base / TOKENIZER, folder / TOKENIZER)
    (folder / HEADS).write_bytes(heads_graph(trained, spec.width))


def _copy_for_torch(folder: Path, base: Path, path: Path) -> None:
    # The cache would keep a copy of a damaged or wrong encoder, even after the original was mended.
    open_torch_encoder(path, base)
    read_tokenizer(base)
    for name, source in {NETWORK: path, CONFIG: base / CONFIG, WEIGHTS: base / WEIGHTS}.items():
        shutil.copyfile(source, folder / name)


def _write_int8(folder: Path, base: Path, trained: Arrays, layers: int | None) -> None:
    encoder = read_encoder(base, trained, layers)
    comments = readings_of(list(map(Passage, _SAMPLES)), read_tokenizer(base))
    try:
        graph = bert_graph(encoder, [reading.own.ids for readings in comments for reading in readings])
    except LookupError as error:
        raise ModelError(
            f"{base / WEIGHTS} does not fit the files beside it: {error!r}. Copy all three again."
        ) from error
    (folder / ENCODER).write_bytes(graph)
    np.save(folder / TOKEN_TABLE, encoder.arrays[TOKENS])
