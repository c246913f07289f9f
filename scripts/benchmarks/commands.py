"""Whole commands, by the wall clock, with their start-up."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

import rayagents
from benchmarks.measuring import RAYAGENTS, Figure, cell, run, with_peak_memory
from rayagents.results.locking import locked
from rayagents.results.store import Store
from rayagents.sweeps.forecast import forecast

BARE_RAY = """
import ray
from rayagents.runtime.embedded import embedded_ray
from rayagents.runtime.launch import ray_folder
with ray_folder() as folder, embedded_ray(folder, log_to_driver=False):
    empty = ray.remote(num_cpus=0)(type("Empty", (), {"ready": lambda self: None}))
    actors = [empty.remote() for _ in range(17)]
    ray.get([actor.ready.remote() for actor in actors])
"""
QUICK = {
    "--help": 0,
    "sweep -M 0": 2,
    "sweep --dry-run": 0,
    "sweep --no-report": 0,
    "trace -M 4 -K 9": 0,
    "sweep -M 3 -K 7 --runs 1 --no-report --out one": 0,
    "sweep -M 128 -K 256 -T 1e12 --runs 4 --engine packed --no-report --out huge": 0,
    "sweep -M 2 -K 3 -T 100 --runs 20000 --no-report --out tiny": 0,
}


def commands() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rayagents.play(players=2, arms=3)  # compile, as a user's first sweep does once
        bare = run([sys.executable, "-c", BARE_RAY]).seconds
        whole = run([*RAYAGENTS, "sweep"], folder).seconds
        yield Figure("starting and stopping Ray and 17 empty actors", bare, "s")
        yield Figure(
            f"the default sweep with its report ({whole:.1f} s) ÷ that", whole / bare, "×", most=3
        )
        for words, status in QUICK.items():
            note = ", all stored" * (words == "sweep --no-report")
            yield Figure(
                f"`rayagents {words}`{note}",
                run([*RAYAGENTS, *words.split()], folder, [status]).seconds,
                "s",
            )

        _inflate(rayagents.load(folder / "results"), folder / "large", 417)
        report = "import rayagents.cli; rayagents.cli.main(['report', '{}'])"
        small, _ = with_peak_memory(report.format("results"), folder)
        large, megabytes = with_peak_memory(report.format("large"), folder)
        name = f"report on 100,080 games ÷ on 240 ({small.seconds:.1f} s)"
        yield Figure(name, large.seconds / small.seconds, "×", most=5)
        yield Figure("its memory", megabytes, "MB", most=1000)
        load = run([sys.executable, "-c", "import rayagents; rayagents.load('large')"], folder)
        yield Figure("`rayagents.load` of those games", load.seconds, "s")
        resume = run([*RAYAGENTS, "sweep", "--runs", 8340, "--out", "large", "--no-report"], folder)
        yield Figure("repeating their sweep", resume.seconds, "s")


def local() -> Iterator[Figure]:
    """Each in a fresh process, as a user's is."""
    for runs, players, arms in ((1, 2, 3), (300, 5, 11), (20, 40, 70)):
        game = f"players={players}, arms={arms}"
        play = f"import rayagents\nfor run in range({runs}): rayagents.play({game}, run=run)"
        sweep = f"sweep -M {players} -K {arms} --runs {runs} --engine local --no-report".split()
        played = run([sys.executable, "-c", play]).seconds
        with tempfile.TemporaryDirectory() as folder:
            swept = run([*RAYAGENTS, *sweep], Path(folder)).seconds
        name = f"{runs} of M={players}, K={arms} on `local` ({swept:.1f} s) ÷ by `play`"
        yield Figure(name, swept / played, "×", most=1.5)


def memory() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        default = rayagents.sweep(engine="local", no_report=True, out=folder / "results")
        _inflate(default, folder / "large", 4167)
        sweep = "print(rayagents.sweep(runs=83_340, no_report=True, out='large').nbytes / 1e6)"
        usage, megabytes = with_peak_memory(f"import rayagents; {sweep}", folder)
        table = float(usage.output)
        yield Figure(
            f"`sweep` of a million games ÷ its table ({table:.0f} MB)", megabytes / table, "×"
        )
        usage, megabytes = with_peak_memory("import rayagents; rayagents.report('large')", folder)
        yield Figure(f"`report` on them, in {usage.seconds:.0f} s", megabytes, "MB")
        yield from _forecasts()
        players, arms = (",".join(map(str, sizes)) for sizes in (range(1, 101), range(101, 1101)))
        listing = run([*RAYAGENTS, "sweep", "-M", players, "-K", arms, "--dry-run"], folder)
        yield Figure("`--dry-run` on 100,000 cells", listing.seconds, "s")


def _forecasts() -> Iterator[Figure]:
    """A game whose forecast is more than there is memory is refused."""
    play = "import rayagents; rayagents.play(**{})"
    _, idle = with_peak_memory(play.format({"players": 2, "arms": 3}))
    for protocol, players, arms in (
        ("sic-allreduce", 4095, 4096),
        ("sic-mmab", 300, 500),
        ("sic-adaptive:pool=pairs", 300, 500),
        ("ec-sic", 300, 500),
    ):
        game = {"protocol": protocol, "players": players, "arms": arms, "horizon": 1e12}
        foreseen = forecast(cell(**game)).game_bytes / 1e6
        _, megabytes = with_peak_memory(play.format(game))
        name = f"`{protocol}` at M={players}: memory ÷ its forecast ({foreseen:,.0f} MB)"
        yield Figure(name, (megabytes - idle) / foreseen, "×", most=1)


def _inflate(games: pa.Table, folder: Path, copies: int) -> None:
    """The default sweep's rows again and again, as further runs."""
    with locked(folder):
        store = Store(folder)
        for copy in range(copies):
            runs = games["run"].to_numpy() + np.int64(20 * copy)
            store.add(games.set_column(games.schema.get_field_index("run"), "run", [runs]))
            store.save_if_due()
        store.save()
