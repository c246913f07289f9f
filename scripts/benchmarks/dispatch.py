"""The regret of `dispatch` beside the centralised yardstick, and what its games cost."""

from collections.abc import Iterator

from benchmarks.measuring import Figure, cell, played_here, with_peak_memory

GAMES = [
    # players, arms, means, horizon, games, and games of central-ts, which walks the horizon
    (3, 6, "gap:0.1", 1e6, 400, 40),
    (6, 9, "linear:0.9,0.1", 1e6, 400, 40),
    (6, 9, "linear:0.9,0.89", 1e6, 400, 0),
    (16, 32, "gap:0.1", 1e6, 400, 10),
    (16, 20, "uniform", 1e6, 400, 0),
    (32, 64, "gap:0.1", 1e6, 400, 0),
    (32, 64, "gap:0.1", 1e9, 400, 0),
    (128, 256, "gap:0.1", 1e9, 20, 0),
]


def regret() -> Iterator[Figure]:
    for players, arms, means, horizon, *counts in GAMES:
        game = {"players": players, "arms": arms, "means": means, "horizon": horizon}
        for protocol, games in zip(("dispatch", "central-ts"), counts, strict=True):
            if games:
                rows = played_here(cell(protocol=protocol, **game), games)[1].select(
                    ["regret", "comm_rounds"]
                )
                regrets, rounds = (column.to_numpy() for column in rows.columns)
                error, worst = regrets.std(ddof=1) / games**0.5, regrets.max()
                yield Figure(
                    f"`{protocol}`, M={players}, K={arms}, `{means}`, T={horizon:g}, {games} games",
                    regrets.mean(),
                    f"± {error:.0f}; worst {worst:,.0f}; {rounds.mean():,.0f} rounds of talk",
                )


def cost() -> Iterator[Figure]:
    sic, short, long = (
        played_here(cell(protocol=protocol, players=16, arms=32, horizon=horizon), 40)[0]
        for protocol, horizon in (("sic-mmab", 1e6), ("dispatch", 1e6), ("dispatch", 1e12))
    )
    yield Figure("M=16, K=32, T=1e6: its time ÷ `sic-mmab`'s", short / sic, "×", most=4)
    yield Figure("its time at T=1e12 ÷ at T=1e6", long / short, "×", most=3)
    play = "import rayagents; rayagents.play('dispatch', players=1024, arms=2048, horizon=1e9)"
    usage, megabytes = with_peak_memory(play)
    yield Figure(f"M=1024, K=2048, in {usage.seconds:.0f} s", megabytes, "MB", most=1000)
