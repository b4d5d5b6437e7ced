"""Commands in processes of their own, which can die by SIGKILL just before anything lasting is done."""

import multiprocessing
import os
import signal
import sys
import traceback
from pathlib import Path

import torch
from sqlalchemy import Engine, event
from torch.optim.optimizer import register_optimizer_step_post_hook

from threadtone.cli.main import app
from threadtone.learning import material

import tiny

_HEAVY = ("cli.main", "learning.gate", "models.runtime.onnx_build", "models.training.run")
# Forked from one server, so that torch is imported once. pytest's own process has threads, and cannot fork safely.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([f"threadtone.{name}" for name in _HEAVY])


def start(*arguments, deaths=None):
    """With the file `deaths`, it dies at the first commit, rename or training step that is not yet listed there."""
    process = _PROCESSES.Process(target=_run, args=(list(map(str, arguments)), dict(os.environ), deaths), daemon=True)
    process.start()
    return process


def status(process):
    process.join(300)
    return process.exitcode


def _run(arguments, variables, deaths):
    os.environ.clear()
    os.environ.update(variables)
    torch.set_num_threads(1)
    material.shipped = lambda *_: list(tiny.examples())
    if deaths:
        event.listen(Engine, "commit", lambda _: _die_once("commit", deaths))
        register_optimizer_step_post_hook(lambda *_: _die_once("step", deaths))
        sys.addaudithook(
            lambda name, given: name == "os.rename" and ".pyc" not in str(given) and _die_once(name, deaths)
        )
    app(arguments)


def _die_once(kind, deaths):
    ours = (f for f, _ in traceback.walk_stack(None) if f.f_globals.get("__name__", "").startswith("threadtone."))
    point = " ".join([kind, *(f"{frame.f_code.co_name}:{frame.f_lineno}" for frame in ours)])
    if point not in Path(deaths).read_text().splitlines():
        with Path(deaths).open("a") as file:
            print(point, file=file)
        os.kill(os.getpid(), signal.SIGKILL)
