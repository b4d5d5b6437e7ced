"""Finding a network's base encoder, in a folder or on the Hugging Face hub."""

from pathlib import Path
from typing import Final

from ..core.errors import ModelError
from .spec import Spec

TOKENIZER: Final = "tokenizer.json"
_FILES: Final = ("config.json", TOKENIZER, "model.safetensors")


def encoder_folder(spec: Spec, encoders: Path | None = None) -> Path:
    """The folder with the encoder's three files. With `encoders`, that is its subfolder, and the hub is not asked."""
    if encoders is None and not Path(spec.encoder).is_dir():
        return _download(spec)
    folder = Path(spec.encoder) if encoders is None else encoders / Path(spec.encoder).name
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise ModelError(f"{folder} lacks {', '.join(missing)}. Copy them there from the encoder {spec.encoder}.")
    return folder


def _download(spec: Spec) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        paths = [Path(hf_hub_download(spec.encoder, name, revision=spec.revision)) for name in _FILES]
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        reason = str(error).partition("\n")[0]
        raise ModelError(
            f"Could not fetch the encoder {spec.encoder} from the Hugging Face hub: {reason}\n"
            f"Check the connection, or put its {', '.join(_FILES)} in FOLDER/{Path(spec.encoder).name} "
            "and give --encoders FOLDER."
        ) from error
    return paths[0].parent
