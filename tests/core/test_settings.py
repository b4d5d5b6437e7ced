from pathlib import Path

import pytest

from threadtone import ThreadtoneError
from threadtone.core.settings import load_settings


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("threadtone.toml").write_text('db = "file"\nmodel = "file"\ndevice = "file"')
    monkeypatch.setenv("THREADTONE_DB", "variable")
    monkeypatch.setenv("THREADTONE_MODEL", "variable")
    settings = load_settings(db="flag", model=None)
    assert (settings.db, settings.model, settings.device) == ("flag", "variable", "file")


@pytest.mark.parametrize(
    ("toml", "message"),
    [("db = ", "Cannot read threadtone.toml"), ('bd = "x"', "bd: Extra"), ('author_names = "eh"', "author_names")],
)
def test_a_bad_file_is_explained(toml, message):
    Path("threadtone.toml").write_text(toml)
    with pytest.raises(ThreadtoneError, match=message):
        load_settings()
