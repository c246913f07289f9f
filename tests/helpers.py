"""What several test files share."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa

from rayagents.engine.match import finish, play_here
from rayagents.results import store
from rayagents.results.schema import PROVENANCE, SETTINGS, rows
from rayagents.settings.table import read_settings
from rayagents.sweeps.grid import span

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
SWEEP = [sys.executable, str(ROOT / "scripts" / "sweep.py")]
RAYAGENTS = [sys.executable, "-m", "rayagents"]


def cells(protocol="sic-mmab", **options):
    return span(read_settings({"protocol": protocol, **options})).cells


def games(protocol="sic-mmab", runs=20, **options):
    """A sweep's rows, played in this process."""
    return pa.concat_tables(
        rows(cell, range(runs), finish(play_here(cell, range(runs))).outcomes, "local", None)
        for cell in cells(protocol, **options)
    )


def results(table):
    """The columns that no engine may change, in a fixed order."""
    order = [(name, "ascending") for name in (*SETTINGS, "run")]
    return table.drop_columns(PROVENANCE).sort_by(order).to_pylist()


def save(folder, table, rows_at_once=10):
    with store.locked(folder):
        writer = store.Store(folder)
        for start in range(0, len(table), rows_at_once):
            writer.add(table.slice(start, rows_at_once))
            writer.save()


def flags(**options):
    words = []
    for name, value in options.items():
        for item in value if isinstance(value, list) else [value]:
            words.append(f"--{name.replace('_', '-')}" + ("" if item is True else f"={item}"))
    return words


def run(command, env=None, status=0, timeout=300, **popen):
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        **popen,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
