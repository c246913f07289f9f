"""Shards, merging, and folders on filesystems whose locks are local to a node, or missing."""

import errno
import fcntl
import shutil
import socket

import pandas
import pyarrow as pa
import pytest
from commands import DATA, flags, python
from helpers import games, results, save

import rayagents
from rayagents import BadInput
from rayagents.results import locking
from rayagents.results.store import Store

GRID = {"players": "2,3", "arms": 4, "horizon": 1e4, "runs": 7}
SWEEP = ["sweep", *flags(engine="local", no_report=True, **GRID)]


@pytest.fixture(scope="module")
def table():
    return games(**GRID)


def ids(folder):
    """As a tool that knows nothing of repeats sees them."""
    return sorted(pandas.read_parquet(folder / "games")["game_id"])


def test_shards_share_the_work_evenly_and_merge_into_one_sweep(cli, table, tmp_path):
    for number in (1, 2, 3, 1):
        assert cli(*SWEEP, f"--shard={number}/3")[0] == 0
    assert [len(ids(shard)) for shard in sorted(tmp_path.glob("results/shards/*"))] == [5, 5, 4]
    assert "rayagents merge results" in cli("report")[2]
    assert cli("merge", "results")[1] == "Added 14 games to results, which now holds 14.\n"
    assert rayagents.merge("results") == 0
    assert ids(tmp_path / "results") == sorted(table["game_id"].to_pylist())
    assert results(rayagents.load("results")) == results(table)
    assert "0 games to play" in cli(*SWEEP, "--shard=1/2", "--dry-run")[1]


def test_a_shard_that_cannot_be_read_is_not_taken_for_an_empty_one(cli, tmp_path):
    assert cli(*SWEEP, "--shard=1/2")[0] == 0
    (shard := tmp_path / "results" / "shards" / "2-of-2").mkdir()
    (shard / "games").symlink_to("games")  # unlike a lack of permission, this also stops root
    status, out, err = cli("merge", "results")
    assert (status, out) == (1, "")
    assert "2-of-2/games" in err


@pytest.mark.parametrize("shard", ["0/3", "4/3", "/3", "2"])
def test_a_shard_that_cannot_be_is_refused(shard, cli):
    assert "I from 1 to N" in cli(*SWEEP, "--shard", shard)[2]


def test_folders_from_other_machines_and_releases_merge_with_each_game_once(table, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    save(here, table.slice(0, 6))
    save(here, pa.concat_tables([table.slice(4, 4), table.slice(7, 1)]))
    save(there, table.slice(5))
    old = shutil.copytree(DATA / "format-1", tmp_path / "old")
    everything = pa.concat_tables([table, rayagents.load(old)])
    assert rayagents.merge(here, there, old, here) == len(everything) - 8
    assert ids(here) == sorted(everything["game_id"].to_pylist())
    assert results(rayagents.load(here)) == results(everything)
    assert len(ids(there)) == len(table) - 5
    with pytest.raises(BadInput, match="no results in"):
        rayagents.merge(tmp_path / "new", tmp_path / "mistyped")
    assert not (tmp_path / "new").exists()


@pytest.fixture(params=["local to a node", "missing"])
def poor_locks(request, monkeypatch):
    def flock(*_):
        if request.param == "missing":
            raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locking, "SECONDS_BETWEEN_CHANGES", 0.02)


def test_a_job_on_another_node_is_refused(poor_locks, tmp_path, monkeypatch):
    with locking.locked(tmp_path):
        monkeypatch.setattr(socket, "gethostname", lambda: "another")
        with pytest.raises(BadInput, match="Another sweep"):
            rayagents.sweep(out=tmp_path, engine="local", **GRID)


def test_a_killed_job_does_not_block_the_folder(poor_locks, table, tmp_path, monkeypatch):
    save(tmp_path, table.slice(0, 5))
    killed = f"""
        import os, pathlib
        from rayagents.results.locking import locked
        with locked(pathlib.Path({str(tmp_path)!r})):
            os.kill(os.getpid(), 9)
    """
    python(killed, status=-9)
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    monkeypatch.setattr(locking, "SECONDS_TO_WATCH", 0.1)
    whole = rayagents.sweep(out=tmp_path, engine="local", no_report=True, **GRID)
    assert results(whole) == results(table)
    assert not list(tmp_path.glob(".claim*"))


def test_two_writers_that_both_got_in_lose_no_row(table, tmp_path):
    save(tmp_path, table.slice(0, 2))
    writers = Store(tmp_path), Store(tmp_path)
    for row in range(2, len(table)):
        writers[row % 2].add(table.slice(row, 1))
        writers[row % 2].save()
    assert results(rayagents.load(tmp_path)) == results(table)


def test_merge_names_the_shards_that_are_absent(cli):
    cli(*SWEEP, "--shard=2/3")
    assert "no games from these shards: 1/3, 3/3." in cli("merge", "results")[2]


def test_a_sweep_clears_away_only_its_own_leavings(tmp_path):
    theirs = [tmp_path / name for name in (".participants", ".part-one", ".claim-form")]
    for path in [*theirs, ours := tmp_path / f".part-{'a' * 32}"]:
        path.touch()
    with locking.locked(tmp_path):
        assert [path.exists() for path in [*theirs, ours]] == [True, True, True, False]
