"""Whole rows of every built-in protocol under every kind of rewards, kept in data/golden.parquet.

When a change is meant to alter results, or adds a protocol, run `python tests/golden.py`.
"""

import pyarrow as pa
import pyarrow.parquet as pq
from commands import DATA
from helpers import games

from rayagents import BadInput
from rayagents.catalogue.built_in import built_in

FILE = DATA / "golden.parquet"
REWARDS = ["bernoulli", "constant", "binomial:3", "gaussian:0.5"]
IDENTITY = ["game_id", "protocol_version", "engine", "node", "seconds", "version"]


def rows_of(protocol):
    tables = []
    for rewards in REWARDS:
        grid = {"players": "1,3", "arms": 5, "means": "linear:0.83,0.16", "horizon": 30_000}
        try:
            tables.append(games(protocol, 2, rewards=rewards, **grid))
        except BadInput:  # it needs rewards in [0, 1]
            assert rewards.startswith("gaussian")
    return pa.concat_tables(tables).drop_columns(IDENTITY)


if __name__ == "__main__":
    pq.write_table(pa.concat_tables(map(rows_of, built_in())), FILE, compression="zstd")
