import re
import subprocess
import sys

import pytest
from typer.main import get_command

from threadtone.cli.main import app
from threadtone.core.settings import Settings


def commands(group, prefix="threadtone"):
    for name, command in getattr(group, "commands", {}).items():
        yield f"{prefix} {name}", command
        yield from commands(command, f"{prefix} {name}")


COMMANDS = dict(commands(get_command(app)))


@pytest.fixture(scope="module")
def docs(root):
    return "".join(page.read_text(encoding="utf-8") for page in root.glob("docs/**/*.md"))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_is_in_the_docs(cli, docs, name):
    assert COMMANDS[name].help
    assert [parameter.name for parameter in COMMANDS[name].params if not parameter.help] == []
    assert "Usage" in cli(*name.split()[1:], "--help").stdout
    assert name in docs or f"`{name.removeprefix('threadtone ')}" in docs
    flags = [parameter.opts[0] for parameter in COMMANDS[name].params if parameter.opts[0].startswith("--")]
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", docs)] == []


def test_every_setting_is_in_the_docs(docs):
    assert [
        name for name in Settings.model_fields if not re.search(rf"THREADTONE_{name.upper()}\b|`{name}`", docs)
    ] == []


def test_help_imports_nothing_heavy():
    code = "from threadtone.cli.main import main; main()"
    run = subprocess.run([sys.executable, "-X", "importtime", "-c", code, "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert (run.returncode, "typer" in imported) == (0, True)
    assert not imported & {"torch", "transformers", "numpy", "onnxruntime", "sqlalchemy", "faust", "kafka"}
