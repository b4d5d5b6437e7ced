"""Check a GPU's results against the CPU's, and time it from text to tuples beside the usual stack.

    python benchmarks/gpu.py [PASSAGES.jsonl]

The file has the shape that `threadtone predict` reads. Without one, the package's own comments are used.
"""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from threadtone.core.analysis import Passage
from threadtone.core.timing import timed
from threadtone.models.analyzer import load_analyzer
from threadtone.models.corpora.examples import example_from
from threadtone.models.corpora.written import written
from threadtone.models.metrics.evaluation import evaluate

from baseline import baseline_rates

LEAST_AGREEMENT = 97


def agreement(passages: Sequence[Passage], model: str, encoders: Path | None) -> dict[str, float]:
    """The GPU's half-precision answers, scored against the CPU's float32 ones."""
    wanted = list(load_analyzer(model, device="cpu", encoders=encoders, float32=True).pipe(passages))
    found = list(load_analyzer(model, device="cuda", encoders=encoders).pipe(passages))
    figures = evaluate(list(map(example_from, passages, wanted)), found).figures()
    gap = max(abs((one.sarcasm or 0) - (other.sarcasm or 0)) for one, other in zip(wanted, found, strict=True))
    return {name: round(figures[name], 1) for name in ("tuple_f1", "subject_f1")} | {
        "largest_sarcasm_gap": round(gap, 4)
    }


def throughput(passages: Sequence[Passage], model: str, encoders: Path | None) -> dict[str, object]:
    """A worker's first pass meets every word for the first time. The second is nearer its steady state."""
    analyzer, figures = load_analyzer(model, device="cuda", encoders=encoders), dict[str, object]()
    analyzer.warm_up()
    for name in ("first_pass", "second_pass"):
        with timed() as stages:
            started = time.perf_counter()
            list(analyzer.pipe(passages))
            figures[f"{name}_per_second"] = round(len(passages) / (time.perf_counter() - started))
        figures[f"{name}_seconds"] = {stage: round(seconds, 2) for stage, seconds in stages.items()}
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--encoders", type=Path)
    parser.add_argument("--random-weights", type=Path, help="a folder with XLM-R's config and tokenizer alone")
    options = parser.parse_args()
    if options.file:
        rows = map(json.loads, options.file.read_bytes().splitlines())
        passages = [Passage(row["text"], row.get("parent"), row.get("title")) for row in rows]
    else:
        passages = [example.passage for example in written("natural", "train")]
    texts = [passage.text for passage in passages[:: max(1, len(passages) // 2_000)] if passage.text]
    agreed = agreement(passages[:: max(1, len(passages) // 500)], options.model, options.encoders)
    report = {
        "device": torch.cuda.get_device_name(),
        "comments": len(passages),
        "agreement": agreed,
        **throughput(passages, options.model, options.encoders),
        "baseline_per_second": baseline_rates(texts, "cuda", (32, 128), options.random_weights),
    }
    print(json.dumps(report, indent=2))
    if agreed["tuple_f1"] < LEAST_AGREEMENT:
        raise SystemExit(f"The GPU's tuples agree with the CPU's by less than {LEAST_AGREEMENT} F1.")
