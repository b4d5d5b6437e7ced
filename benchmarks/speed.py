"""Time `threadtone analyze` beside the usual stack and beside the bare int8 encoder, in one run on a CPU.

    python benchmarks/speed.py FILE...

It uses the default model and a new SQLite file. Run it on an idle machine.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from threadtone import Comment, Passage
from threadtone.models.analyzer import load_analyzer
from threadtone.models.hub import TOKENIZER
from threadtone.models.manifest import read_manifest
from threadtone.models.runtime.onnx_engine import OnnxEncoder, built_folder
from threadtone.models.text.tokens import WordTokenizer
from threadtone.models.text.windows import readings_of
from threadtone.sources.files.reader import read_comments


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(*arguments: str | Path) -> str:
    return subprocess.check_output(
        [Path(sys.executable).with_name("threadtone"), *arguments, "--device=cpu"], text=True
    )


def bare_encoder_rate(texts: Sequence[str]) -> float:
    """The first network's encoder alone, on every window of each text, already tokenised."""
    folder = built_folder(read_manifest("default").networks[0], None)
    encoder, tokenizer = OnnxEncoder(folder), WordTokenizer(folder / TOKENIZER)
    windows = [each.own for readings in readings_of(list(map(Passage, texts)), tokenizer) for each in readings]
    return len(texts) / seconds(lambda: list(map(len, encoder.each(windows))))


def growth(texts: Sequence[str]) -> dict[str, float]:
    """How much longer ten times the work takes. Each timing has a new analyzer, and so an empty cache."""

    def time_of(passages: Sequence[str]) -> float:
        analyzer = load_analyzer(device="cpu")
        analyzer.warm_up()
        return seconds(lambda: list(analyzer.pipe(passages)))

    tenth, long = len(texts) // 10, "\n".join(texts)[:100_000]
    tenths = sum(time_of(texts[start * tenth : (start + 1) * tenth]) for start in range(10))
    parts = sum(time_of([long[start : start + len(long) // 10]]) for start in range(0, len(long), len(long) // 10))
    return {
        "ten_times_the_comments": round(10 * time_of(texts[: 10 * tenth]) / tenths, 1),
        "ten_times_the_length": round(10 * time_of([long]) / parts, 1),
    }


def measure(files: list[Path], sample: int, folder: Path) -> dict[str, object]:
    texts = [row.text for path in files for row in read_comments(path) if isinstance(row, Comment)]
    worded = list(filter(None, texts))
    drawn = random.Random(0).sample(worded, min(len(worded), 2_000))
    # Engines are built once on a machine, which is not what is timed.
    load_analyzer(device="cpu").warm_up()
    (folder / "one.jsonl").write_text(json.dumps({"id": 1, "text": "Works well, but the fan is loud."}))
    first_result = seconds(lambda: command("predict", folder / "one.jsonl"))
    ours = len(texts) / seconds(lambda: command("analyze", *files, "--db", folder / "timed.db"))
    bare = bare_encoder_rate(texts)
    stages = json.loads(command("benchmark", *files, "--json"))
    scaling = growth(drawn)
    from baseline import baseline_rates

    baseline = baseline_rates(drawn[:sample], "cpu", (1, 4, 16))
    return {
        "comments": len(texts),
        "analyze_per_second": round(ours, 1),
        "bare_encoder_per_second": round(bare, 1),
        "baseline_per_second": baseline,
        "times_the_baseline": round(ours / max(baseline.values()), 1),
        "share_of_bare_encoder": round(ours / bare, 2),
        "first_predict_seconds": round(first_result, 2),
        **scaling,
        "benchmark_command": stages,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=400, help="how many random comments the baseline reads")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(json.dumps(measure(options.files, options.sample, Path(scratch)), indent=2))
