"""Single games in one process: very large ones, and awkward shapes."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import rayagents
from benchmarks.measuring import Figure, cell, played_here, with_peak_memory

SHAPES: dict[str, tuple[int, dict[str, Any]]] = {
    "odd M: 13 of 31 arms": (20, {"players": 13, "arms": 31, "means": "uniform"}),
    "M close to K: 47 of 48": (5, {"players": 47, "arms": 48, "means": "linear:0.9,0.1"}),
    "K far above M: 3 of 4,096": (5, {"players": 3, "arms": 4096, "horizon": 1e12}),
    "tied means at T=1e15": (10, {"players": 5, "arms": 9, "means": "gap:0", "horizon": 1e15}),
    "failing to initialise: M=K=9, T=60": (1000, {"players": 9, "arms": 9, "horizon": 60}),
    "tiny: M=2, K=3, T=100": (2000, {"players": 2, "arms": 3, "horizon": 100}),
    "`etc`, Gaussian": (2000, {"protocol": "etc", "arms": 2, "rewards": "gaussian:1"}),
    "`sic-leader`, M=300, K=301": (1, {"protocol": "sic-leader", "players": 300, "arms": 301}),
    "`musical-chairs`, Gaussian, M=16": (
        20,
        {"protocol": "musical-chairs", "players": 16, "arms": 32, "rewards": "gaussian:1"},
    ),
    "`mctopm`, M=20, K=100, T=1e4": (
        1,
        {"protocol": "mctopm", "players": 20, "arms": 100, "horizon": 1e4},
    ),
}


def large() -> Iterator[Figure]:
    short, long = (played_here(cell(players=16, arms=32, horizon=T), 100)[0] for T in (1e8, 1e12))
    yield Figure("M=16, K=32: time at T=1e12 ÷ at T=1e8", long / short, "×", most=1.5)

    pace = {}
    for protocol, players in [*(("sic-mmab", m) for m in (64, 128, 256)), ("sic-allreduce", 1024)]:
        usage, megabytes = with_peak_memory(
            "from benchmarks.measuring import cell, played_here\n"
            f"game = cell(protocol={protocol!r}, players={players}, arms='2M', horizon=1e12)\n"
            "seconds, rows = played_here(game, 1)\n"
            "print(seconds, rows['comm_rounds'][0], rows['comm_bits'][0])"
        )
        seconds, rounds, bits = map(float, usage.output.split())
        name, pace[players] = f"`{protocol}`, M={players}, K={2 * players}", rounds / seconds
        yield Figure(
            f"{name}: {bits:,.0f} bits in {seconds:.2f} s", bits / seconds / 1e6, "million bits/s"
        )
        yield Figure(f"{name}: memory", megabytes, "MB", most=1000)
    yield Figure("time a communication round, M=256 ÷ M=64", pace[64] / pace[256], "×", most=1)

    source, target = np.ones(1 << 28, np.uint8), np.ones(1 << 28, np.uint8)
    started = time.process_time()
    for _ in range(8):
        np.copyto(target, source)
    yield Figure(
        "copying memory",
        8 * source.nbytes / (time.process_time() - started) / 1e6,
        "million bytes/s",
    )


def shapes() -> Iterator[Figure]:
    for name, (games, options) in SHAPES.items():
        yield Figure(name, 1e3 * played_here(cell(**options), games)[0], "ms a game")
    direct, started = played_here(cell(players=4, arms=9), 200)[0], time.process_time()
    for run in range(200):
        rayagents.play(players=4, arms=9, run=run)
    each = (time.process_time() - started) / 200
    yield Figure("`rayagents.play` at M=4, K=9 ÷ the same games in a batch", each / direct, "×")
