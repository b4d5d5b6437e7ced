"""The product's own network, trained by one of the package's recipes."""

from dataclasses import replace

from threadtone.core.errors import ThreadtoneError
from threadtone.models.corpora.catalog import Corpora, catalog
from threadtone.models.runtime.reader import Reader
from threadtone.models.runtime.torch_engine import torch_reader
from threadtone.models.training.loop import Report
from threadtone.models.training.recipe import read_recipe
from threadtone.models.training.run import Run

from .rows import Job


def trained(job: Job) -> tuple[Reader, Corpora, str]:
    """With the name of the row's corpus as the network reads it, such as `figlang2020_alone`.

    A recipe's rows share one folder, so a network that serves several corpora is trained once.
    """

    def report(_: str, now: Report) -> None:
        if now.figures:
            job.say(f"step {now.step}, dev {', '.join(f'{name} {value:.1f}' for name, value in now.figures.items())}")

    recipe, name = replace(read_recipe(job.recipe.plan), seed=job.seed), job.recipe.network
    views = recipe.networks[name].dev
    if not (view := next((each for each in views if each.startswith(job.row.corpus)), None)):
        raise ThreadtoneError(f"{job.row.recipe} is for {', '.join(views)}, and not for {job.row.corpus}.")
    folder, corpora = job.runs / f"{job.row.recipe}--{job.seed}" / job.inputs, catalog(job.files)
    Run(recipe, folder, corpora, job.device, job.encoders, report).train([name])
    return torch_reader(folder / f"{name}.safetensors", job.device, job.encoders), corpora, view
