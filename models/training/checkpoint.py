"""A checkpoint: named groups of tensors and a few numbers, in one safetensors file."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from ..manifest import write_whole


def save_checkpoint(path: Path, groups: Mapping[str, Mapping[str, Tensor]], numbers: Mapping[str, float]) -> None:
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    write_whole(path, save(tensors, {name: repr(number) for name, number in numbers.items()}))


def load_checkpoint(path: Path) -> tuple[dict[str, dict[str, Tensor]], dict[str, float]]:
    groups = defaultdict[str, dict[str, Tensor]](dict)
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118 (not a dict)
            group, _, name = key.partition("/")
            groups[group][name] = file.get_tensor(key)
        return dict(groups), {name: float(number) for name, number in file.metadata().items()}
