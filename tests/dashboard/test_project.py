import pytest

from threadtone.storage.db.database import Database


@pytest.fixture
def db():
    with Database("shop.db", project="tea") as database:
        yield database


def test_pages_name_their_project_and_so_do_their_commands(client):
    empty = client.get("/").text
    assert "threadtone · tea</a>" in empty
    assert "analyze --sample --project tea" in empty
    assert "drift --project tea" in client.get("/models").text
