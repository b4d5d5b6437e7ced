"""The figures of the model card: a model on held-out comments, each figure with its 95% bootstrap interval.

    python benchmarks/accuracy.py [--model NAME] [--data FOLDER] [--field FILE]... [PART...]

`sets` scores our own test splits and the field sets. `threads` scores stances and intents on real threads, and
needs --data. `context` gives sarcasm the true parent and a shuffled one. `pairs` compares replies that differ only in
the parent. `calibration` bins the probabilities. `int8` compares the engines on the dev split and the field sets.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from random import Random

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from threadtone import Analysis, Stance
from threadtone.models.analyzer import Analyzer, load_analyzer
from threadtone.models.corpora.catalog import Corpora, catalog
from threadtone.models.corpora.examples import Example, Split
from threadtone.models.corpora.files import CorpusFiles
from threadtone.models.corpora.opinions import diaasq_stances
from threadtone.models.metrics.evaluation import Evaluation, evaluate, right_verdicts, truth
from threadtone.models.metrics.stances import stance_figures, stances_on

from field_sets import read_field

SETS = ("natural", "rich", "relabelled")
FLAGS = ("subtext", "sarcasm")
Figures = dict[str, object]


@dataclass
class Bench:
    model: str
    files: CorpusFiles
    fields: dict[str, list[Example]]

    @cached_property
    def corpora(self) -> Corpora:
        return catalog(self.files)

    @cached_property
    def analyzer(self) -> Analyzer:
        return load_analyzer(self.model, device="cpu")

    def examples(self, names: Sequence[str], split: Split) -> list[Example]:
        return [example for name in names for example in self.corpora(name, split)]

    def evaluation(self, examples: Sequence[Example], analyzer: Analyzer | None = None) -> Evaluation:
        return evaluate(examples, list((analyzer or self.analyzer).pipe(example.passage for example in examples)))


def sets(bench: Bench) -> Figures:
    report, baselines = Figures(), {flag: _bag_of_characters(bench.examples(SETS, "train"), flag) for flag in FLAGS}
    groups = defaultdict[str, list[Example]](list, bench.fields)
    for name in SETS:
        for example in bench.corpora(name, "test"):
            groups[f"{name} {example.language if example.language in ('en', 'zh') else 'other'}"].append(example)
    for name, examples in groups.items():
        found = bench.evaluation(examples)
        figures, intervals = found.figures(), found.intervals()
        report[name] = {
            "comments": len(examples),
            **{figure: _shown(value, intervals[figure]) for figure, value in figures.items()},
            **{f"{flag}_auc_tfidf": baselines[flag](examples) for flag in FLAGS if f"{flag}_auc" in figures},
        }
    return report


def threads(bench: Bench) -> Figures:
    """Beside the model's stances, those that its opinions alone would give. People labelled DiaASQ."""
    report = Figures()
    groups = {language: bench.corpora(f"threads@{language}", "test") for language in ("en", "zh")}
    groups["other languages"] = bench.corpora("other_languages", "test")
    for group, examples in (groups | {"diaasq en": list(diaasq_stances(bench.files))}).items():
        analyses = list(bench.analyzer.pipe(example.passage for example in examples))
        figures = evaluate(examples, analyses).figures() | stance_figures(examples, analyses)
        figures["stance_f1_by_opinions"] = stance_figures(examples, list(map(_by_opinions, analyses)))["stance_f1"]
        report[group] = {"comments": len(examples)} | {name: round(value, 1) for name, value in figures.items()}
    return report


def _by_opinions(analysis: Analysis) -> Analysis:
    leanings = Counter[str]()
    for opinion in analysis.opinions:
        leanings[opinion.about or ""] += {"positive": 1, "negative": -1, "neutral": 0}[opinion.meant]
    return Analysis(stances=tuple(Stance(name, n > 0, n < 0, n == 0) for name, n in leanings.items() if name))


def context(bench: Bench) -> Figures:
    """Parents are shuffled among the replies of one language, so that a wrong language gives nothing away."""
    report = Figures()
    for name in ("multipico", "fanchuan", "pairs"):
        replies = [example for example in bench.corpora(name, "test") if example.passage.parent]
        parents = defaultdict[str | None, list[str | None]](list)
        for example in Random(0).sample(replies, len(replies)):
            parents[example.language].append(example.passage.parent)
        shuffled = [replace(e, passage=replace(e.passage, parent=parents[e.language].pop())) for e in replies]
        true, control = bench.evaluation(replies), bench.evaluation(shuffled)
        gains = [
            a["sarcasm_auc"] - b["sarcasm_auc"] for a, b in zip(true.resamples(), control.resamples(), strict=True)
        ]
        one, other = (each.figures()["sarcasm_auc"] for each in (true, control))
        report[name] = {
            "replies": len(replies),
            "true_parent": round(one, 1),
            "shuffled_parent": round(other, 1),
            "gain": _shown(one - other, np.percentile(gains, [2.5, 97.5]).tolist()),
        }
    return report


