"""Beside SMPyBandits and other public code, in one run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import rayagents
from benchmarks.measuring import (
    AUTHORS_GAME,
    Figure,
    cell,
    games_per_second,
    own_ray,
    played_here,
    run,
    with_peak_memory,
)

THESIS_MEANS = np.linspace(0.1, 0.9, 9).round(1).tolist()
INDEX_POLICIES = ("mctopm", "randtopm", "rhorand", "selfish")


def _peer(
    python: Path, policy: str, horizon: int, means: list[float], games: int = 1, players: int = 6
) -> Any:
    script = Path(__file__).with_name("peer.py")
    return json.loads(run([python, script, policy, players, horizon, games, *means]).output)


def sic_mmab(python: Path) -> Iterator[Figure]:
    theirs = _peer(python, "sic-mmab", 500_000, np.linspace(0.9, 0.89, 9).tolist())[
        "seconds_per_game"
    ]
    yield Figure("SMPyBandits", theirs, "CPU-s a game")
    ours, _ = played_here(cell(**AUTHORS_GAME), 2000)
    yield Figure("one process", 1e3 * ours, "CPU-ms a game")
    yield Figure("one process ÷ SMPyBandits", theirs / ours, "×", least=10_000)
    with own_ray():
        for engine, least in (("actors", 3000), ("packed", None)):
            rate = games_per_second(engine, 2000, 1500, **AUTHORS_GAME)
            yield Figure(f"`{engine}`, every core", rate, "games/s")
            yield Figure(f"`{engine}` ÷ SMPyBandits", theirs * rate, "×", least=least)


def policies(python: Path) -> Iterator[Figure]:
    """Rounds per CPU-second, at M=6 and K=9."""
    specs = [f"{name}:index={index}" for name in INDEX_POLICIES for index in ("ucb", "klucb")]
    their_rates = {}
    for spec in [*specs, "dpe1", "musical-chairs:explore=1e5"]:
        name = spec.removesuffix(":explore=1e5")
        if name != "dpe1":
            rounds = 2000 if "klucb" in spec else 10_000
            their_rates[name] = (
                rounds / _peer(python, name, rounds, THESIS_MEANS)["seconds_per_game"]
            )
        ours = (
            1e5 / played_here(cell(protocol=spec, players=6, means=THESIS_MEANS, horizon=1e5), 5)[0]
        )
        theirs = their_rates.get(name, their_rates["mctopm:index=ucb"])
        against = "its MCTopM with UCB" if name == "dpe1" else f"its {theirs:,.0f}"
        least = None if name == "musical-chairs" else 400
        yield Figure(f"`{name}`: {ours:,.0f} rounds/s ÷ {against}", ours / theirs, "×", least)

    play = "import rayagents; rayagents.play('mctopm:index=ucb', players=6, arms=9, horizon={})"
    short, long = (with_peak_memory(play.format(horizon))[1] for horizon in (1e4, 1e7))
    yield Figure("memory at T=1e7 ÷ at T=1e4", long / short, "×", most=1.05)


def thesis() -> Iterator[Figure]:
    """Regret with kl-UCB at T=1e4, and one game's standard deviation."""
    theirs = [f"{name}:rules=smpybandits" for name in INDEX_POLICIES[:2]]
    for spec in (*theirs, *INDEX_POLICIES):
        for players in (3, 6, 9):
            game = cell(protocol=spec, players=players, means=THESIS_MEANS, horizon=1e4)
            regrets = played_here(game, 200)[1]["regret"].to_numpy()
            yield Figure(
                f"`{spec}`, M={players}, 200 games", regrets.mean(), f"± {regrets.std():.0f}"
            )


def public_code(python: Path, checkouts: Path) -> Iterator[Figure]:
    """At T=1e6. `checkouts` holds the two repositories that docs/games.md names."""
    matrix = [[0.1, 0.05, 0.9], [0.1, 0.25, 0.3], [0.4, 0.2, 0.8]]
    row = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
    each_its_own = {"means": rayagents.matrix(matrix)}
    no_sensing = {"means": row, "sensing": "none"}
    for spec, repository, means, options in (
        ("beacon", "MPMAB_BEACON", matrix, each_its_own),
        ("m-etc-elim", "MPMAB_BEACON", matrix, each_its_own),
        (
            "ec-sic:min_mean=0.4,count=own",
            "multi_player_multi_armed_bandit_algorithms",
            row,
            no_sensing,
        ),
    ):
        name, script = spec.partition(":")[0], Path(__file__).with_name("public_code.py")
        theirs = float(run([python, script, checkouts / repository, name, 10**6, 3, means]).output)
        ours, _ = played_here(cell(protocol=spec, players=3, horizon=1e6, **options), 100)
        yield Figure(
            f"`{name}`: {theirs:.1f} s ÷ our {1e3 * ours:.1f} ms", theirs / ours, "×", least=500
        )
