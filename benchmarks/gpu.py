"""Check a GPU's results against the CPU's, and time it from text to tuples beside the usual stack.

    python benchmarks/gpu.py [FILE...] [--comments N]

The files are any that `analyze` reads. Without one, the package's own comments are used.
Each measurement is printed as a line of JSON as soon as it is made.
"""

import argparse
import json
import multiprocessing
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from threading import Barrier

import torch
from feeds import passages_of, read_feed, sized

from threadtone.core.analysis import Passage
from threadtone.core.timing import timed
from threadtone.models.analyzer import Analyzer, load_analyzer
from threadtone.models.corpora.examples import example_from
from threadtone.models.metrics.evaluation import evaluate

LEAST_AGREEMENT = 97
_WARM_PASSES, _SAMPLE = 3, 1_000

Load = Callable[..., Analyzer]


def agreement(passages: Sequence[Passage], load: Load) -> dict[str, float]:
    """The GPU's half-precision answers, scored against the CPU's float32 ones."""
    wanted, found = list(load(device="cpu", float32=True).pipe(passages)), list(load(device="cuda").pipe(passages))
    figures = evaluate(list(map(example_from, passages, wanted)), found).figures()
    gap = max(abs((one.sarcasm or 0) - (other.sarcasm or 0)) for one, other in zip(wanted, found, strict=True))
    agreed = {name: round(figures[name], 1) for name in ("tuple_f1", "subject_f1")}
    return {"comments": len(passages), **agreed, "largest_sarcasm_gap": round(gap, 4)}


def seconds_for(analyzer: Analyzer, passages: Sequence[Passage]) -> float:
    started = time.perf_counter()
    deque(analyzer.pipe(passages), maxlen=0)
    return time.perf_counter() - started


def one_process(passages: Sequence[Passage], load: Load) -> dict[str, object]:
    """The first pass meets every word for the first time. The later ones are nearer a worker's steady state."""
    analyzer, count = load(device="cuda"), len(passages)
    analyzer.warm_up()
    torch.cuda.reset_peak_memory_stats()
    first, *later = (round(count / seconds_for(analyzer, passages)) for _ in range(1 + _WARM_PASSES))
    with timed() as stages:
        whole = seconds_for(analyzer, passages)
    middling = sorted(passages, key=lambda passage: len(passage.text))[count // 2 :][:100]
    return {
        "first_pass_per_second": first,
        "later_passes_per_second": later,
        "shares": {stage: round(seconds / whole, 2) for stage, seconds in stages.items()},
        "one_comment_ms": round(1000 * median(seconds_for(analyzer, [passage]) for passage in middling), 1),
        "peak_gpu_gb": round(torch.cuda.max_memory_allocated() / 1e9, 1),
    }


def _first_pass(passages: Sequence[Passage], load: Load, ready: Barrier) -> float:
    analyzer = load(device="cuda")
    analyzer.warm_up()
    ready.wait(timeout=600)
    return seconds_for(analyzer, passages)


def several_processes(passages: Sequence[Passage], load: Load, count: int) -> dict[str, int]:
    """They share the GPU and start together, and each reads all the passages for the first time."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        work = partial(_first_pass, passages, load, manager.Barrier(count))
        slowest = max(future.result() for future in [pool.submit(work) for _ in range(count)])
    return {"processes": count, "first_pass_per_second": round(count * len(passages) / slowest)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--comments", type=int, default=12_000, help="a shorter feed is repeated")
    parser.add_argument("--model", default="default")
    parser.add_argument("--encoders", type=Path)
    parser.add_argument("--processes", type=int, default=4, help="how many share the GPU in one of the timings")
    parser.add_argument("--random-weights", type=Path, help="a folder with XLM-R's config and tokenizer alone")
    options = parser.parse_args()
    passages = passages_of(sized(read_feed(options.files), options.comments))
    load = partial(load_analyzer, options.model, encoders=options.encoders)
    sample = [passage for passage in passages[:: max(1, len(passages) // _SAMPLE)] if passage.text]

    def say(**figures: object) -> None:
        print(json.dumps(figures), flush=True)

    say(device=torch.cuda.get_device_name(), comments=len(passages))
    say(one_process=one_process(passages, load))
    say(several_processes=several_processes(passages, load, options.processes))
    say(agreement=(agreed := agreement(sample, load)))
    from baseline import baseline_rates

    texts = [passage.text for passage in sample]
    say(baseline_per_second=baseline_rates(texts, "cuda", (32, 128), options.random_weights))
    if agreed["tuple_f1"] < LEAST_AGREEMENT:
        raise SystemExit(f"The GPU's tuples agree with the CPU's by less than {LEAST_AGREEMENT} F1.")


if __name__ == "__main__":
    main()
