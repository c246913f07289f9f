"""Nodes with their own addresses, and a link that is cut. Run with `make test-namespaces`."""

import json
import sys
from pathlib import Path

import pytest
from commands import run
from helpers import games, results
from processes import ISOLATE

import rayagents

pytestmark = pytest.mark.namespaces


@pytest.mark.parametrize("engine", ["actors", "packed"])
def test_a_cut_link_delays_the_sweep_by_under_two_minutes_and_loses_nothing(engine, tmp_path):
    grid = {"players": 2, "arms": 6, "runs": 6000}
    lab = [sys.executable, Path(__file__).with_name("cut_link.py")]
    words = [f"--{name}={value}" for name, value in (grid | {"engine": engine}).items()]
    seconds = json.loads(run([*ISOLATE, *lab, *words], cwd=tmp_path, timeout=600).stdout)
    print(engine, seconds)

    expected = results(games(**grid))
    for folder in ("whole", "cut"):
        table = rayagents.load(tmp_path / folder)
        assert len(set(table["node"].to_pylist())) == 3
        assert results(table) == expected
    assert seconds["cut"] - seconds["whole"] < 120
