import json
import random
from dataclasses import replace

import pytest
from sqlalchemy import inspect

from threadtone import Analysis, Comment, Opinion, Span, ThreadtoneError
from threadtone.answers import added_themes
from threadtone.answers.added_themes import add_theme, remove_theme
from threadtone.answers.themes import join_themes, rename_theme
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.topic_keys import part_judged, topic_key
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.results import save_label
from threadtone.storage.comments.trees import load_tree
from threadtone.storage.db.database import Database
from threadtone.storage.labels.stances import Reading, save_readings
from threadtone.storage.labels.stored import load_labels

from fake import FakeModel, answer, code_of

FILED = "SELECT expression, theme FROM subject_opinions"
SHOWN = "SELECT theme, meant, comments FROM subject_themes ORDER BY LOWER(theme), meant"


def said(*words, first=0):
    return [Comment(id=str(number), text=f"tea is {word}") for number, word in enumerate(words, first)]


def analyze(passages):
    return list(map(answer, passages))


def changed(**fields):
    """The fake model, with these fields in every opinion."""

    class Changed(FakeModel):
        def pipe(self, passages):
            for each in super().pipe(passages):
                yield replace(each, opinions=tuple(replace(opinion, **fields) for opinion in each.opinions))

    return Changed


@pytest.fixture
def filed(rows):
    return lambda: dict(rows(FILED))


@pytest.fixture
def id_of(rows):
    return lambda name: rows(f"SELECT theme_id FROM subject_themes WHERE theme = '{name}'")[0][0]


def test_a_topic_is_one_whatever_the_side_the_case_or_the_number(step, rows):
    step.process(said("Bugs", "bug", "bugs", "bugs", "odd"))
    assert rows(SHOWN) == [("bugs", "negative", 1), ("bugs", "positive", 3), ("odd", "negative", 1)]
    assert rows("SELECT COUNT(DISTINCT theme_id) FROM subject_themes") == [(2,)]


@pytest.mark.parametrize(
    "names",
    [
        "Battery life|battery-life",
        "batteries|battery",
        "movie|movies",
        "crash|crashes",
        "cache|caches",
        "ad|ads",
        "bias|biases",
        "price|prices",
        "boss|bosses",
        "key|keys",
        "续航|续航 ",
    ],
)
def test_spellings_fall_together(names):
    assert len(set(map(topic_key, names.split("|")))) == 1


@pytest.mark.parametrize("names", ["news|new", "c++|c", "loss|los", "👍|👎"])
def test_other_words_stay_apart(names):
    assert len(set(map(topic_key, names.split("|")))) == 2


def test_mere_praise_has_no_topic_but_a_network_without_topics_gives_the_part_that_is_judged(db, filed):
    BatchStep(db, changed(topic=None, about="Brewlark")).process(said("great"))
    BatchStep(db, changed(topic=None, topic_code=None, about="Brewlark")).process(said("weak", first=1))
    BatchStep(db, changed(topic=None, topic_code=None)).process(said("lovely", first=2))
    assert filed() == {"great": None, "weak": "tea", "lovely": None}


@pytest.mark.parametrize("target", ["Brewlark K2", "It", "this kettle", "K2", "ça", "这个", None])
def test_the_thing_itself_is_no_part(target):
    assert part_judged(target, "Brewlark") is None


def test_a_topic_keeps_its_id_and_name_through_reanalysis_and_takes_newcomers(db, step, rows, id_of):
    step.process(said("bad"))
    rename_theme(db, pk := id_of("bad"), "Dull")
    step.analyze([1])
    step.process(said("bad", "dull", first=1))
    assert rows("SELECT theme_id, theme, SUM(comments) FROM subject_themes GROUP BY 1, 2") == [(pk, "Dull", 3)]


def test_the_name_that_another_topic_shows_joins_them_and_each_join_can_be_undone(db, step, rows, id_of, filed):
    step.process(said("bad", "banal", "stale"))
    before, (bad, banal, stale) = rows(SHOWN), map(id_of, ("bad", "banal", "stale"))
    assert (rename_theme(db, banal, "BAD"), join_themes(db, stale, banal)) == (bad, bad)
    assert rows(SHOWN) == [("BAD", "negative", 3)]
    with pytest.raises(ThreadtoneError, match="count as one already"):
        join_themes(db, bad, stale)
    rename_theme(db, stale, "")
    assert filed() == {"bad": "BAD", "banal": "BAD", "stale": "stale"}
    rename_theme(db, bad, "")
    assert rows(SHOWN) == before


