"""Beside SMPyBandits, in one run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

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
    yield Figure("one process ÷ SMPyBandits", theirs / ours, "×", least=5000)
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


def thesis(python: Path) -> Iterator[Figure]:
    """Regret with kl-UCB at T=1e4. The peer takes half a minute a game, so it plays few."""
    for name in INDEX_POLICIES:
        for players in (3, 6, 9):
            game = cell(protocol=name, players=players, means=THESIS_MEANS, horizon=1e4)
            regrets = played_here(game, 200)[1]["regret"].to_numpy()
            yield Figure(
                f"`{name}`, M={players}, 200 games", regrets.mean(), f"± {regrets.std():.0f}"
            )
        regrets = np.array(_peer(python, name, 10_000, THESIS_MEANS, games=6)["regrets"])
        yield Figure(
            f"SMPyBandits' {name}, M=6, 6 games", regrets.mean(), f"± {regrets.std(ddof=1):.0f}"
        )
