"""Time `threadtone analyze` from start to exit with each shipped model, beside the usual stack, in one run on a CPU.

    python benchmarks/speed.py FILE... [--keep FOLDER]

Each model fills a new SQLite file. Run it on an idle machine.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from threadtone import Comment
from threadtone.sources.files.reader import read_comments

MODELS = ("default", "fast")


def seconds(*arguments: str | Path) -> float:
    started, program = time.perf_counter(), Path(sys.executable).with_name("threadtone")
    subprocess.run([program, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure(files: list[Path], sample: int, folder: Path) -> dict[str, object]:
    texts = sorted((row.text for path in files for row in read_comments(path) if isinstance(row, Comment)), key=len)
    rates = {}
    for model in MODELS:
        # Engines are built once on a machine, which is not what is timed.
        seconds("models", "fetch", f"--model={model}")
        analyze = ("analyze", *files, f"--model={model}", "--device=cpu", "--db", folder / f"{model}.db")
        rates[model] = len(texts) / seconds(*analyze)
    from baseline import baseline_rates

    # Evenly over the lengths, since a few long texts would decide a random sample's time.
    worded = list(filter(None, texts))
    drawn = [worded[int((number + 0.5) * len(worded) / sample)] for number in range(sample)]
    baseline = baseline_rates(drawn, "cpu", (1, 4, 16))
    return {
        "comments": len(texts),
        "baseline_per_second": baseline,
        "analyze_per_second": {model: round(rate, 1) for model, rate in rates.items()},
        "times_the_baseline": {model: round(rate / max(baseline.values()), 1) for model, rate in rates.items()},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=150, help="how many comments the baseline reads")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the databases")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        (place := options.keep or Path(scratch)).mkdir(exist_ok=not options.keep)
        print(json.dumps(measure(options.files, options.sample, place), indent=2))
