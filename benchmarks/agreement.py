"""How far a blind second labelling of some written comments agrees with their writer's labels.

    python benchmarks/agreement.py

Both labellings are by a language model. The figures are a ceiling for what a trained network can score on the set.
"""

import json
from pathlib import Path

from sklearn.metrics import cohen_kappa_score

from threadtone.models.corpora.examples import example_from
from threadtone.models.corpora.notation import analysis_from
from threadtone.models.corpora.standoff import key_of
from threadtone.models.corpora.written import FOLDER, read_threads
from threadtone.models.metrics.evaluation import evaluate
from threadtone.models.tasks import TASKS

if __name__ == "__main__":
    threads = (thread for path in sorted(FOLDER.glob("*.jsonl")) for thread in read_threads(path))
    written = {key_of(example.passage): example for thread in threads for example in thread}
    rows = list(map(json.loads, Path(__file__).with_name("second_labelling.jsonl").read_bytes().splitlines()))
    first = [written[row["key"]] for row in rows]
    analyses = [analysis_from(row, example.passage) for row, example in zip(rows, first, strict=True)]
    second = [example_from(example.passage, analysis) for example, analysis in zip(first, analyses, strict=True)]
    figures = {name: round(value, 1) for name, value in evaluate(first, analyses).figures().items() if "f1" in name}
    for task in TASKS:
        pairs = [
            (one.labels[task].index(1), other.labels[task].index(1))
            for one, other in zip(first, second, strict=True)
            if task in one.labels and task in other.labels
        ]
        figures[f"{task}_kappa"] = round(cohen_kappa_score(*zip(*pairs, strict=True)), 2)
    print(json.dumps({"comments": len(rows), **figures}, indent=2))
