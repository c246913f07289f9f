"""The default engine against `packed`, and what actors cost once they have started."""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import rayagents
from benchmarks.measuring import RAYAGENTS, Figure, games_per_second, own_ray, run

sys.path.append(str(Path(__file__).parents[2] / "cluster"))
from local import local_cluster

TURNS = 3
SWEEPS = [
    "",
    "-M 8,32,64 -K 128 --runs 5",
    "-M 24 -K 48 --runs 400",
    "-M 6 -K 9 --runs 8000",
    "-M 2,3,4,5,6,7,8,10,12,14,16 -K 17,20,25,30,40,60 --runs 2",
    "-M 4,16 -K 20,40 -T 1e6 --protocol dispatch,sic-adaptive",
    "-M 5,10 -K 14 -T 1e7 --runs 60 --protocol m-etc-elim,ec-sic",
    "-M 3,9,14 -K 15,30 -T 1e7 --runs 12 --protocol m-etc-elim,sic-leader --means matrix:uniform",
    "-M 4,6 -K 9 -T 1e5 --runs 40 --protocol dynamic-chairs,sic-mmab --arrivals poisson:3000,30000",
]
CLUSTER_SWEEPS = [
    "",
    "-M 2,4,8 -K 20 --runs 50",
    "-M 4 -K 9 --runs 5000",
    "-M 3,6 -K 12 -T 1e6 --protocol dispatch,m-etc-elim",
]


def embedded() -> Iterator[Figure]:
    yield from map(_against_packed, SWEEPS)


def joined() -> Iterator[Figure]:
    with local_cluster() as cluster:
        for _ in range(2):
            cluster.add_node(1, 4 << 30)
        for words in CLUSTER_SWEEPS:
            yield _against_packed(words, "--address", cluster.address)


def _against_packed(words: str, *flags: str) -> Figure:
    """Without a report, which would take as long on both and flatter `auto`."""

    def sweep(engine: str) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            options = ["--no-report", "--out", folder, "--engine", engine, *flags]
            seconds = run([*RAYAGENTS, "sweep", *words.split(), *options]).seconds
            engines = rayagents.load(folder)["engine"].to_pylist()
        return seconds, engines.count("actors") / len(engines)

    turns = [(*sweep("auto"), sweep("packed")[0]) for _ in range(TURNS)]
    auto, on_actors, packed = map(statistics.median, zip(*turns, strict=True))
    worst = max(seconds / yardstick for seconds, _, yardstick in turns)
    name = f"`{words}`" if words else "the default sweep"
    times = f"{auto:.1f} s ÷ {packed:.1f} s, at worst {worst:.1f}×"
    return Figure(f"{name}, {on_actors:.0%} on actors: {times}", auto / packed, "×", most=3)


def tables() -> Iterator[Figure]:
    """Games a second on `packed` over those on `actors`, once their processes have started."""
    with own_ray():
        for players, games in ((2, 8000), (6, 4000), (16, 1200), (48, 300)):
            game = {"players": players, "arms": 2 * players}
            packed = games_per_second("packed", games, games // 3, **game)
            actors = games_per_second("actors", games, games // 3, **game)
            yield Figure(f"M={players}: {packed:.0f} ÷ {actors:.0f} games/s", packed / actors, "×")