def pairs(bench: Bench) -> Figures:
    trained = {example.passage.text for example in bench.examples((*SETS, "pairs"), "train")}
    scores, examples = defaultdict[str, dict[float, float]](dict), bench.corpora("pairs", "test")
    for example, analysis in zip(examples, bench.analyzer.pipe(e.passage for e in examples), strict=True):
        if example.passage.parent and example.passage.text not in trained:
            scores[example.passage.text][truth(example, "sarcasm")] = analysis.sarcasm or 0
    wins = np.array([both[1] > both[0] for both in scores.values() if 0 in both and 1 in both]) * 100
    draws = np.random.default_rng(0).choice(wins, (1_000, len(wins))).mean(1)
    return {"pairs": len(wins), "sarcastic_higher": _shown(wins.mean(), np.percentile(draws, [2.5, 97.5]).tolist())}


def calibration(bench: Bench) -> Figures:
    """On the real threads. Each row of a kind is a probability that was given, and whether it came true."""
    examples = bench.corpora("threads", "test")
    pairs = list(zip(examples, bench.analyzer.pipe(example.passage for example in examples), strict=True))
    kinds = {flag: [(getattr(a, flag) or 0, truth(e, flag)) for e, a in pairs] for flag in FLAGS}
    kinds["confidence"] = [
        (opinion.confidence, right)
        for example, analysis in pairs
        if example.opinions is not None
        for opinion, right in zip(analysis.opinions, right_verdicts(example, analysis), strict=True)
    ]
    kinds["stance"] = [
        (max(getattr(each, side) for each in given), wanted.polarity == side)
        for example, analysis in pairs
        for wanted in example.stances or ()
        if wanted.is_name and (given := stances_on(wanted, analysis))
        for side in ("positive", "negative")
    ]
    return {kind: _binned(np.array(rows, float)) for kind, rows in kinds.items()}


def _binned(rows: np.ndarray) -> list[str]:
    rows = rows[~np.isnan(rows[:, 1])]
    bins = np.minimum(rows[:, 0] * 5, 4).astype(int)
    parts = (rows[bins == number] for number in np.unique(bins))
    return [f"given {part[:, 0].mean():.2f}, true {part[:, 1].mean():.2f}, of {len(part)}" for part in parts]


def int8(bench: Bench) -> Figures:
    report, exact = Figures(), load_analyzer(bench.model, device="cpu", float32=True)
    for group, examples in {"dev": bench.examples(SETS, "dev"), **bench.fields}.items():
        fast, slow = bench.evaluation(examples).figures(), bench.evaluation(examples, exact).figures()
        report[group] = {name: f"int8 {fast[name]:.1f}, float32 {slow[name]:.1f}" for name in fast}
    return report


def _bag_of_characters(train: Sequence[Example], flag: str) -> Callable[[Sequence[Example]], float]:
    """A baseline that reads no context. Gives the function that scores its AUC."""

    def columns(examples: Sequence[Example]) -> tuple[list[str], list[float]]:
        sure = [example for example in examples if not np.isnan(truth(example, flag))]
        return [example.passage.text for example in sure], [truth(example, flag) for example in sure]

    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), min_df=2, sublinear_tf=True)
    fitted = make_pipeline(vectors, LogisticRegression(class_weight="balanced", max_iter=500)).fit(*columns(train))

    def auc(examples: Sequence[Example]) -> float:
        texts, truths = columns(examples)
        return round(100 * roc_auc_score(truths, fitted.decision_function(texts)), 1)

    return auc


def _shown(value: float, interval: Sequence[float]) -> str:
    return f"{value:.1f} ({interval[0]:.1f} to {interval[1]:.1f})"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sets, threads, context, pairs, calibration, int8)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument("--model", default="default")
    parser.add_argument("--data", type=Path, help="a folder of the public corpora, in place of fetching them")
    parser.add_argument("--field", type=Path, action="append", default=[], help="labelled real comments")
    options = parser.parse_args()
    fields = {f"field {path.stem}": read_field(path) for path in options.field}
    bench = Bench(options.model, CorpusFiles(options.data), fields)
    for name in options.parts:
        print(json.dumps({name: parts[name](bench)}, indent=2), flush=True)
