"""How well a few examples gather the comments that give one reason, at each cosine.

    python benchmarks/topic_examples.py ANSWERS.json DATABASE

The database holds the answer set's feed, analysed, with its subjects declared. For each reason that the labels give
for a subject, three comments are drawn as a user's examples, and the subject's other labelled comments are the test.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from sqlalchemy import text

from threadtone.core.topics import topic_vectors
from threadtone.storage.db.database import Database

COSINES = (0.3, 0.4, 0.5, 0.55, 0.6, 0.7, 0.8)
EXAMPLES, FEWEST_COMMENTS, DRAWS = 3, 8, 30
OPINIONS = """
    SELECT s.comment_id, o.topic, o.topic_code FROM subject_opinions s JOIN opinions o ON o.pk = s.opinion_pk
    WHERE s.subject = :subject AND o.topic_code IS NOT NULL ORDER BY s.comment_id, o.expression_start
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("db")
    arguments = parser.parse_args()
    answers, rng = json.loads(arguments.answers.read_bytes()), random.Random(0)
    sums = np.zeros((len(COSINES), 3))
    with Database(arguments.db) as db, db.read() as connection:
        for subject in answers["subjects"]:
            rows = [
                row for row in connection.execute(text(OPINIONS), {"subject": subject}) if row[0] in answers["comments"]
            ]
            ids, vectors = np.array([row.comment_id for row in rows]), topic_vectors([row.topic_code for row in rows])
            reasons, plain = defaultdict(set), defaultdict(list)
            for id_ in sorted(set(ids)):
                given = answers["comments"][id_].get(subject, [])[1:]
                for reason in given:
                    reasons[reason[1:]].add(id_)
                # A user's example says one thing.
                own = [at for at in np.flatnonzero(ids == id_) if rows[at].topic]
                if len(given) == len(own) == 1:
                    plain[given[0][1:]] += own
            for reason, true in reasons.items():
                for _ in range(DRAWS if len(true) >= FEWEST_COMMENTS and len(plain[reason]) >= EXAMPLES else 0):
                    drawn = rng.sample(plain[reason], EXAMPLES)
                    nearest, tested = (vectors @ vectors[drawn].T).max(1), true - set(ids[drawn])
                    for row, cosine in zip(sums, COSINES, strict=True):
                        taken = set(ids[nearest >= cosine]) - set(ids[drawn])
                        row += len(taken & tested), len(taken), len(tested)
    for cosine, (right, found, wanted) in zip(COSINES, sums, strict=True):
        figures = {"precision": right / max(found, 1), "recall": right / wanted, "f1": 2 * right / (found + wanted)}
        print(json.dumps({"cosine": cosine} | {name: round(100 * each) for name, each in figures.items()}))


if __name__ == "__main__":
    main()
