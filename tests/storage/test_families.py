"""Names fall into families with no set-up, and users have the last word."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from oracle import FAMILY_TABLES

from threadtone import Analysis, Comment, Opinion, Span, Stance, ThreadtoneError
from threadtone.answers.subjects import ignore_name, join_names, remove_subject, save_subject, split_name
from threadtone.core.batches import batched
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.pipeline.rollout import backfill
from threadtone.storage.counts import grouping, moves, recount
from threadtone.storage.db.database import Database

from fake import FakeModel

SPELLINGS = "SELECT subject, spelling FROM subject_spellings"


class Lister:
    """A text lists the things that it is for. `the` marks a common noun, and `A > B` is a comparison."""

    version = "lister"

    def pipe(self, passages):
        return (self.answer(passage.text) for passage in passages)

    def answer(self, text):
        if " > " in text:
            about, other = text.split(" > ")
            return Analysis((Opinion(Span(0, 1, text[0]), "positive", "positive", about=about, compared_to=other),))
        things = {each.removeprefix("the "): each.startswith("the ") for each in text.split(", ")}
        return Analysis(
            stances=tuple(Stance(name, 0.9, 0.0, 0.0) for name in things),
            names=tuple(name for name, is_noun in things.items() if not is_noun),
            nouns=tuple(name for name, is_noun in things.items() if is_noun),
        )


def thread(counts, name="t"):
    texts = [text for text, count in counts.items() for _ in range(count)]
    return [Comment(id=f"{name}{n}", thread_id=name, text=text) for n, text in enumerate(texts)]


@pytest.fixture
def step(db):
    return BatchStep(db, Lister)


@pytest.fixture
def families(rows):
    def found():
        pairs = rows(SPELLINGS)
        return {subject: {spelling for each, spelling in pairs if each == subject} - {subject} for subject, _ in pairs}

    return found


def grouped(*threads):
    with Database(":memory:") as db:
        BatchStep(db, Lister).process([each for n, counts in enumerate(threads) for each in thread(counts, f"t{n}-")])
        with db.read() as connection:
            return {spelling: subject for subject, spelling in connection.exec_driver_sql(SPELLINGS)}


@pytest.mark.parametrize(
    ("counts", "subject"),
    [
        ({"Foldo": 1, "Foldo 2": 9, "foldo3-8b": 2, "Foldo 2.5 Mini": 1, "Foldo X7": 1}, "Foldo"),
        ({"Foldo": 9, "Foldo Pro": 2, "Foldos": 1, "the Foldo app": 9, "Foldo phone": 12}, "Foldo"),
        ({"Brewlark": 16, "Brewlrak": 1, "Brewllark": 2, "Brewlerk": 1, "Brew": 2}, "Brewlark"),
        ({"Tin Wick Mini": 8, "TWM": 4, "Wick Mini": 2, "Tin Wick Mini 2": 4, "TWM2": 1}, "Tin Wick Mini"),
        ({"zed-open": 12, "zed-open-70b": 8, "the 70b": 3, "zed-open 9b": 1}, "zed-open"),
        ({"9Lives": 2, "9Lives 4": 2}, "9Lives"),
        ({"星河": 8, "星河手机": 2, "星河12": 3, "星河12 Pro": 1, "新星河": 1, "星": 2}, "星河"),
        ({"青山大学": 8, "青大": 3}, "青山大学"),
    ],
    ids=["versions", "descriptions", "typos", "short forms", "a size", "a digit", "Chinese", "Chinese initials"],
)
def test_these_are_one_subject(counts, subject):
    assert grouped(counts) == {name.removeprefix("the "): subject for name in counts}


@pytest.mark.parametrize(
    "counts",
    [
        {"Zed": 12, "zed-open": 12, "Zed Studio": 12},
        {"Lark": 32, "Larkin": 2, "Olark": 2, "Larq": 1, "Bark": 1},
        {"Tinwick": 12, "Tinwack": 4},
        {"Acme": 512, "Acme Sketch": 64},
        {"New": 1, "New Brook": 2, "New Hollow": 2},
        {"Foldo Air": 8, "Notely Air": 8, "Air": 4},
        {"Acme": 6, "Acme Sketch": 16, "Acme Paint": 12},
        {"C": 8, "C++": 8, "C#": 8, "https://c.example/C": 1},
    ],
    ids=["common", "like words", "no typo", "well known", "a rare start", "a shared end", "a maker", "signs"],
)
def test_these_stay_apart(counts):
    assert grouped(counts) == {name: name for name in counts}


@pytest.mark.parametrize(("full", "short"), [("Tin Wick Mini", "TWM"), ("Ada Brook", "Brook"), ("Lark", "Lerk")])
def test_a_short_form_needs_the_same_threads(full, short):
    assert grouped({full: 16, short: 2})[short] == full
    assert grouped({full: 16}, {short: 2})[short] == short


def test_a_piece_of_a_name_is_no_subject():
    assert grouped({"星": 3, "🚀": 3, "X": 1}) == {"X": "X"}


def test_a_product_that_is_at_times_taken_for_a_noun_stays_out_of_its_maker():
    found = grouped({"Acme": 48, "Acme Sketch Pad": 8, "Sketch Pad": 12, "the Sketch Pad": 2})
    assert found["Sketch Pad"] == found["Acme Sketch Pad"] != "Acme"


def test_a_common_noun_is_a_subject_only_once_declared(db, step, rows, families, cli, db_url):
    step.process(thread({"the kettle": 3, "kettle": 1, "Brewlark": 3, "the Brewlark": 1, "Brewlark kettle": 1}))
    assert families() == {"Brewlark": {"Brewlark kettle"}}
    assert "is a common noun" in cli("subjects", "show", "kettle", "--db", db_url, code=1).stderr
    save_subject(db, Subject("Kettle"))
    assert rows("SELECT subject, comments FROM subject_totals ORDER BY 1") == [("Brewlark", 5), ("Kettle", 4)]


MAKERS = {"Acme": 16, "Foldo": 12, "Foldo 2": 2, "Acme Foldo": 3, "Acme Foldo 2": 1, "Notely": 4}
RIVALS = "SELECT subject, rival FROM comparisons ORDER BY 1, 2"


def test_a_maker_is_no_rival_of_its_product_and_takes_it_once_declared(db, step, rows, families):
    duels = dict.fromkeys(["Foldo > Acme", "Acme > Foldo 2", "Foldo > Notely", "Foldo 2 > Foldo"], 1)
    step.process(thread(duels, "d"))
    assert rows(RIVALS) == [("Acme", "Foldo"), ("Foldo", "Acme"), ("Foldo", "Notely")]
    step.process(thread(MAKERS))
    assert rows(RIVALS) == [("Foldo", "Notely")]
    products = {"Foldo 2", "Acme Foldo", "Acme Foldo 2"}
    assert families() == {"Acme": set(), "Foldo": products, "Notely": set()}
    save_subject(db, Subject("Acme"))
    assert families() == {"Acme": {"Foldo", *products}, "Notely": set()}
    save_subject(db, Subject("Foldo"))
    assert (families()["Foldo"], rows(RIVALS)) == (products, [("Foldo", "Notely")])
    save_subject(db, Subject("Notely", parent="Foldo"))
    assert rows(RIVALS) == []


def test_a_declared_name_takes_versions_that_would_not_have_grouped(db, step, families):
    step.process(thread({"Foldo 2": 3, "Foldo3": 2, "Foldo Studio": 9, "Foldonic": 1}))
    assert len(families()) == 4
    save_subject(db, Subject("Foldo"))
    assert families() == {"Foldo": {"Foldo 2", "Foldo3", "Foldo Studio"}, "Foldonic": set()}


def test_a_declared_model_number_takes_its_makers_name_but_a_size_takes_no_other_product(db, step, families):
    step.process(thread({"Acme": 4, "Acme S24": 1, "Acme 20b": 1, "20b chat": 1}))
    save_subject(db, Subject("S24", ("20b",)))
    assert families() == {"Acme": {"Acme 20b"}, "S24": {"Acme S24", "20b chat"}}


def test_an_exact_subject_takes_no_family_until_it_is_added_by_name_alone(db, step, families):
    save_subject(db, Subject("Foldo", ("fd",), exact=True))
    step.process(thread({"Foldo": 4, "fd": 1, "Foldo 2": 2, "Foldo 2 Mini": 1}))
    save_subject(db, Subject("Foldo", ("fo",)), adding=True)
    assert families() == {"Foldo": {"fd"}, "Foldo 2": {"Foldo 2 Mini"}}
    save_subject(db, Subject("Foldo"), adding=True)
    assert families() == {"Foldo": {"fd", "Foldo 2", "Foldo 2 Mini"}}


def test_the_commands_split_join_exclude_and_ignore(cli, db_url, step, families):
    def run(*arguments, **options):
        return cli("subjects", *arguments, "--db", db_url, **options)

    step.process(thread({"Foldo": 9, "Foldo 2": 2, "Foldo 2 Mini": 1, "Foldo Pen": 2, "Foldo Pen 3": 1}))
    step.process(thread({"Crease": 2, "Crease 5": 1, "Web": 2, "Web 3": 1}, "u"))
    before = families()
    assert run("show", "foldo 2").stdout.startswith("It counts for Foldo.")
    assert "Foldo 2 Mini" in run("split", "Foldo 2").stdout
    assert "Crease 5" in run("join", "Crease", "Foldo Pen").stdout
    run("add", "Foldo", "--exclude", "Foldo Pen")
    run("ignore", "Web")
    step.process(thread({"Foldo 2": 1, "Web 4": 1}, "later"))
    assert families() == {"Foldo": {"Crease", "Crease 5"}, "Foldo 2": {"Foldo 2 Mini"}, "Foldo Pen": {"Foldo Pen 3"}}
    assert "Ignored: Web" in run("list").stdout
    assert "Remove it first" in run("ignore", "Foldo", code=1).stderr
    assert "one name already" in run("join", "Foldo", "foldo", code=1).stderr
    assert "Crease 5" not in run("add", "Foldo", "--no-family").stdout
    for name in ("Foldo", "Foldo 2", "Web"):
        run("remove", name)
    assert families() == before | {"Web": {"Web 3", "Web 4"}}


def test_a_short_form_that_is_split_off_leaves_the_long_one(db, step, families):
    step.process(thread({"Acme Sketch": 12, "Acme": 3}))
    assert families() == {"Acme Sketch": {"Acme"}}
    split_name(db, "Acme")
    assert families() == {"Acme Sketch": set(), "Acme": set()}


def test_a_declared_subject_joins_with_its_patterns_and_children(db, step, rows, families):
    step.process(thread({"Foldo": 1, "fdx": 1, "Pen": 1, "Notely": 1}))
    save_subject(db, Subject("Foldo", ("fd*",)))
    save_subject(db, Subject("Pen", parent="Foldo"))
    save_subject(db, Subject("Notely", exclusions=("fo*",)))
    with pytest.raises(ThreadtoneError, match="excludes Foldo"):
        join_names(db, "Foldo", "Notely")
    save_subject(db, Subject("Notely"))
    join_names(db, "Foldo", "Notely")
    assert families() == {"Notely": {"Foldo", "fdx"}, "Pen": set()}
    assert rows("SELECT subject, comments FROM subject_totals ORDER BY 1") == [("Notely", 4), ("Pen", 1)]


def test_an_erased_name_no_longer_heads_a_family(step, rows, families):
    step.process(thread({"Foldo": 1, "Foldo 2": 2, "Foldo 3": 1}))
    step.process([Comment(id="t0", deleted=True)])
    assert families() == {"Foldo 2": set(), "Foldo 3": set()}
    assert not [
        row for table in ("subjects", "families", "stances") for row in rows(f"SELECT * FROM {table}") if "foldo" in row
    ]


def test_a_batch_touches_only_what_it_can_move_and_queues_a_large_move(
    db, step, rows, families, recounted, monkeypatch
):
    step.process(thread({f"Foldo {n}": 1 for n in range(40)} | {f"Notely {n}": 1 for n in range(40)} | {"Notely": 17}))
    decided = []
    monkeypatch.setattr(
        grouping, "Kin", lambda name, *rest, kin=grouping.Kin: decided.append(name.key) or kin(name, *rest)
    )
    recounted.clear()
    step.process(thread({"Notely, Notely 99": 1}, "u"))
    assert (set(decided), len(set(recounted))) == ({"notely99"}, 1)

    monkeypatch.setattr(moves, "MOVED_AT_ONCE", 10)
    step.process(thread({"Foldo": 1}, "v"), live=True)
    assert len(rows("SELECT * FROM stale")) == 40
    list(step.catch_up())
    assert rows("SELECT subject, comments FROM subject_totals ORDER BY 1") == [("Foldo", 41), ("Notely", 58)]


def test_an_import_of_labels_finishes_the_move_that_it_causes(cli, db_url, step, rows, jsonl, monkeypatch):
    step.process(thread({"Foldo 2": 5}))
    monkeypatch.setattr(moves, "MOVED_AT_ONCE", 1)
    line = {"id": "new", "text": "Foldo", "opinions": [], "stances": [{"name": "Foldo", "positive": 1}]}
    cli("labels", "import", jsonl(line), "--db", db_url)
    assert rows("SELECT subject, comments FROM subject_totals") == [("Foldo", 6)]


def test_a_reanalysis_finishes_the_move_that_it_causes(db, step, rows, monkeypatch):
    step.process(thread({"Foldo 2": 5}))
    BatchStep(db, FakeModel).process(thread({"Foldo": 1}, "u"))
    monkeypatch.setattr(moves, "MOVED_AT_ONCE", 1)
    assert sum(tally.analyzed for tally in backfill(step)) == 1
    assert rows("SELECT subject, comments FROM subject_totals") == [("Foldo", 6)]


NAMES = (
    *(
        "Acme",
        "Acme",
        "Acme",
        "Foldo",
        "Foldo",
        "Foldo 2",
        "Acme Foldo",
        "Acme Foldo 2",
        "Fodlo",
        "Foldos",
        "the Foldo",
    ),
    *("Tin Wick Mini", "Tin Wick Mini", "TWM", "Wick Mini", "Tin", "Mini", "the Mini", "Foldo Mini", "the app", "app"),
    *("Foldo > Acme", "TWM > Foldo 2", "Acme > Tin Wick Mini", "Acme Pen", "Pen", "acme", "Foldo app"),
)
CHANGES = (
    lambda db: save_subject(db, Subject("Acme", exclusions=("Acme Pen",))),
    lambda db: save_subject(db, Subject("Foldo", ("pen",), parent="Tin", exact=True)),
    lambda db: save_subject(db, Subject("App", ("*mini",), ("wick*",))),
    lambda db: ignore_name(db, "TWM"),
    lambda db: (split_name(db, "Foldo 2"), remove_subject(db, "Foldo 2")),
)
STATE = (
    *(f"SELECT * FROM {table}" for table in (*FAMILY_TABLES[1:], "subjects", "spellings", "tally_subjects")),
    "SELECT subject, rival, rival_family FROM comparisons",
)


def state_of(db):
    with db.read() as connection:
        return {query: sorted(map(str, connection.exec_driver_sql(query))) for query in STATE}


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_arrivals_deletions_and_declarations_ends_the_same(db, new_db_url, step, seed, monkeypatch):
    monkeypatch.setattr(moves, "MOVED_AT_ONCE", 5)
    monkeypatch.setattr(grouping, "_THREADS_READ", 3)
    draw = random.Random(seed)
    weights = [draw.random() ** 2 for _ in NAMES]
    texts = draw.choices(NAMES, weights, k=200)
    comments = [Comment(id=str(n), thread_id=f"t{draw.randrange(25)}", text=text) for n, text in enumerate(texts)]
    lost = set(draw.sample(NAMES, 6))
    deletions = [replace(each, deleted=True) for each in comments if each.text in lost or draw.random() < 0.2]
    changes = draw.sample(CHANGES, 2)

    waiting, arrivals = list(changes), [*comments, *draw.sample(deletions, len(deletions))]
    while arrivals:
        size = draw.choice((1, 5, 30))
        step.process(arrivals[:size], live=draw.random() < 0.5)
        arrivals = arrivals[size:]
        if waiting and (draw.random() < 0.1 or not arrivals):
            waiting.pop(0)(db)
    for change in waiting:
        change(db)
    recount.finish_recount(db)

    with Database(new_db_url()) as fresh:
        for change in changes:
            change(fresh)
        BatchStep(fresh, Lister).process([*deletions, *comments])
        assert state_of(db) == state_of(fresh)


@pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
def test_writers_that_race_end_with_the_families_of_one_writer(db, new_db_url, monkeypatch):
    draw = random.Random(0)
    comments = [Comment(id=str(n), thread_id=f"t{draw.randrange(40)}", text=draw.choice(NAMES)) for n in range(100)]
    copies = comments + [replace(each, text=draw.choice(NAMES), edited_at=60) for each in draw.sample(comments, 25)]
    copies += [replace(each, deleted=True) for each in draw.sample(comments, 15)]
    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(BatchStep(db, Lister).process, batch, live=True) for batch in batched(copies, 10)]
        CHANGES[0](db)
        for job in jobs:
            job.result()
    list(BatchStep(db, Lister).catch_up())
    with Database(new_db_url()) as fresh:
        CHANGES[0](fresh)
        BatchStep(fresh, Lister).process(copies)
        assert state_of(db) == state_of(fresh)
