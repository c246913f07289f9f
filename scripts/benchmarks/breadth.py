"""Every protocol in every game, against what as many plans or rounds cost in the plain game.

A planner's yardstick is `sic-mmab`, by the plan. A policy's is `mctopm`, by the round, and
that of one who explores at random is `musical-chairs`, by the round explored.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.engines import seconds_a_game
from benchmarks.measuring import RAYAGENTS, Figure, cell, own_ray, played_here, run
from rayagents.engine.cell import Cell
from rayagents.engine.match import play_here

Game = dict[str, Any]

MATRIX, DEAF = {"means": "matrix:uniform"}, {"sensing": "none"}
POISSON = {"arrivals": "poisson:2000,20000"}
PLANNERS: list[Game] = [
    {"protocol": "sic-mmab"},
    {"protocol": "dispatch"},
    {"protocol": "sic-adaptive"},
    {"protocol": "sic-adaptive:pool=pairs"},
    {"protocol": "beacon", **MATRIX},
    {"protocol": "m-etc-elim", **MATRIX},
    {"protocol": "ec-sic", **DEAF},
    {"protocol": "sic-mmab", **MATRIX},
    {"protocol": "sic-mmab", **POISSON},
]
AT_RANDOM: list[Game] = [
    {"protocol": "musical-chairs:explore=5e4"},
    {"protocol": "dynamic-chairs", **POISSON},
]
POLICIES: list[Game] = [
    {"protocol": "mctopm"},
    {"protocol": "central-ts"},
    {"protocol": "selfish-randomized", **DEAF},
    {"protocol": "selfish-randomized", **POISSON},
    {"protocol": "dyn-mmab", **DEAF},
    {"protocol": "mctopm", **MATRIX},
    {"protocol": "mctopm", **POISSON},
]
SMALL = {"players": 3, "arms": 7, "horizon": 1e5}
MIDDLING = {"players": 9, "arms": 17, "horizon": 2e5}
LARGE = {"players": 21, "arms": 38, "horizon": 1e6}
SECONDS_EACH, MAX_GAMES = 0.6, 500


def work(game: Cell, games: int) -> float:
    """The plans of a game, or the rounds for which its pulls are chosen one by one."""
    if not game.protocol.runner.plans_ahead:
        return game.instance.horizon
    if game.protocol.traits.busy_rounds:
        return played_here(game, games)[1]["explore_rounds"].to_numpy().mean()
    return sum(list(play_here(game, [run]))[-1].plans for run in range(games)) / games


def _compared(
    where: str,
    seconds: Callable[[Sequence[Game], Sequence[int]], Sequence[float]],
    families: Sequence[list[Game]] = (PLANNERS, AT_RANDOM, POLICIES),
    sizes: Sequence[Game] = (SMALL, LARGE),
    batch: int | None = None,
) -> Iterator[Figure]:
    """`seconds` times some games of each kind, and gives the time of one.

    The plain game's cost is taken to be a line through its game of one round, and its whole game.
    """
    for size in sizes:
        for family in families:
            kinds = [family[0] | size | {"horizon": 1}, *(kind | size for kind in family)]
            grid = [cell(**kind) for kind in kinds]
            counts = [batch or _games_to_time(game) for game in grid]
            least, whole, *taken = seconds(kinds, counts)
            least_work, whole_work, *works = map(work, grid, counts, strict=True)
            for kind, game_seconds, done in zip(family[1:], taken, works, strict=True):
                plain = least + (whole - least) * (done - least_work) / (whole_work - least_work)
                name = f"{where}, M={size['players']}: {', '.join(kind.values())}"
                yield Figure(
                    f"{name} ({1e3 * game_seconds:.1f} ms)", game_seconds / plain, "×", most=2
                )


def _games_to_time(game: Cell) -> int:
    return min(MAX_GAMES, 1 + int(SECONDS_EACH / played_here(game, 2)[0]))


def in_one_process() -> Iterator[Figure]:
    def seconds(kinds: Sequence[Game], counts: Sequence[int]) -> list[float]:
        return [played_here(cell(**k), n)[0] for k, n in zip(kinds, counts, strict=True)]

    yield from _compared("one process", seconds)


def on_ray() -> Iterator[Figure]:
    def on(engine: str) -> Callable[[Sequence[Game], Sequence[int]], list[float]]:
        return lambda kinds, counts: seconds_a_game([cell(**k) for k in kinds], counts, engine)

    with own_ray():
        yield from _compared("`packed`", on("packed"))
        yield from _compared("`actors`", on("actors"), [PLANNERS, AT_RANDOM], [SMALL, MIDDLING], 64)


def interfaces() -> Iterator[Figure]:
    """Whole commands and calls on a study of each game, over the same on the plain game.

    These ratios are not by the plan.
    """
    grid = {"players": "3,6,11", "arms": "13,22", "horizon": "1e6", "runs": "10", "engine": "local"}
    plain: dict[str, float] = {}
    for kind in [*PLANNERS[:3], *PLANNERS[5:7], PLANNERS[-1]]:
        game = kind | {"players": "6", "arms": "13", "horizon": "1e6"}
        calls = {
            "`sweep`": [*RAYAGENTS, "sweep", *_flags(kind | grid), "--no-report"],
            "`report`": [*RAYAGENTS, "report"],
            "`trace`": [*RAYAGENTS, "trace", *_flags(game)],
            "`merge`": [*RAYAGENTS, "merge", "all", "results"],
            "`rayagents.sweep`": _python(f"sweep(out='more', no_report=True, **{kind | grid})"),
            "`rayagents.summary`": _python("summary('results')"),
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, command in calls.items():
                seconds = run(command, Path(folder)).seconds
                ratio = seconds / plain.setdefault(name, seconds)
                yield Figure(f"{name}: {', '.join(kind.values())} ({seconds:.1f} s)", ratio, "×")


def _flags(options: Game) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def _python(call: str) -> list[str]:
    return [sys.executable, "-c", f"import rayagents; rayagents.{call}"]
