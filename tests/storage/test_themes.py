import pytest
from fake_embedder import FakeEmbedder

from threadtone import Comment, ThreadtoneError
from threadtone.answers.themes import ThemeStep, phrase_of
from threadtone.core.errors import ModelError, UnavailableNetworkError
from threadtone.pipeline import batch
from threadtone.storage.counts.themes import rename_theme
from threadtone.storage.db.database import Database

THEMES = "SELECT theme_id, meant, comments FROM subject_themes WHERE subject = 'tea' ORDER BY comments DESC, meant"


def said(*words, first=0):
    return [Comment(id=str(number), text=f"tea is {word}") for number, word in enumerate(words, first)]


@pytest.fixture
def themed(db, model):
    step = batch.BatchStep(db, lambda: model, ThemeStep(db, FakeEmbedder))
    step.process(said("bad", "banal", "bare", "stale"))
    step.find_themes()
    return step


def test_like_opinions_of_one_polarity_share_a_theme(rows, themed):
    assert [row[1:] for row in rows(THEMES)] == [("negative", 2), ("negative", 1), ("positive", 1)]


def test_a_theme_keeps_its_id_and_name_through_reanalysis_and_takes_newcomers(db, rows, themed):
    theme = rows(THEMES)[0][0]
    rename_theme(db, theme, "Dull")
    themed.analyze([1, 2, 3, 4])
    themed.process(said("baked", first=9))
    themed.find_themes()
    assert rows("SELECT theme_id, comments FROM subject_themes WHERE theme = 'Dull'") == [(theme, 3)]


def test_themes_that_are_given_one_name_count_as_one_until_it_is_taken_away(db, rows, themed):
    before = rows(THEMES)
    first, second, praise = (row[0] for row in before)
    assert [rename_theme(db, theme, "Dull") for theme in (first, second, praise)] == [first, first, praise]
    themed.process(said("stony", first=9))
    themed.find_themes()
    assert rows(THEMES) == [(first, "negative", 4), (praise, "positive", 1)]
    themed.process([Comment(id="9", deleted=True)])
    rename_theme(db, first, "")
    assert rows(THEMES) == before


def test_a_deleted_comment_no_longer_names_a_theme(rows, themed):
    named = "SELECT theme FROM subject_themes WHERE theme IN ('bad', 'banal')"
    assert rows(named) == [("banal",)]
    themed.process([Comment(id="1", deleted=True)])
    assert rows(named) == [("bad",)]


def test_a_repeat_loads_no_encoder(db, themed):
    assert ThemeStep(db, lambda: pytest.fail("loaded")).catch_up() == 0


@pytest.mark.parametrize(("seconds", "themes"), [(0, 1), (60, 0)])
def test_only_a_long_import_ends_by_finding_themes(db, model, rows, monkeypatch, seconds, themes):
    monkeypatch.setattr(batch, "THEMES_AFTER_SECONDS", seconds)
    step = batch.BatchStep(db, lambda: model, ThemeStep(db, FakeEmbedder))
    list(step.store(said("bad")))
    list(step.catch_up())
    assert len(rows(THEMES)) == themes


@pytest.mark.parametrize(
    ("error", "logged"), [(ModelError("no encoder"), "no encoder"), (KeyError("bad"), ": KeyError\n")]
)
def test_analysis_goes_on_without_the_encoder_of_themes(db, model, rows, caplog, error, logged):
    def missing():
        raise error

    step = batch.BatchStep(db, lambda: model, ThemeStep(db, missing))
    for number in (0, 1):
        assert step.process(said("bad", first=number)).analyzed == 1
        step.find_themes()
    assert caplog.text.count(logged) == 1
    assert ThemeStep(db, FakeEmbedder).catch_up() == 2


def test_the_encoder_of_themes_is_tried_again(db, model, monkeypatch):
    monkeypatch.setattr(UnavailableNetworkError, "RETRY_SECONDS", 0)
    encoders = []
    step = batch.BatchStep(db, lambda: model, ThemeStep(db, encoders.pop))
    step.process(said("bad"))
    assert step.find_themes() == 0
    encoders.append(FakeEmbedder())
    assert step.find_themes() == 1


def test_themes_that_a_restore_took_away_are_forgotten(db, model, new_db_url):
    themes = ThemeStep(db, FakeEmbedder)
    step = batch.BatchStep(db, lambda: model, themes)
    for number in (0, 1):
        step.process(said("bad", first=number))
        step.find_themes()
    with Database(new_db_url()) as restored:
        other = batch.BatchStep(restored, lambda: model, ThemeStep(restored, FakeEmbedder))
        other.process(said("stale"))
        other.find_themes()
        other.process(said("bad", first=1))
        themes._db = restored
        assert themes.catch_up() == 1
        with restored.read() as connection:
            assert [row.comments for row in connection.exec_driver_sql(THEMES)] == [1, 1]


def test_what_happens_while_the_encoder_runs_is_not_undone(db, step, rows):
    class Overtaken(FakeEmbedder):
        def __call__(self, texts):
            step.process([Comment(id="0", deleted=True)])
            ThemeStep(db, FakeEmbedder).catch_up()
            return super().__call__(texts)

    step.process(said("bad", "banal"))
    assert ThemeStep(db, Overtaken).catch_up() == 0
    assert (rows("SELECT phrase FROM phrases"), rows("SELECT COUNT(*) FROM themes")) == ([("banal",)], [(1,)])


@pytest.mark.parametrize("theme", [99, 2**70])
def test_renaming_an_unknown_theme_is_refused(db, theme):
    with pytest.raises(ThreadtoneError, match="no theme"):
        rename_theme(db, theme, "Dull")


@pytest.mark.parametrize(
    ("target", "phrase"), [("lid", "lid: leaks"), ("Brewlark K2", "leaks"), ("It", "leaks"), (None, "leaks")]
)
def test_a_phrase_names_the_part_but_not_the_subject(target, phrase):
    assert phrase_of("leaks", target, "Brewlark") == phrase
