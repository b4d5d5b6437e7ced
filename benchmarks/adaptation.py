"""Adapt the shipped model to a domain that it has not seen, OpeNER's English hotel reviews, with a few labels.

    python benchmarks/adaptation.py --data CORPORA --field FIELD.jsonl

Each size starts from a new database, and runs `labels import`, `retrain` and `evaluate --promote` as a user would.
The candidate is scored whatever the gate says, on OpeNER's test split and on a field set of real comments.
Run it on an idle machine. It writes the figures as JSON and the curve as SVG.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import cpu_count

from threadtone.core.settings import load_settings
from threadtone.models.analyzer import Analyzer, load_analyzer
from threadtone.models.corpora.examples import Example, example_from
from threadtone.models.corpora.files import CorpusFiles
from threadtone.models.corpora.semeval import read_semeval
from threadtone.models.metrics.evaluation import evaluate
from threadtone.models.metrics.sf1 import sf1

from field_sets import read_field

ROOT, CORPUS = Path(__file__).parents[1], "opener_en"
FIELD_FIGURES = ("verdict_f1", "tuple_f1", "subject_f1", "subtext_auc")

Point = dict[str, Any]


def scores(model: Analyzer, hotels: Mapping[str, Example], field: Sequence[Example]) -> Point:
    answers = zip(hotels, model.pipe(each.passage for each in hotels.values()), strict=True)
    graphs = sf1(hotels, {key: example_from(hotels[key].passage, analysis) for key, analysis in answers})
    figures = evaluate(field, list(model.pipe(each.passage for each in field))).figures()
    kept = {name: round(figures[name], 1) for name in FIELD_FIGURES if name in figures}
    return {"version": model.version, "sf1": round(graphs["f1"], 1), "field": kept}


def adapt(sentences: Sequence[object], folder: Path, model: str, steps: int | None) -> Point:
    """Leaves the candidate in `folder / "model"`."""

    def run(*arguments: str) -> tuple[str, int]:
        started, command = time.perf_counter(), [str(Path(sys.executable).with_name("threadtone")), *arguments]
        printed = subprocess.check_output([*command, "--db=labels.db"], cwd=folder, text=True)
        return printed, round(time.perf_counter() - started)

    (folder / "labels.json").write_text(json.dumps(sentences))
    run("labels", "import", "--random", "labels.json")
    common = [f"--model={model}", "--device=cpu", "--json"]
    made, training = run("retrain", "--min-new=0", *common, *([f"--steps={steps}"] if steps else []))
    judged, judging = run("evaluate", "--promote", *common)
    run("models", "export", json.loads(made)["version"] or sys.exit(made), "model")
    recipe, verdict = json.loads((folder / "model" / "history.json").read_bytes())["recipe"], json.loads(judged)
    return {
        "retrain_seconds": training,
        "gate_seconds": judging,
        "gate": verdict["outcome"],
        "reason": verdict["reason"],
        "recipe": recipe,
    }


def curve(points: Sequence[Point]) -> str:
    """On a white ground, so that it reads on a dark page too."""
    left, right, top, bottom = 50, 600, 50, 290
    series = {
        "Hotel reviews, SF1": ("#1763bd", [each["sf1"] for each in points]),
        "Real comments, verdict F1": ("#b04e00", [each["field"]["verdict_f1"] for each in points]),
    }
    values = [value for _, each in series.values() for value in each]
    low, high = 10 * int(max(min(values) - 3, 0) // 10), 10 * int((max(values) + 3) // 10 + 1)
    xs = [round(left + 20 + (right - left - 30) * each["labels"] / points[-1]["labels"]) for each in points]

    def y_of(value: float) -> int:
        return round(bottom - (bottom - top) * (value - low) / (high - low))

    def text(x: int, y: int, words: object, fill: str = "#5b6575", anchor: str = "middle") -> str:
        return f'<text x="{x}" y="{y}" fill="{fill}" text-anchor="{anchor}">{words}</text>'

    parts = [text((left + right) // 2, bottom + 42, "Labelled hotel sentences")]
    parts += [text(x, bottom + 20, each["labels"]) for x, each in zip(xs, points, strict=True)]
    for tick in range(low, high + 1, 10):
        parts += [f'<path d="M{left} {y_of(tick)}H{right}" stroke="#e1e4ea"/>', text(30, y_of(tick) + 4, tick)]
    highest = list(map(max, *(each for _, each in series.values())))
    for number, (name, (colour, each)) in enumerate(series.items()):
        line = " ".join(f"{x},{y_of(value)}" for x, value in zip(xs, each, strict=True))
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(text(left + 180 * number, 26, f"● {name}", colour, "start"))
        for x, value, most in zip(xs, each, highest, strict=True):
            parts.append(f'<circle cx="{x}" cy="{y_of(value)}" r="4" fill="{colour}"/>')
            parts.append(text(x, y_of(value) + (-10 if value == most else 19), value, colour))
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 630 345" width="630" style="font:13px sans-serif">'
    return "\n".join([opening, '<rect width="630" height="345" fill="#fff"/>', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="a folder of the public corpora, in place of fetching them")
    parser.add_argument("--field", type=Path, required=True, help="labelled real comments, to measure forgetting")
    parser.add_argument("--labels", type=int, nargs="+", default=[50, 200, 500])
    parser.add_argument("--model", default="default")
    parser.add_argument("--steps", type=int, help="in place of retrain's default")
    parser.add_argument("--seed", type=int, default=1, help="which sentences are labelled")
    parser.add_argument("--out", type=Path, default=ROOT / "benchmarks" / "adaptation.json")
    parser.add_argument("--svg", type=Path, default=ROOT / "docs" / "adaptation.svg")
    given = parser.parse_args()

    files = CorpusFiles(given.data)
    model = str(Path(given.model).resolve()) if Path(given.model).exists() else given.model
    sentences = json.loads(files.text(f"opinions/{CORPUS}/train.json"))
    random.Random(given.seed).shuffle(sentences)
    tests = read_semeval(files.path(f"opinions/{CORPUS}/test.json")), read_field(given.field)
    load = partial(load_analyzer, device="cpu", encoders=load_settings().encoders)
    shipped = load(model)
    # A user's machine has built the model that it runs.
    shipped.warm_up()
    points = [{"labels": 0, **scores(shipped, *tests)}]
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=ROOT, text=True).strip()
    result = {"corpus": CORPUS, "seed": given.seed, "commit": commit, "cores": cpu_count(), "points": points}
    print(json.dumps(points[0]), flush=True)
    for size in sorted(given.labels):
        with TemporaryDirectory() as folder:
            run = adapt(sentences[:size], Path(folder), model, given.steps)
            points.append({"labels": size, **scores(load(Path(folder, "model")), *tests), **run})
        print(json.dumps(points[-1]), flush=True)
        given.out.write_text(json.dumps(result, indent=2) + "\n")
        given.svg.write_text(curve(points), encoding="utf-8")


if __name__ == "__main__":
    main()
