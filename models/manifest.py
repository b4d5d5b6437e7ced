"""A model on disk: a JSON list of network files, with their checksums, in the order that they are offered a comment."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Final

from ..core.errors import ModelError
from ..core.whole_files import whole_file

FORMAT: Final = 1
SHIPPED: Final = Path(__file__).parent / "weights"
MANIFEST: Final = "default.json"


@dataclass(frozen=True)
class NetworkFile:
    path: Path
    sha256: str

    @classmethod
    def at(cls, path: Path) -> "NetworkFile":
        return cls(path, hashlib.sha256(path.read_bytes()).hexdigest())


@dataclass(frozen=True)
class Manifest:
    networks: tuple[NetworkFile, ...]

    @property
    def version(self) -> str:
        """The same wherever the files are, and different if one bit of them is."""
        return hashlib.sha256("".join(network.sha256 for network in self.networks).encode()).hexdigest()[:12]


def write_manifest(path: Path, networks: Sequence[Path]) -> Manifest:
    """List `networks`, which lie beside `path`."""
    manifest = Manifest(tuple(map(NetworkFile.at, networks)))
    entries = [{"file": network.path.name, "sha256": network.sha256} for network in manifest.networks]
    write_whole(path, json.dumps({"format": FORMAT, "networks": entries}, indent=2).encode() + b"\n")
    return manifest


def read_manifest(model: str | PathLike[str]) -> Manifest:
    """`model` is `default` or `fast`, a model's folder, or a manifest in one. Every checksum is checked."""
    path = SHIPPED / f"{model}.json" if model in ("default", "fast") else Path(model)
    path = path / MANIFEST if path.is_dir() else path
    if not path.is_file():
        raise ModelError(
            f"There is no model at {fspath(model)}. Give default, fast, or a folder that `threadtone train` wrote."
        )
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise ModelError(f"{path} was written by a newer threadtone. Upgrade threadtone to use it.")
        listed = [NetworkFile(path.parent / Path(each["file"]).name, each["sha256"]) for each in content["networks"]]
        damaged = [network.path for network in listed if NetworkFile.at(network.path) != network]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ModelError(f"Cannot read the model at {path}: {error!r}.") from error
    if damaged or not listed:
        fault = f"{damaged[0].name} does not match its checksum" if damaged else "it lists no network"
        raise ModelError(f"The model at {path} is damaged: {fault}. Copy or train it again.")
    return Manifest(tuple(listed))


def write_whole(path: Path, content: bytes) -> None:
    """A crash leaves the old file or the new one, never a part."""
    with whole_file(path) as file:
        file.write(content)
