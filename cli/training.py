"""The commands that train and score models."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import ThreadtoneError
from ..core.extras import need_extra
from .options import DeviceOption, EncodersOption, settings_from
from .terminal import print_json, progress_bar, say, warn

if TYPE_CHECKING:
    from ..models.training.loop import Report

commands = typer.Typer()


@commands.command()
def train(
    recipe: Annotated[str, typer.Argument(help="A TOML file, or a recipe of the package such as shipped or small.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the model.", show_default="runs/RECIPE")] = None,
    data: Annotated[
        Path | None, typer.Option(help="A folder of the public corpora, in place of fetching them.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Train only this network. Can be repeated.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**32, help="Replaces the recipe's seed.")] = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Train a model from a recipe. Run it again to resume from the last checkpoint."""
    need_extra("torch", "Training")
    from ..models.training.recipe import read_recipe

    wanted, settings = read_recipe(recipe), settings_from(device=device, encoders=encoders)
    from ..models.corpora.catalog import catalog
    from ..models.corpora.files import CorpusFiles
    from ..models.runtime.devices import choose_device
    from ..models.training.run import Run

    wanted = wanted if seed is None else replace(wanted, seed=seed)
    folder, corpora = out or Path("runs", Path(recipe).stem), catalog(CorpusFiles(data))
    with progress_bar() as bar:
        task = bar.add_task("Reading the corpora", total=None)

        def report(network: str, now: "Report") -> None:
            bar.update(task, description=network, completed=now.step, total=now.steps)
            if now.figures:
                figures = ", ".join(f"{name} {value:.1f}" for name, value in now.figures.items())
                say(f"{network}, step {now.step:,} of {now.steps:,}, on the dev set: {figures}")

        try:
            models = Run(wanted, folder, corpora, choose_device(settings.device), settings.encoders, report).train(
                only or ()
            )
        except OSError as error:
            raise ThreadtoneError(f"Cannot train in {folder}: {error}.") from error
    for model in models:
        say(f"Ready: --model {model.parent if model.stem == 'default' else model}")


@commands.command()
def score(
    gold: Annotated[Path, typer.Argument(help="The right opinions, in SemEval-2022's JSON or in CoNLL-U.")],
    predicted: Annotated[Path, typer.Argument(help="Opinions for the same sentences.")],
    against: Annotated[
        Path | None, typer.Option(help="Another system's opinions. Adds p-values for PREDICTED being better.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="How JSON opinions become arcs, for uf1 and lf1.")] = "head_first",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score opinion graphs with SemEval-2022's sentiment graph F1, and the metrics of Barnes et al. (2021)."""
    from ..models.corpora.conllu import read_sentences
    from ..models.corpora.encodings import encoding_named
    from ..models.corpora.sentences import with_syntax
    from ..models.metrics.sf1 import Tally, tally

    wanted = read_sentences(gold)

    def counted(path: Path) -> Tally:
        sentences, arcs = with_syntax(read_sentences(path), wanted), encoding_named(encoding, wanted)
        if (gold.suffix == ".conllu") != (path.suffix == ".conllu"):
            fits = [each.graph == arcs.encode(each) for each in (*wanted, *sentences) if each.graph]
            if sum(fits) < len(fits) / 2:
                warn(f"The CoNLL-U's arcs are not {encoding}, so uf1 and lf1 are too low. Name theirs with --encoding.")
        return tally(wanted, sentences, arcs)

    found = counted(predicted)
    figures, p_values = found.figures(), found.p_values(counted(against)) if against else {}
    if as_json:
        rounded = {name: round(value, 3) for name, value in figures.items()}
        print_json(rounded | {f"{name}_p": value for name, value in p_values.items()})
        return
    for name, value in figures.items():
        say(f"{name:<19}{value:5.1f}" + (f"  p = {p_values[name]:.4f}" if name in p_values else ""))
