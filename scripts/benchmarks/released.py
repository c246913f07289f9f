"""Beside a checkout of an earlier release, in one run. The two take turns, as machines drift."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.measuring import AUTHORS_GAME, RAYAGENTS, Figure, run

HERE = Path(__file__).parents[2]
TIMER = """
import sys
from benchmarks.measuring import cell, played_here
for line in sys.stdin:
    games, options = eval(line)
    print(played_here(cell(**options), games)[0], flush=True)
"""
POLICY_GAME = {"players": 16, "arms": 32, "horizon": 1e6}
UCB = ["mctopm:index=ucb", "selfish:index=ucb"]
PLANNED: dict[str, tuple[int, dict[str, Any]]] = {
    "`sic-mmab`, the authors' game": (30, AUTHORS_GAME),
    "`sic-mmab`, M=5, K=23, `uniform`": (20, {"players": 5, "arms": 23, "means": "uniform"}),
    "`sic-mmab`, M=16, K=32": (10, {"players": 16, "arms": 32}),
    "`sic-mmab`, M=90, K=150": (1, {"players": 90, "arms": 150}),
    "`sic-leader`, M=11, K=19": (10, {"protocol": "sic-leader", "players": 11, "arms": 19}),
    "`sic-allreduce`, M=11, K=19": (10, {"protocol": "sic-allreduce", "players": 11, "arms": 19}),
    "`sic-mmab`, M=2, K=3, T=100": (200, {"players": 2, "arms": 3, "horizon": 100}),
}


def _environment(checkout: Path) -> dict[str, str]:
    return {"PYTHONPATH": os.pathsep.join(map(str, (checkout, checkout / "scripts")))}


@contextmanager
def _timer(checkout: Path) -> Iterator[Any]:
    command, pipe = [sys.executable, "-P", "-c", TIMER], subprocess.PIPE
    environment = os.environ | _environment(checkout)
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:

        def seconds(games: int, options: dict[str, Any]) -> float:
            assert process.stdout
            print((games, options), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield seconds


def planned(released: Path) -> Iterator[Figure]:
    with _timer(released.resolve()) as theirs, _timer(HERE) as ours:
        for name, game in PLANNED.items():
            gains = [theirs(*game) / ours(*game) for _ in range(15)]
            yield Figure(f"{name}: times as fast", statistics.median(gains), "×")


def policies(released: Path) -> Iterator[Figure]:
    with _timer(released.resolve()) as theirs, _timer(HERE) as ours:
        for spec in ("mctopm", "randtopm", "rhorand", "selfish", *UCB, "dpe1"):
            game = 1, POLICY_GAME | {"protocol": spec}
            now = ours(*game)
            yield Figure(f"`{spec}`, {now:.1f} s a game: times as fast", theirs(*game) / now, "×")


def commands(released: Path) -> Iterator[Figure]:
    def seconds(checkout: Path, words: str, cold: bool) -> float:
        with tempfile.TemporaryDirectory() as folder:
            cache = {"XDG_CACHE_HOME": folder} if cold else {}
            command = [*RAYAGENTS, *words.split()]
            # 0.1.0 is now and then aborted as it exits, with all its work done.
            statuses = (0,) if checkout == HERE else (0, -signal.SIGABRT)
            return run(command, Path(folder), statuses, _environment(checkout) | cache).seconds

    for checkout in (HERE, released.resolve()):
        seconds(checkout, "trace -M 2 -K 3", cold=False)  # compile
    for name, words, cold in (
        ("the default sweep", "sweep", False),
        ("one tiny game", "sweep -M 2 -K 3 --runs 1 --no-report", False),
        ("the default sweep after installing", "sweep", True),
        ("the first game after installing", "trace -M 2 -K 3", True),
        ("a few large games on `auto`", "sweep -M 8,32,64 -K 128 --runs 5 --no-report", False),
    ):
        turns = 1 if "128" in words or cold else 3
        pairs = [
            [seconds(c, words, cold) for c in (HERE, released.resolve())] for _ in range(turns)
        ]
        now, before = (statistics.median(times) for times in zip(*pairs, strict=True))
        yield Figure(f"{name}: {now:.1f} s ÷ {before:.1f} s", now / before, "×")
