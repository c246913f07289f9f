import os
import secrets
import tempfile
from functools import partial

import pytest
from hypothesis import settings

from rayagents.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, report_multiple_bugs=False
)
settings.load_profile("seeded")

# Container images often set this, and each of the tests' processes would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session", autouse=True)
def private_ray():
    """No test finds, or leaves a trace for, a Ray that the developer is running."""
    with tempfile.TemporaryDirectory(prefix="r", dir="/tmp") as folder:
        os.environ.pop("RAY_ADDRESS", None)
        os.environ.update(RAY_TMPDIR=folder, RAY_AUTH_TOKEN=secrets.token_hex(32))
        yield


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder. Returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        try:
            main(list(map(str, words)))
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def watch_decisions(monkeypatch):
    """Put a spy in the place of the toolkit's `decide`, which the product would refuse."""
    monkeypatch.setattr("rayagents.common.sources.require_unpatched", lambda: None)
    return partial(monkeypatch.setattr, "rayagents.toolkit.elimination.decide")
