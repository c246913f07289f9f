"""A new setting is one entry, and a new protocol one file. Each is tried on a copy of the code."""

import re
import shutil
from pathlib import Path

import pandas
import pytest
from commands import DATA, RAYAGENTS, ROOT, run

import rayagents


@pytest.fixture
def copy(tmp_path):
    ignored = shutil.ignore_patterns("*.pyc")
    return shutil.copytree(
        Path(rayagents.__file__).parent, tmp_path / "lab" / "rayagents", ignore=ignored
    )


@pytest.fixture
def command(copy, tmp_path):
    return lambda *words: run([*RAYAGENTS, *words], {"PYTHONPATH": str(copy.parent)}, cwd=tmp_path)


def test_a_setting_is_one_entry_of_the_table(copy, command, tmp_path):
    table = copy / "settings" / "table.py"
    entry = '    weather: str = setting("SKY", "Overhead.", "fair", str)\n'
    source = table.read_text(encoding="utf-8")
    table.write_text(source.replace("    seed: int =", f"{entry}    seed: int ="), encoding="utf-8")
    shutil.copytree(DATA / "format-1", tmp_path / "results")
    (tmp_path / "study.toml").write_text('weather = ["fair", "foul"]\nM = 2\nK = 3\nruns = 2')

    assert "--weather SKY" in (usage := command("sweep", "--help").stdout)
    assert "Overhead.  [default: fair]" in usage
    command("sweep", "--config", "study.toml", "--engine", "packed", "--no-report")
    assert "weather foul" in command("report", "--weather", "foul").stdout
    assert "foul" in (tmp_path / "results" / "summary.csv").read_text()

    games = pandas.read_parquet(tmp_path / "results" / "games")
    assert games["weather"].value_counts().to_dict() == {"fair": 18 + 2, "foul": 2}
    assert games["game_id"].is_unique
    foul = games["game_id"][games["weather"] == "foul"].iloc[0]
    assert "agrees with the stored game" in command("trace", "results", foul).stdout


def test_a_protocol_is_one_file_with_or_without_a_decorator(copy, command):
    tutorial = (ROOT / "docs" / "writing-a-protocol.md").read_text(encoding="utf-8")
    for name, source in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", tutorial, re.S):
        (copy / "protocols" / name).write_text(source, encoding="utf-8")
    (copy / "protocols" / "notes.py").write_text("def helper(x):\n    return x\n")
    listed = command("protocols")
    assert {"silent", "sic-tree"} <= set(listed.stdout.splitlines())
    assert not {"up-a-tree", "tree-rounds", "helper"} & set(listed.stdout.splitlines())
    assert "notes.py holds no protocol" in listed.stderr
    assert "Status: committed" in command("trace", "--protocol", "silent", "-M", 1, "-K", 3).stdout
