"""The tables of docs/papers.md, from the result files."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Final

from threadtone.models.corpora.encodings import ENCODINGS

from .rows import Figures, Row, listed_rows, read_recipes

_NOT_RUN, _NONE = "not run", "–"
_GRAPH: Final = {
    "sf1": "SF1",
    "nsf1": "NSF1",
    "holder_f1": "holder",
    "target_f1": "target",
    "expression_f1": "expression",
    "targeted_f1": "targeted",
    "uf1": "UF1",
    "lf1": "LF1",
}
_ANALYSES: Final = {"several_targets_f1": "target F1 with several targets", "polarity_f1": "polarity F1"}
_SUBTEXT: Final = {
    "macro_f1": "macro F1",
    "weighted_f1": "weighted F1",
    "accuracy": "accuracy",
    "present_f1": "F1 of present",
    "present_pr_auc": "PR-AUC of present",
}
_PUBLISHED_GAINS: Final = {
    "multibooked_ca": (2.8, 3.3, 0.4, 1.6, 1.6, 2.1, 2.0, 1.8),
    "multibooked_eu": (1.4, 1.2, 2.9, 0.6, 0.8, 1.1, 1.0, 1.4),
    "norec": (4.0, 4.6, 1.2, 5.0, 3.4, 4.2, 2.8, 2.7),
}
"""In the order of `_GRAPH`."""

Results = dict[str, list[Figures]]


def with_tables(page: str, folder: Path) -> str:
    """`page` with what lies between each `<!-- table: NAME -->` and `<!-- end -->` written anew."""
    recipes, rows = read_recipes(), listed_rows()
    tested, folds = _read(folder, folder / "spans", folder / "ceilings"), _read(folder / "folds")

    def of(*systems: str) -> list[Row]:
        return [row for row in rows if recipes[row.recipe].system in systems and not recipes[row.recipe].tasks]

    subtext = [row for row in rows if recipes[row.recipe].tasks]
    tables = {
        "ceilings": _ceilings(of("ceilings"), tested),
        "graphs": _rows(of("parser", "imn", "racl"), tested, _GRAPH),
        "analyses": _rows([row for row in rows if row.published.keys() & _ANALYSES.keys()], tested, _ANALYSES),
        "gains": _gains(of("parser"), tested),
        "best": _rows(of("product"), tested, {name: _GRAPH[name] for name in ("sf1", "nsf1", "targeted_f1")}),
        "subtext": _rows(subtext, tested, _SUBTEXT),
        "folds": _rows([row for row in subtext if row.name in folds], folds, _SUBTEXT),
    }
    return re.sub(r"(<!-- table: (\w+) -->\n).*?(?=<!-- end -->)", lambda m: m[1] + tables[m[2]], page, flags=re.DOTALL)


def _read(*folders: Path) -> Results:
    """A run with vectors or syntax of the user's own is a row apart, and is not averaged with the others."""
    results: Results = {}
    for path in sorted(path for folder in folders for path in folder.glob("*.json")):
        result = json.loads(path.read_bytes())
        variants = "".join(f" with {result[name]}" for name in ("vectors", "spacy") if result.get(name))
        results.setdefault(f"{result.get('recipe')}:{result.get('corpus')}{variants}", []).append(result)
    return results


def _names(row: Row, results: Results) -> list[str]:
    return [row.name, *(name for name in results if name.startswith(f"{row.name} with "))]


def _cell(runs: Sequence[Figures], name: str, published: float | None = None) -> str:
    values = [run[name] for run in runs if name in run]
    ours = (f"{mean(values):.1f}" if values else _NONE) + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")
    return ours if published is None else f"{ours} ({published:.1f})"


def _rows(rows: Iterable[Row], results: Results, columns: dict[str, str]) -> str:
    lines = []
    for row in rows:
        for name in _names(row, results):
            runs = results.get(name, [])
            cells = (_cell(runs, column, row.published.get(column)) for column in columns)
            lines.append([f"`{name}`", str(len(runs) or _NOT_RUN), *cells])
    return _table(["row", "seeds", *columns.values()], lines)


def _ceilings(rows: Sequence[Row], results: Results) -> str:
    names = [name for row in rows for name in _names(row, results)]
    lines = [[f"`{encoding}`", *(_cell(results.get(name, []), encoding) for name in names)] for encoding in ENCODINGS]
    return _table(["encoding", *(name.partition(":")[2] for name in names)], lines)


def _gains(rows: Sequence[Row], results: Results) -> str:
    """The mean, over the encodings that were run both ways, of the figure with mBERT less that without."""
    lines = []
    for corpus, published in _PUBLISHED_GAINS.items():
        names = [(row.name, row.name.replace("-mbert", "")) for row in rows if row.corpus == corpus]
        pairs = [[results[name] for name in pair] for pair in names if len(results.keys() & pair) == 2]
        gains = [
            {name: mean(run[name] for run in on) - mean(run[name] for run in off) for name in _GRAPH}
            for on, off in pairs
        ]
        cells = (_cell(gains, name, theirs) for name, theirs in zip(_GRAPH, published, strict=True))
        lines.append([corpus, str(len(pairs) or _NOT_RUN), *cells])
    return _table(["corpus", "encodings", *_GRAPH.values()], lines)


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *lines))
