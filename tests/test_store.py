"""The results folder."""

import os

import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from commands import flags
from helpers import cells, games, results, save

import rayagents
from rayagents import BadInput, Failure
from rayagents.results import store
from rayagents.results.locking import locked
from rayagents.results.parts import part_files
from rayagents.results.schema import FORMAT_KEY, SCHEMA

GRID = {"players": "2,3", "arms": 4, "horizon": "30,1e6"}


@pytest.fixture(scope="module")
def table():
    return games(runs=10, **GRID)


def test_other_tools_read_the_folder_with_none_of_our_code(table, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "PART_BYTES", table.nbytes // 3)
    save(tmp_path, table)
    assert len(part_files(tmp_path)) > 1
    folder, pattern = tmp_path / "games", f"{tmp_path}/games/*.parquet"
    total = sum(table["comm_rounds"].to_pylist())
    assert results(pyarrow.dataset.dataset(folder).to_table()) == results(table)
    assert pandas.read_parquet(folder)["comm_rounds"].sum() == total
    assert polars.read_parquet(pattern)["comm_rounds"].sum() == total
    by_phase = f"select sum(p.comm_rounds) from (select unnest(phases) p from '{pattern}')"
    assert duckdb.sql(by_phase).fetchall() == [(total,)]
    assert pq.read_schema(part_files(tmp_path)[0]).metadata[FORMAT_KEY] == b"2"


def test_many_small_writes_leave_one_file_a_sweep(table, tmp_path):
    save(tmp_path, table.slice(0, 25), rows_at_once=1)
    save(tmp_path, table.slice(25), rows_at_once=1)
    assert len(list((tmp_path / "games").iterdir())) == 2
    assert rayagents.load(tmp_path).schema == SCHEMA
    assert results(rayagents.load(tmp_path)) == results(table)


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_stops_half_way_leaves_the_folder_whole(fault, table, tmp_path, monkeypatch):
    def half(descriptor):
        os.ftruncate(descriptor, 99)
        raise fault

    save(tmp_path, table.slice(0, 10))
    with monkeypatch.context() as patch, pytest.raises((Failure, KeyboardInterrupt)):
        patch.setattr(os, "fsync", half)
        save(tmp_path, table.slice(10))
    assert results(rayagents.load(tmp_path)) == results(table.slice(0, 10))
    save(tmp_path, table.slice(10))
    assert results(rayagents.load(tmp_path)) == results(table)


@pytest.mark.parametrize(
    "damage",
    [lambda d: d[: len(d) // 2], lambda _: b"", lambda d: d[:3000] + bytes(40) + d[3040:]],
    ids=["truncated", "empty", "overwritten"],
)
def test_a_damaged_part_is_named_and_only_its_games_are_replayed(
    damage, table, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(store, "PART_BYTES", 1)
    save(tmp_path, table)
    victim = part_files(tmp_path)[1]
    lost = pq.read_table(victim)
    victim.write_bytes(damage(victim.read_bytes()))
    with pytest.raises(Failure, match=f"{victim.name} is damaged"):
        rayagents.load(tmp_path)

    replayed = rayagents.sweep(out=tmp_path, runs=10, no_report=True, engine="packed", **GRID)
    assert results(replayed) == results(table)
    anew = replayed.filter(pc.field("engine") == "packed")
    assert anew["game_id"].to_pylist() == lost["game_id"].to_pylist()
    assert f"{victim.name} is damaged" in capsys.readouterr().err
    assert len(list(tmp_path.glob("damaged/*"))) == 1


def test_repeating_a_finished_sweep_starts_no_ray_and_covers_only_its_grid(
    table, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr("rayagents.sweeps.collecting.play_on_ray", None)
    save(tmp_path / "results", table)
    status, out, err = cli("sweep", "-M", 3, "-K", 4, "-T", "1e6", "--runs", 4, "--no-report")
    assert (status, err) == (0, "Found 4 of the 4 games in results.\n")
    assert [line.split()[:2] for line in out.splitlines() if "4/4" in line] == [["3", "4"]]


def test_a_folder_in_use_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(BadInput, match="Another sweep"):
        rayagents.sweep(out=tmp_path)


@pytest.mark.parametrize(
    ("metadata", "complaint"), [({FORMAT_KEY: "3"}, "newer"), ({}, "not written by")]
)
def test_a_file_that_is_not_ours_to_read_is_refused_and_left_alone(
    metadata, complaint, table, tmp_path
):
    (tmp_path / "games").mkdir()
    pq.write_table(
        table.replace_schema_metadata(metadata), path := tmp_path / "games" / "x.parquet"
    )
    with pytest.raises(BadInput, match=complaint):
        rayagents.sweep(out=tmp_path)
    assert path.exists()


def test_parts_copied_together_count_each_game_once(table, tmp_path):
    save(tmp_path, pa.concat_tables([table, table.slice(5, 20)]))
    (tmp_path / "games" / "._part.parquet").write_bytes(b"left by macOS")
    assert results(rayagents.load(tmp_path)) == results(table)
    assert len(rayagents.sweep(out=tmp_path, runs=10, no_report=True, **GRID)) == len(table)


def test_every_setting_is_part_of_a_games_id():
    base = {"protocol": "sic-etc", "players": 2, "arms": 4}
    changes = {"protocol": "sic-etc:m=5", "players": 3, "arms": 5, "horizon": 9, "means": "uniform"}
    changes |= {"order": "given", "rewards": "constant", "seed": 1}
    grids = [base, *(base | {name: value} for name, value in changes.items())]
    ids = [game for grid in grids for game in cells(**grid)[0].game_ids([0, 1])]
    assert len(set(ids)) == 2 * len(grids)


def test_the_local_engine_plays_here_with_the_same_store_and_resume(table, cli, tmp_path):
    with (tmp_path / "log").open("w") as log:  # which could not go to a worker

        def chatty(arms):
            print("in process", os.getpid(), file=log)
            yield rayagents.toolkit.commit(0 if arms < 5 else arms)

        with pytest.raises(Failure, match=r"(?s)pulled arm 5.*missing \(2 games\)"):
            rayagents.sweep(
                chatty, M=1, K=[4, 5], runs=2, engine="local", out="own", no_report=True
            )
    assert (tmp_path / "log").read_text() == f"in process {os.getpid()}\n" * 3
    assert len(rayagents.load("own")) == 2

    for runs in (4, 10):
        status, _, err = cli("sweep", *flags(runs=runs, engine="local", no_report=True, **GRID))
    assert (status, err) == (0, "Found 16 of the 40 games in results.\n")
    assert results(rayagents.load("results")) == results(table)
    assert set(rayagents.load("results")["engine"].to_pylist()) == {"local"}
