"""The README and the tutorial, followed as they are written, and the links between all the pages."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def links(page):
    """Each link within the project, as a file and the heading that it names."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture
def examples(fake_loads):
    shutil.copytree(ROOT / "examples", "examples")


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_the_commands_run_and_their_output_opens_as_the_page_shows(examples, cli, name):
    """The rest of each output depends on the model."""
    steps = re.findall(r"^\$ threadtone (.+)\n(.+)", (ROOT / name).read_text(encoding="utf-8"), re.M)
    assert len(steps) >= 2
    for command, first_line in steps:
        assert cli(*shlex.split(command)).stdout.splitlines()[0].split() == first_line.split(), command


def test_the_readmes_python_runs(examples, capsys):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    exec(example, {})
    assert re.search(r"^Tinwick \d+ ", capsys.readouterr().out, re.M)


def test_the_readme_links_every_page():
    assert {*PAGES} - {file for file, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_dead(page):
    dead = [(file, at) for file, at in links(page) if not file.exists() or (at and at not in anchors(file))]
    assert dead == []
