"""Finding a network's base encoder, in a folder or on the Hugging Face hub."""

import errno
import json
import logging
from contextlib import suppress
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any, Final

from ..core.errors import ModelError
from .spec import Spec
from .text.tokens import WordTokenizer

CONFIG, TOKENIZER, WEIGHTS = _FILES = ("config.json", "tokenizer.json", "model.safetensors")
_BERTS: Final = ("bert", "roberta", "xlm-roberta")
_OF_THE_DISK: Final = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR, errno.EEXIST)
_REPORT_SECONDS: Final = 3

_log: Final = logging.getLogger(__name__)


def encoder_folder(spec: Spec, encoders: Path | None = None) -> Path:
    """The folder with the encoder's three files. With `encoders`, that is its subfolder, and the hub is not asked."""
    if encoders is None and not Path(spec.encoder).is_dir():
        return _from_hub(spec)
    folder = Path(spec.encoder) if encoders is None else encoders / Path(spec.encoder).name
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise ModelError(f"{folder} lacks {', '.join(missing)}. Copy them there from the encoder {spec.encoder}.")
    return folder


def is_bert(folder: Path) -> bool:
    """Whether the encoder has BERT's layers, for which there are faster ways to train and to run."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        return config["model_type"] in _BERTS and config.get("hidden_act", "gelu") == "gelu"
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise damaged(folder / CONFIG, error) from error


def read_tokenizer(folder: Path) -> WordTokenizer:
    try:
        return WordTokenizer(folder / TOKENIZER)
    except ModelError:
        raise
    except Exception as error:  # tokenizers raises the base class.
        raise damaged(folder / TOKENIZER, error) from error


def damaged(file: Path, error: Exception) -> ModelError:
    # In the hub's cache the file is a link, which would be made again to the same content.
    return ModelError(
        f"Cannot read the encoder's {file.name}: {error}\nDelete {file.resolve()}, and fetch or copy it again."
    )


def _from_hub(spec: Spec) -> Path:
    """The hub is asked only if its cache lacks a file."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError

    try:
        paths = [try_to_load_from_cache(spec.encoder, name, revision=spec.revision) for name in _FILES]
        if not all(isinstance(path, str) for path in paths):
            _log.warning("Fetching the encoder %s from the Hugging Face hub.", spec.encoder)
            # Offline, a download would go on trying for half a minute or more, and other comments wait with it.
            with suppress(HfHubHTTPError):
                get_hf_file_metadata(hf_hub_url(spec.encoder, CONFIG, revision=spec.revision))
            paths = list(
                map(partial(hf_hub_download, spec.encoder, revision=spec.revision, tqdm_class=_lines()), _FILES)
            )
    except RemoteEntryNotFoundError as error:
        raise ModelError(
            f"The encoder {spec.encoder} lacks one of {', '.join(_FILES)} on the Hugging Face hub.\n"
            "Load it and its tokenizer with transformers, write both to a folder with save_pretrained, and name that."
        ) from error
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        reason = str(error).partition("\n")[0]
        of_the_disk = getattr(error, "errno", None) in _OF_THE_DISK or "(os error " in reason
        remedy = "Check the connection"
        if of_the_disk:
            remedy = f"{constants.HF_HUB_CACHE} cannot take it. Set HF_HOME to a folder with room that you can write to"
        raise ModelError(
            f"Could not fetch the encoder {spec.encoder} from the Hugging Face hub: {reason}\n"
            f"{remedy}, or put its {', '.join(_FILES)} in FOLDER/{Path(spec.encoder).name} and give --encoders FOLDER."
        ) from error
    return Path(paths[0]).parent


def _lines() -> type:
    """Progress as lines of the log, since a bar would fight with a command's own, and is hidden outside a terminal."""
    from tqdm import tqdm

    class Lines(tqdm):  # type: ignore[misc]
        def __init__(self, *, name: str = "", **options: Any) -> None:
            super().__init__(**options | {"disable": False, "file": StringIO(), "mininterval": _REPORT_SECONDS})

        def display(self, *_: object, **__: object) -> None:
            if self.n >= 1e6:
                _log.warning("Fetched %d of %d MB.", self.n // 1e6, (self.total or self.n) // 1e6)

    return Lines
