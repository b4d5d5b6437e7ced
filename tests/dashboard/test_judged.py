from threadtone import Comment
from threadtone.answers.subjects import save_subject
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.subjects import Subject
from threadtone.storage.labels.stances import Reading, save_readings


def test_a_judges_topic_is_quoted_and_listed_though_the_model_found_no_opinion(db, step, rows, client):
    save_subject(db, Subject("Brewlark"))
    step.process([Comment(platform="forum", id="a", text=(text := "My table got a bath"))])
    [(pk,)] = rows("SELECT pk FROM comments")
    save_readings(db, [Reading(pk, text, StanceLabel("Brewlark", "negative", ("-leaks",)), "judge", "big")])
    [(theme,)] = rows("SELECT theme_id FROM subject_themes")
    page = client.get("/subject", params={"subject": "Brewlark"}).text
    assert ("leaks" in page, text in page, "ironic</span>" in page) == (True, True, False)
    listed = client.get("/comments", params={"subject": "Brewlark", "theme": theme, "polarity": "negative"}).text
    assert (text in listed, "Judged by big" in listed) == (True, True)