def test_two_topics_can_swap_names(db, step, id_of, filed):
    step.process(said("bad", "odd"))
    bad, odd = id_of("bad"), id_of("odd")
    for pk, name in ((bad, "x"), (odd, "bad"), (bad, "odd")):
        rename_theme(db, pk, name)
    step.process(said("bad", "odd", first=2))
    assert filed() == {"bad": "odd", "odd": "bad"}


@pytest.mark.parametrize(
    ("name", "keywords", "examples", "taken"),
    [
        ("Leaks", [], [], {"leak"}),
        ("Mine", ["leak, STAL*", "漏水"], [], {"leak", "stale", "会漏水的"}),
        ("Mine", ["ale"], [], set()),
        ("Mine", [], ["milk is baked"], {"bad", "banal"}),
    ],
)
def test_an_added_topic_takes_stored_and_new_opinions_until_it_is_removed(
    db, step, rows, name, keywords, examples, taken
):
    words = ("bad", "banal", "stale", "leak", "leaky", "会漏水的")
    step.process(said(*words))
    add_theme(db, name, keywords, examples, analyze)
    step.process(said(*words, first=10))
    assert sorted(word for word, topic in rows(FILED) if topic == name) == sorted([*taken, *taken])
    remove_theme(db, name.lower())
    assert all(word == topic.lower() or (word, topic) == ("leak", "Leaks") for word, topic in rows(FILED))


def test_adding_again_adds_to_a_topic_unless_it_replaces(db, step, filed):
    step.process(said("bad", "odd", "stale"))
    pk = add_theme(db, "Mine", ["odd"], [], analyze)
    assert add_theme(db, "mine", [], ["it is baked"], analyze) == pk
    assert filed() == {"bad": "Mine", "odd": "Mine", "stale": "stale"}
    add_theme(db, "Mine", ["stale"], [], analyze, replacing=True)
    assert filed() == {"bad": "bad", "odd": "odd", "stale": "Mine"}


def test_an_opinion_that_arrives_while_a_topic_is_added_is_taken(db, step, filed, monkeypatch):
    scan = added_themes._scan
    monkeypatch.setattr(added_themes, "_scan", lambda *given: (scan(*given), step.process(said("odd")))[0])
    add_theme(db, "Mine", ["odd"], [], analyze)
    assert filed() == {"odd": "Mine"}


@pytest.mark.parametrize(
    ("name", "keywords", "examples", "model", "cause"),
    [
        (" * ", [], [], FakeModel, "needs a name"),
        ("x" * 201, [], [], FakeModel, "at most 200"),
        ("Mine", ["*"], [], FakeModel, "has no letters"),
        ("Mine", [], ["Hello"], FakeModel, "no topic in the example “Hello”"),
        ("Mine", [], ["tea is great"], changed(topic=None), "no topic in the example"),
        ("Mine", [], ["tea is odd"], changed(topic=None, topic_code=None), "knows no topics"),
    ],
)
def test_a_topic_that_could_take_nothing_is_refused(db, rows, name, keywords, examples, model, cause):
    with pytest.raises(ThreadtoneError, match=cause):
        add_theme(db, name, keywords, examples, lambda passages: list(model().pipe(passages)))
    assert rows("SELECT pk FROM themes") == []


@pytest.mark.parametrize("theme", [99, 2**70])
def test_renaming_an_unknown_topic_is_refused(db, theme):
    with pytest.raises(ThreadtoneError, match="no topic"):
        rename_theme(db, theme, "Dull")


def test_the_order_of_comments_and_of_added_topics_changes_nothing(tmp_path):
    def outcome(seed):
        with Database(str(tmp_path / f"{seed}.db")) as db:
            step = BatchStep(db, FakeModel)
            comments = said("bad", "Bugs", "bug", "BUG", "banal", "stale", "stony", "odd")
            actions = [lambda each=each: step.process([each]) for each in comments] + [
                lambda: add_theme(db, "A", ["st*"], ["it is baked"], analyze),
                lambda: add_theme(db, "B", ["stale"], ["it is basic"], analyze),
                lambda: add_theme(db, "Odds", ["banal"], [], analyze),
            ]
            random.Random(seed).shuffle(actions)
            for action in actions:
                action()
            with db.read() as connection:
                return dict(connection.exec_driver_sql(FILED).all())

    bugs = dict.fromkeys(["Bugs", "bug", "BUG"], "BUG")
    expected = {"bad": "A", "stony": "A", "stale": "B", "banal": "Odds", "odd": "Odds", **bugs}
    assert [outcome(seed) for seed in range(5)] == [expected] * 5


