"""A folder that release 0.1.0 wrote, in format 1. Never write the sample again."""

import shutil

import duckdb
import pandas
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from commands import DATA, python

import rayagents
from rayagents.results.schema import SCHEMA

STORED = pyarrow.dataset.dataset(DATA / "format-1" / "games").to_table().sort_by("game_id")
NEW_GAMES = {"players": 2, "arms": 4, "runs": 2, "engine": "packed", "no_report": True}


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(DATA / "format-1", tmp_path / "results")


def assert_whole(folder):
    old = [
        row
        for row in rayagents.load(folder).to_pylist()
        if row["game_id"] in STORED["game_id"].to_pylist()
    ]
    old.sort(key=lambda row: row["game_id"])
    assert [{name: row[name] for name in STORED.column_names} for row in old] == STORED.to_pylist()
    for row in old:
        assert (row["sensing"], row["arrivals"], row["metrics"]) == ("collisions", "together", [])
        assert row["worst_agent_regret"] == max(agent["regret"] for agent in row["agents"])


def test_it_loads_and_reports_and_is_left_as_it_was(results, cli):
    assert_whole(results)
    status, out, _ = cli("report", "--sensing", "collisions", "-T", "1e5")
    assert (status, out.count("2/2")) == (0, 4)
    for path in DATA.glob("format-1/games/*"):
        assert (results / "games" / path.name).read_bytes() == path.read_bytes()


def test_it_takes_new_games_and_then_has_one_schema(results):
    assert len(rayagents.sweep(out=results, **NEW_GAMES)) == 2
    assert_whole(results)
    assert not (results / "damaged").exists()
    assert {tuple(pq.read_schema(path).names) for path in results.glob("games/*")} == {
        tuple(SCHEMA.names)
    }
    assert pandas.read_parquet(results / "games")["worst_agent_regret"].count() == len(STORED) + 2
    by_sensing = f"select sensing, count(*) from '{results}/games/*.parquet' group by all"
    assert duckdb.sql(by_sensing).fetchall() == [("collisions", len(STORED) + 2)]


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("after", [0, 1, 4])
def test_a_kill_at_any_moment_of_the_migration_loses_nothing(step, after, results):
    program = f"""
        import os, rayagents
        real, calls = os.{step}, iter(range({after}))
        os.{step} = lambda *given: real(*given) if next(calls, None) is not None else os._exit(9)
        rayagents.sweep(out={str(results)!r}, **{NEW_GAMES})
    """
    python(program, status=9)
    assert_whole(results)


def test_its_games_are_traced_wherever_this_code_gives_the_same_row(results, cli):
    ids = dict(zip(STORED["protocol"].to_pylist(), STORED["game_id"].to_pylist(), strict=True))
    for protocol in ("sic-mmab", "sic-allreduce", "dpe1"):
        status, out, _ = cli("trace", results, ids[protocol])
        assert (status, f"agrees with the stored game {ids[protocol]}" in out) == (0, True)
    # Its agents saw different draws on one arm.
    status, out, err = cli("trace", results, ids["mctopm"])
    assert (status, out) == (2, "")
    assert "Trace it with the older code" in err
