"""How far the counts are from the truth: the figures behind `core/flags.py` and `core/intervals.py`.

    python benchmarks/counts.py --data FOLDER [--model NAME] [--field FILE]...

It reads the held-out real threads. For each flag and intent it prints how many comments have it, how many are counted,
and the level at which the two would agree. A field set is only checked. It then measures the error of net sentiment.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from threadtone import Analysis, Passage
from threadtone.core.analysis import INTENTS, Model
from threadtone.core.flags import LEVELS, is_raised
from threadtone.core.intervals import MOOD_ERROR, SUBJECT_ERROR, net_interval
from threadtone.core.names import name_key
from threadtone.core.stances import side_taken
from threadtone.models.analyzer import load_analyzer
from threadtone.models.corpora.catalog import catalog
from threadtone.models.corpora.examples import Example
from threadtone.models.corpora.files import CorpusFiles
from threadtone.models.metrics.evaluation import truth
from threadtone.storage.counts.stances import SIGNS, sign

FEWEST, LARGE, RESAMPLES = 8, 30, 1_000

Signs = tuple[int | None, int | None]
"""A comment's true sign and the counted one. None is no stance."""


def print_rates(title: str, truths: Sequence[dict[str, float]], analyses: Sequence[Analysis]) -> None:
    """A truth is 1, 0, or NaN for unsure."""
    for name in LEVELS:
        pairs = [(t[name], a) for t, a in zip(truths, analyses, strict=True) if name in t and getattr(a, name)]
        if pairs:
            given, chances = np.array([(true, getattr(each, name)) for true, each in pairs]).T
            true = int(np.nansum(given))
            counted = sum(is_raised(name, getattr(each, name), each.network) for _, each in pairs)
            print(
                f"{title:10} {name:9} of {len(pairs):5}: true {true:4}, unsure {np.isnan(given).sum():3}, "
                f"counted {counted:4}, over 0.5 {(chances > 0.5).sum():4}, "
                f"level {np.sort(chances)[::-1][max(true - 1, 0)]:.2f}"
            )


def truths_of(example: Example) -> dict[str, float]:
    if not example.intents:
        return {}
    flags = {flag: truth(example, flag) for flag in LEVELS.keys() - INTENTS}
    return flags | dict(zip(INTENTS, example.intents, strict=True))


def field_truths(row: dict[str, Any]) -> dict[str, float]:
    flags = {flag: {1: 1.0, 0: np.nan, -1: 0.0}[row[flag]] for flag in LEVELS.keys() - INTENTS}
    return flags | {intent: float(intent in row["intents"]) for intent in INTENTS if "intents" in row}


def by_subject(examples: Sequence[Example], analyses: Sequence[Analysis]) -> Iterator[tuple[str, Signs]]:
    """A subject is pooled over all the threads that have it. Where no stance is likely enough, opinions count."""
    for example, analysis in zip(examples, analyses, strict=True):
        for wanted in (each for each in example.stances or () if each.is_name):
            keys = tuple(map(name_key, wanted.spellings))
            side = side_taken(each for each in analysis.stances if name_key(each.name).startswith(keys))
            opinions = (each for each in analysis.opinions if name_key(each.about or "").startswith(keys))
            counted = SIGNS[side.polarity] if side else _leaning(each.meant for each in opinions)
            yield keys[0], (SIGNS[wanted.polarity] if wanted.polarity else None, counted)


def by_thread(examples: Sequence[Example], analyses: Sequence[Analysis]) -> Iterator[tuple[str, Signs]]:
    """Whole comments, whatever they are about."""
    for example, analysis in zip(examples, analyses, strict=True):
        if example.opinions is not None and example.passage.title:
            true = _leaning(each.meant or each.polarity for each in example.opinions)
            yield example.passage.title, (true, _leaning(each.meant for each in analysis.opinions))


def _leaning(polarities: Iterable[str]) -> int | None:
    signs = [SIGNS[each] for each in polarities]
    return sign(sum(signs)) if signs else None


def print_error(title: str, signs: Iterable[tuple[str, Signs]], in_use: float, labelled_share: float = 0) -> None:
    """The error is the root mean square over the large groups. With `labelled_share`, that share of the counted
    comments is first set right, and missed ones stay missed."""
    groups, random = defaultdict(list), Random(0)
    for key, (true, counted) in signs:
        is_labelled = counted is not None and random.random() < labelled_share
        groups[key].append((true, true if is_labelled else counted, is_labelled))
    rows = []
    for group in groups.values():
        true, shown = ([each[side] for each in group if each[side] is not None] for side in (0, 1))
        if shown and len(true) >= FEWEST:
            labelled = sum(counted is not None and is_labelled for _, counted, is_labelled in group)
            low, high = net_interval(len(shown), shown.count(1), shown.count(-1), labelled, in_use)
            rows.append((np.mean(true) - np.mean(shown), len(true), low <= np.mean(true) <= high))
    table = np.array(rows)
    large = table[table[:, 1] >= LARGE]
    draws = np.sqrt((np.random.default_rng(0).choice(large[:, 0], (RESAMPLES, len(large))) ** 2).mean(1))
    print(
        f"{title}: error {np.sqrt((large[:, 0] ** 2).mean()):.2f} ({np.quantile(draws, 0.025):.2f} to "
        f"{np.quantile(draws, 0.975):.2f}), {in_use} in use. The interval holds for {table[:, 2].sum():.0f} of "
        f"{len(table)}, and for {large[:, 2].sum():.0f} of the {len(large)} with {LARGE} comments or more."
    )


def measure(model: Model, data: Path | None, fields: Sequence[Path]) -> None:
    corpora = catalog(CorpusFiles(data))
    examples = [*corpora("threads", "dev"), *corpora("threads", "test")]
    analyses = list(model.pipe(example.passage for example in examples))
    for network in sorted({each.network or "" for each in analyses}):
        own = [number for number, each in enumerate(analyses) if each.network == network]
        print_rates(network, [truths_of(examples[n]) for n in own], [analyses[n] for n in own])
    for path in fields:
        rows = list(map(json.loads, path.read_bytes().splitlines()))
        read = list(model.pipe(Passage(row["text"], row["parent"], row["title"]) for row in rows))
        print_rates(path.stem, list(map(field_truths, rows)), read)
    for share in (0, 0.5, 1):
        print_error(f"Subjects, {share:.0%} labelled", by_subject(examples, analyses), SUBJECT_ERROR, share)
    print_error("Whole comments", by_thread(examples, analyses), MOOD_ERROR)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="default")
    parser.add_argument("--data", type=Path, help="a folder of the public corpora, in place of fetching them")
    parser.add_argument("--field", type=Path, action="append", default=[], help="labelled real comments")
    options = parser.parse_args()
    measure(load_analyzer(options.model, device="cpu"), options.data, options.field)
