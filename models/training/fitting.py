"""From examples to one trained and calibrated network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ..corpora.examples import Example
from ..corpora.topics import topics_for
from ..hub import TOKENIZER, encoder_folder
from ..metrics.evaluation import evaluate
from ..metrics.stances import stance_figures
from ..network.module import Network
from ..runtime.reader import Reader
from ..runtime.torch_engine import TorchEngine
from ..spec import Arrays, Spec
from ..text.tokens import WordTokenizer
from .calibration import calibrate
from .feed import Corpus
from .imitation import Teacher
from .loop import Report, Trainer
from .recipe import Stage
from .topics import fit_topics

_CHECKING_THRESHOLD = 0.4


@dataclass(frozen=True)
class Material:
    corpora: Mapping[str, Corpus]
    """Those that the stages name. None is empty."""
    dev: Sequence[Example]
    natural_dev: Sequence[Example] = ()
    topical: Sequence[Example] = ()
    """More examples, for the topics alone."""
    teaches_topics: bool = True


def fit(
    spec: Spec,
    stages: Sequence[Stage],
    material: Material,
    *,
    start: Arrays | None = None,
    teacher: Teacher | None = None,
    blend: float = 1,
    seed: int = 1,
    device: str = "cpu",
    encoders: Path | None = None,
    checkpoint: Path | None = None,
    report: Callable[[Report], None] = lambda _: None,
) -> tuple[Spec, Arrays]:
    """Train a network, from the weights `start` if given. Gives the arguments of `network_bytes`.

    Only the share `blend` of the change from `start` is kept.
    """
    torch.manual_seed(seed)
    folder = encoder_folder(spec, encoders)
    network, tokenizer = Network(spec, folder).to(device), WordTokenizer(folder / TOKENIZER)
    if start:
        network.set_weights(start)
    examples = [example for corpus in material.corpora.values() for example in corpus.examples]
    if teacher:
        teacher.hand_down(network, spec := teacher.spec_for(spec))
    else:
        topics = topics_for(examples if material.teaches_topics else (), spec.topics)
        spec = replace(spec, outputs=tuple(sorted({*spec.outputs, *_outputs(examples)})), topics=topics)
        if not start:
            spec = replace(spec, calibration=replace(spec.calibration, threshold=_CHECKING_THRESHOLD))
    reader = Reader(spec, tokenizer, TorchEngine(network, mixed=True))

    def score_dev() -> dict[str, float]:
        analyses = reader([example.passage for example in material.dev])
        return evaluate(material.dev, analyses).figures() | stance_figures(material.dev, analyses)

    Trainer(network, tokenizer, material.corpora, score_dev, seed, checkpoint, report, teacher).train(stages)
    if start and blend < 1:
        learnt = network.weights()
        network.set_weights(
            {name: blend * learnt[name] + (1 - blend) * start.get(name, learnt[name]) for name in learnt}
        )
    if teacher:
        calibration = calibrate(reader, (), material.natural_dev)
        return replace(spec, calibration=calibration), {**teacher.beside, **network.weights()}
    calibration = calibrate(reader, material.dev, material.natural_dev)
    embeddings = network.encoder.transformer.get_input_embeddings().weight.detach().cpu()
    topical = [*examples, *material.topical] if spec.topics else []
    tables = fit_topics(topical, spec.topics, tokenizer, embeddings, start or {})
    return replace(spec, calibration=calibration), {**(start or {}), **network.weights(), **tables}


def _outputs(examples: Iterable[Example]) -> set[str]:
    outputs: set[str] = set()
    for example in examples:
        outputs.update(example.labels)
        outputs.update(name for name in ("stances", "intents") if getattr(example, name))
        if example.stances:
            outputs.add("unnamed")
        if example.opinions and example.named:
            outputs.add("about")
        if any(opinion.meant for opinion in example.opinions or ()):
            outputs.add("meant")
    return outputs
