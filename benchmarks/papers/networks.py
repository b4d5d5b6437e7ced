"""What every trained row shares: word vectors, the training passes, and reading a split in batches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from torch import nn

from threadtone.models.network.encoder import fit_attention_to

from .embedders import Embedder, Lookup, Subwords, Texts
from .epochs import Epochs
from .rows import Job
from .top_tuned import TopTuned
from .vectors import Vectors, learn_vectors, read_vectors

Item, Answer = TypeVar("Item"), TypeVar("Answer")


def static_vectors(job: Job, training: Texts, every: Texts) -> Vectors:
    """A file's vectors cover words that training never sees. Learned ones come from the training text alone."""
    if job.vectors:
        return read_vectors(job.vectors, {word.form.lower() for text in every for word in text})
    return learn_vectors([[word.form for word in text] for text in training], job.recipe.width)


def tuned_embedder(job: Job, training: Texts, every: Texts) -> Embedder:
    """The recipe's transformer, or else static vectors. Training changes either."""
    if job.recipe.encoder:
        folder, tuned = job.encoder_folder(), job.recipe.tuned_layers
        subwords = TopTuned(folder, tuned) if tuned else Subwords(folder)
        fit_attention_to(torch.device(job.device), subwords.transformer)
        return Embedder([subwords])
    return Embedder([Lookup("form", static_vectors(job, training, every))])


def train(
    job: Job,
    network: Any,
    optimizer: Callable[..., torch.optim.Optimizer],
    items: Sequence[Any],
    score_dev: Callable[[], float],
    stage: str = "",
) -> None:
    """`network` has a method `loss`, which takes a batch of `items`. Each item has `words`."""
    recipe, groups = job.recipe, (list[nn.Parameter](), list[nn.Parameter]())
    encoders = [part for part in network.to(job.device).modules() if isinstance(part, Subwords)]
    pretrained = {parameter for part in encoders for parameter in part.parameters()}
    for parameter in network.parameters():
        if parameter.requires_grad:
            groups[parameter in pretrained].append(parameter)
    rates = recipe.learning_rate, recipe.encoder_learning_rate
    stepper = optimizer([{"params": group, "lr": rate} for group, rate in zip(groups, rates, strict=True)])

    def reported(epoch: int) -> float:
        job.say(f"{stage}epoch {epoch}, dev {(score := score_dev()):.1f}")
        return score

    checkpoint = job.progress("checkpoint")
    epochs = Epochs[Any](network, stepper, network.loss, _length, recipe.batch_size, checkpoint, job.seed)
    epochs.train(items, reported, recipe.epochs_for.get(job.row.corpus, recipe.epochs), recipe.patience)


@torch.no_grad()
def in_batches(predict: Callable[[list[Item]], Iterable[Answer]], items: Sequence[Item], size: int) -> list[Answer]:
    """One answer for each item, in order."""
    order, answers = sorted(range(len(items)), key=lambda number: _length(items[number])), dict[int, Answer]()
    for start in range(0, len(order), size):
        numbers = order[start : start + size]
        answers.update(zip(numbers, predict([items[number] for number in numbers]), strict=True))
    return [answers[number] for number in range(len(items))]


def _length(item: Any) -> int:
    return len(item.words)
