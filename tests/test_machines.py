"""Ordinary machines: their caches, their users' settings, their files."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import DATA, RAYAGENTS, SWEEP, python, run
from processes import ISOLATE, needs_namespaces

import rayagents

PLAY = "import rayagents; print(rayagents.play('etc', arms=2, horizon=99)['regret'])"
TINY = ["-M", 1, "-K", 3, "--runs", 1, "--engine", "packed"]


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(DATA / "format-1", tmp_path / "results")


def test_a_cache_that_is_damaged_or_cannot_be_locked_costs_no_game(tmp_path):
    no_locks = """
import fcntl
def refuse(*_):
    raise OSError(37, "No locks available")
fcntl.flock = fcntl.lockf = refuse
"""
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    first = python(no_locks + PLAY, env=cache).stdout
    files = sorted((path for path in tmp_path.rglob("*") if path.is_file()), key=os.path.getsize)
    assert files
    for number, path in enumerate(files[:-1]):  # the largest would only take longest to make again
        data = path.read_bytes()
        middle = len(data) // 2
        path.write_bytes(
            [b"", data[:middle], data[:middle] + bytes(99) + data[middle + 99 :]][number % 3]
        )
    assert python(PLAY, env=cache).stdout == first


@needs_namespaces
def test_a_full_cache_costs_no_game(tmp_path):
    script = 'mount -t tmpfs -o size=16k none "$XDG_CACHE_HOME" && exec "$@"'
    command = [*ISOLATE, "sh", "-c", script, "-", sys.executable, "-c", PLAY]
    done = run(command, {"XDG_CACHE_HOME": str(tmp_path)})
    assert float(done.stdout) == rayagents.play("etc", arms=2, horizon=99)["regret"]


def test_the_users_matplotlib_settings_break_no_command(results, tmp_path):
    (tmp_path / "matplotlibrc").write_text(
        "text.usetex: True\nfont.family: Nowhere\nbackend: qtagg"
    )
    notebook = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    run([*RAYAGENTS, "trace", "-M", 2, "-K", 3], notebook, cwd=tmp_path)
    run([*RAYAGENTS, "report", "-T", 300], {"MPLBACKEND": "inline"}, cwd=tmp_path)
    assert (tmp_path / "trace.png").exists()
    assert (results / "report.html").exists()


def test_authentication_switched_off_in_the_shell_does_not_break_an_embedded_ray(tmp_path):
    run([*SWEEP, *TINY, "--no-report"], {"RAY_AUTH_MODE": "disabled"}, cwd=tmp_path)
    assert len(rayagents.load(tmp_path / "results")) == 1


def test_numbers_as_numpy_makes_them_are_numbers():
    def mine(arms, wait: int = 1, last=False):
        yield rayagents.toolkit.commit((wait + last) % arms)

    def row(number, flag):
        protocol, means = partial(mine, wait=number(3), last=flag), [number(0.5), number(0.25)]
        game = {"players": number(2), "horizon": number(1e3), "seed": number(4), "run": number(1)}
        return rayagents.play(protocol, means=means, **game) | {"seconds": 0}

    assert row(np.array, np.True_) == row(np.float32, np.array(True)) == row(lambda n: n, True)


@pytest.mark.parametrize("typed", ["2 4", "2;4", "(2, 4)", "{2,4}", "[2 4]", "2\t4\n"])
def test_a_list_typed_another_way_is_the_same_list(typed, cli):
    means = typed.replace("2", "0.9 0.8 0.7").replace("4", "0.1")
    plain = cli("sweep", "-M", "2,4", "--means", "0.9,0.8,0.7,0.1", "--dry-run")
    assert cli("sweep", "-M", typed, "--means", means, "--dry-run") == plain


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["sweep", "-T", "1,500"], "write 1_500 or '1, 500'"),
        (["sweep", "-T", "1 000 000"], "write 1_000_000"),
        (["sweep", "--means", "0,9 0,1"], "points for decimals"),
        (["sweep", "--config", "empty.toml"], "sets nothing"),
        (["sweep", "--config", ""], "must name a file"),
        (["sweep", "--config", "~nobody-here/a.toml"], "~nobody-here"),
        (["sweep", "--out", "~nobody-here/results"], "~nobody-here"),
        (["sweep", "--out", "x" * 300], "too long"),
        (["sweep", "--out", "loop/results"], "loop"),
        (["sweep", "--out", "scratch/results"], "scratch links to a missing unmounted"),
        (["sweep", "--protocol", "~nobody-here/mine.py:mine"], "~nobody-here"),
        (["report", "~nobody-here"], "~nobody-here"),
        (["trace", "~nobody-here", "abc"], "~nobody-here"),
        (["trace", "-M", 2, "-K", 3, "--figure", "~nobody-here/a.png"], "~nobody-here"),
    ],
)
def test_odd_input_gets_one_line_that_names_the_cause(words, complaint, cli, tmp_path):
    (tmp_path / "empty.toml").write_text("# players = 2\n")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "scratch").symlink_to("unmounted")
    status, out, err = cli(*words, *["--dry-run"][: words[0] == "sweep"])
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert complaint in err


def test_a_folder_whose_name_is_not_text_works(tmp_path):
    name = os.fsdecode(b"r\xe9sultats [1] 100%")
    assert run([*SWEEP, *TINY, "--out", name], cwd=tmp_path, errors="replace").stdout
    assert len(rayagents.load(os.fsencode(tmp_path / name))) == 1
    assert (tmp_path / name / "report.html").exists()


def test_arrow_is_never_handed_a_python_file(results, monkeypatch):
    """Its threads call back into one, which aborts a process that is exiting."""
    sources, real = [], pq.ParquetFile
    monkeypatch.setattr(
        pq, "ParquetFile", lambda file, **how: sources.append(file) or real(file, **how)
    )
    rayagents.load(results)
    assert {type(source) for source in sources} == {pa.OSFile}


def test_a_report_reads_a_part_that_a_sweep_replaces_meanwhile(results, cli, monkeypatch):
    whole, *others = sorted(results.glob("games/*"))
    games, real = pq.read_table(whole), pq.ParquetFile
    for path in others:
        path.unlink()
    sizes = iter(range(2, len(games) + 1))

    def grow():
        pq.write_table(games.slice(0, next(sizes, len(games))), results / "next")
        (results / "next").replace(whole)

    def open_and_grow(file, **how):
        grow()
        return real(file, **how)

    grow()
    monkeypatch.setattr(pq, "ParquetFile", open_and_grow)
    assert cli("report")[0] == 0


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_report_that_stops_leaves_the_earlier_one_whole(fault, results, cli, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in results.rglob("*") if path.is_file()}

    def write_bytes(path, data):
        if data.startswith(b"%PDF"):
            raise fault
        return real(path, data)

    assert cli("report", "-T", 300)[0] == 0
    before, real = files(), Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert cli("report", "-T", 40, "--protocol", "dpe1")[0] in (1, 130)
    assert files() == before


def test_games_play_and_faults_come_back_in_a_pool_of_forks(tmp_path):
    program = """
        import multiprocessing, rayagents
        from rayagents.toolkit import *

        @policy(patience=5)
        def first(me, arms, rng):
            return 0

        @protocol(patience=0.5)
        def stuck(arms):
            while True:
                pass
            yield

        def play(run):
            return rayagents.play(first, players=1, arms=2, horizon=9, run=run)["run"]

        def sweep():
            rayagents.sweep(stuck, players=1, arms=2, runs=1, engine="local")

        play(0), rayagents.play(players=1, arms=2)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(play, [1, 2]))
            try:
                pool.apply(sweep)
            except rayagents.Failure as failure:
                print(failure)
    """
    out = python(program, cwd=tmp_path, timeout=100).stdout
    assert out.startswith("[1, 2]\n")
    assert out.count("seems to loop for ever") == out.count("these are missing") == 1