@pytest.mark.parametrize(
    ("given", "counted", "shown"),
    [(None, "Mine", "bad"), ("Bad", "Mine", "Bad"), ("taste", "taste", "taste"), ("", None, "")],
)
def test_a_label_gives_a_topic_or_keeps_the_models(db, step, filed, given, counted, shown):
    list(step.store(said("bad")))
    add_theme(db, "Mine", [], ["it is baked"], analyze)
    opinion = Opinion(Span(4, 10, "is bad"), "positive", "positive", about="tea", topic=given)
    save_label(db, "unknown", "0", Analysis((opinion,)), "someone")
    list(step.catch_up())
    assert filed() == {"is bad": counted}
    assert load_tree(db, "0").nodes[0].analysis.opinions[0].topic == shown
    assert load_labels(db)[0].analysis.opinions[0].topic == given


def test_a_stance_labels_topic_is_taken_by_its_name_and_not_by_its_evidence(db, step, rows):
    step.process(said("bad"))
    label = StanceLabel("tea", "negative", ("-sour taste", "-price"))
    save_readings(db, [Reading(1, "tea is bad", label, "person", "someone")])
    add_theme(db, "Mine", [], ["it is baked"], analyze)
    add_theme(db, "Money", ["price"], [], analyze)
    assert rows(SHOWN) == [("Money", "negative", 1), ("sour taste", "negative", 1)]


@pytest.mark.parametrize("change", ["none", "rename", "join"])
def test_a_topic_in_a_comments_own_words_is_erased_with_its_last_comment(db, step, rows, id_of, change):
    step.process(said("Zyxt", "zyxts", "odd"))
    if change != "none":
        rename_theme(db, id_of("Zyxt"), "Mine" if change == "rename" else "odd")
    step.process([Comment(id="0", deleted=True)])
    assert ("zyxts",) in rows("SELECT label FROM themes")
    step.process([Comment(id="1", deleted=True)])
    everything = str([list(map(tuple, rows(f"SELECT * FROM {name}"))) for name in inspect(db.engine).get_table_names()])
    assert "zyxt" not in everything.lower()
    assert code_of("zy") not in everything
    assert (topic_key("zyxt") in everything) == (change != "none")
    step.process(said("zyxt", first=5))
    assert dict(rows(FILED))["zyxt"] == {"none": "zyxt", "rename": "Mine", "join": "odd"}[change]


def test_the_commands_show_add_join_and_undo(cli, jsonl, db_url, fake_loads, monkeypatch, id_of, filed):
    monkeypatch.setenv("THREADTONE_DB", db_url)
    path = jsonl(*({"id": word, "text": f"tea is {word}"} for word in ("bad", "good", "odd", "stale")))
    cli("analyze", path)
    assert "bad" in cli("themes", "add", "Taste", "--example", "it is baked", "--keyword", "sour").stdout
    loads = len(fake_loads)
    assert "no stored opinion" in cli("themes", "add", "Delivery").stdout
    assert "for every subject" in cli("themes", "join", id_of("stale"), id_of("Taste")).stdout
    cli("themes", "rename", id_of("odd"), "Quirks")
    assert filed() == {"bad": "Taste", "stale": "Taste", "good": "good", "odd": "Quirks"}
    praised, blamed = cli("themes", "show", "tea").stdout.split("Blamed:")
    assert ("good" in praised, blamed.index("Taste") < blamed.index("Quirks")) == (True, True)
    assert "it is baked" in cli("themes", "list").stdout.partition("Your changes")[2]
    assert "rename ID" in cli("themes", "remove", "Quirks", code=1).stderr
    cli("themes", "remove", "Taste")
    cli("themes", "rename", id_of("Quirks"), "")
    assert (filed(), len(fake_loads)) == ({word: word for word in ("bad", "good", "odd", "stale")}, loads)
    opinion = json.loads(cli("predict", path).stdout.splitlines()[0])["opinions"][0]
    assert (opinion["topic"], "topic_code" in opinion) == ("bad", False)
