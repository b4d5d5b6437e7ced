"""A recipe: which networks to train, on what, and which models they make."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Final

from ...core.errors import ThreadtoneError
from ..spec import Script, Spec

RECIPES: Final = Path(__file__).parents[1] / "recipes"
TAUGHT: Final = "taught/"
"""Before a corpus's name, this stands for its texts with the teachers' labels."""


class _Strict:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}


@dataclass(frozen=True)
class Stage(_Strict):
    """Steps with one mix of corpora. The learning rates warm up, and then fall to nothing."""

    corpora: Mapping[str, float]
    """How often each is drawn from, relative to the others."""
    steps: int
    batch_size: int = 32
    learning_rate: float = 5e-4
    head_learning_rate: float = 1e-3
    token_dropout: float = 0.0
    encoder_dropout: bool = True
    """A short run does not need it, and is a fifth faster on a CPU without."""
    checks: int = 4
    """How many times the dev set is scored and a checkpoint is written."""
    frozen_encoder: bool = False
    """Only the heads learn, on vectors that are computed once. A pass is then several times quicker."""
    muon: bool = False
    """Matrices are stepped by Muon (Jordan et al., 2024), and only the rest by AdamW."""
    imitation: float = 0.0
    """For a student, the share of the loss that its teacher's vectors have. At 1 no label is read and no head runs."""

    def __post_init__(self) -> None:
        if not self.corpora or min(self.steps, self.batch_size, self.checks, *self.corpora.values()) <= 0:
            raise ValueError("steps, batch_size, checks and each corpus's share must be above 0")
        if not 0 <= self.imitation <= 1 or (self.imitation and self.frozen_encoder):
            raise ValueError("imitation runs from 0 to 1, and needs an encoder that is not frozen")


@dataclass(frozen=True)
class Plan(_Strict):
    """How one network is trained."""

    encoder: str
    stages: tuple[Stage, ...]
    dev: tuple[str, ...]
    """The corpora whose dev splits choose the checkpoint and the thresholds."""
    natural_dev: tuple[str, ...] = ()
    """Those in which the flags are as rare as in a real feed. The flags are calibrated on them."""
    topics: tuple[str, ...] = ()
    """Corpora that teach the topics alone, beside those of the stages."""
    learns_topics: bool = True
    """Topics take 100 bytes for each token of the encoder's vocabulary."""
    revision: str | None = None
    rank: int = 16
    width: int = 192
    layers: int | None = None
    languages: tuple[str, ...] = ()
    """Examples in other languages are left out. Empty means all."""
    script: Script | None = None
    gate: tuple[str, ...] = ()
    """Corpora from which to learn to tell `languages` from others of the same script."""
    teachers: Mapping[str, str] = field(default_factory=dict)
    """For a language, the earlier network that labels its `taught/` texts."""
    student_of: str | None = None
    """An earlier network, whose heads, topics, gate and thresholds this one starts from."""

    def __post_init__(self) -> None:
        if not self.stages or not self.dev or self.rank < 0 or self.width <= 0 or self.width % 12:
            raise ValueError("a network needs stages, dev, a rank of 0 or more, and a width that 12 divides")
        if not self.student_of and any(stage.imitation for stage in self.stages):
            raise ValueError("imitation needs student_of")

    @property
    def spec(self) -> Spec:
        return Spec(self.encoder, self.revision, self.rank, self.width, self.layers, self.script)


@dataclass(frozen=True)
class Recipe(_Strict):
    networks: Mapping[str, Plan]
    models: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each model's networks, in the order that they are offered a comment. By default one model has them all."""
    seed: int = 1

    def __post_init__(self) -> None:
        names = list(self.networks)
        if not all(name.replace("-", "_").isidentifier() for name in (*names, *self.models)):
            raise ValueError("names of networks and models take letters, digits and hyphens")
        if unknown := {name for networks in self.models.values() for name in networks} - set(names):
            raise ValueError(f"there is no network called {min(unknown)}")
        for number, plan in enumerate(self.networks.values()):
            if late := {*plan.teachers.values(), *filter(None, [plan.student_of])} - set(names[:number]):
                raise ValueError(f"the teacher {min(late)} must be a network that comes before its student")


def read_recipe(name: str) -> Recipe:
    """`name` is a TOML file, or one of the package's recipes."""
    from pydantic import TypeAdapter, ValidationError

    from ...core.comments import explain

    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.toml"
    if not path.is_file():
        known = sorted(path.relative_to(RECIPES).with_suffix("").as_posix() for path in RECIPES.rglob("*.toml"))
        raise ThreadtoneError(f"There is no recipe {name}. Give a TOML file, or one of: {', '.join(known)}.")
    try:
        return TypeAdapter(Recipe).validate_python(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise ThreadtoneError(f"Cannot use the recipe {path}: {reason}.") from None
