"""The public corpora's files: taken from a folder, or fetched by address and checked against a checksum."""

import csv
import hashlib
import zipfile
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from ...core.errors import ThreadtoneError


@dataclass(frozen=True)
class Address:
    url: str
    """Where the file is; `archive.zip!member` names a file inside an archive."""
    sha256: str


@cache
def addresses() -> dict[str, Address]:
    lines = files(__package__).joinpath("addresses.tsv").read_text(encoding="utf-8").splitlines()
    return {row["file"]: Address(row["url"], row["sha256"]) for row in csv.DictReader(lines, delimiter="\t")}


@dataclass(frozen=True)
class CorpusFiles:
    """Finds a file by its name in `addresses.tsv`: under `folder` if one is given, else in the download cache."""

    folder: Path | None = None

    def path(self, name: str) -> Path:
        if self.folder is None:
            if name not in addresses():
                raise ThreadtoneError(f"{name} cannot be downloaded. Put your own copy in a folder, and give --data.")
            from platformdirs import user_cache_path

            return fetch(addresses()[name], user_cache_path("threadtone") / "corpora" / name)
        if not (self.folder / name).is_file():
            remedy = (
                "Add it, or leave out --data to download the corpora" if name in addresses() else "Add your own copy"
            )
            raise ThreadtoneError(f"{self.folder} has no {name}. {remedy}.")
        return self.folder / name

    def text(self, name: str) -> str:
        return self.path(name).read_text(encoding="utf-8-sig")


def fetch(address: Address, target: Path) -> Path:
    """Download `address` to `target`, unless it is there already. A file with another checksum is refused."""
    import pooch

    url, _, member = address.url.partition("!")
    try:
        if not member:
            return Path(pooch.retrieve(url, address.sha256, fname=target.name, path=target.parent))
        if not target.exists():
            with zipfile.ZipFile(pooch.retrieve(url, None, path=target.parent)) as archive:
                content = archive.read(member)
            if hashlib.sha256(content).hexdigest() != address.sha256:
                raise ValueError(f"the SHA256 hash of {member} does not match the known hash")
            target.write_bytes(content)
        return target
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise ThreadtoneError(
            f"Could not fetch {url}: {error}\nIf you have the corpora in a folder, name it with --data."
        ) from error
