"""Time one game of a protocol's public code, in the peer's environment, and print its CPU-seconds.

usage: public_code.py CHECKOUT PROTOCOL HORIZON PLAYERS MEANS_AS_JSON
"""

import contextlib
import io
import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any


def game(protocol: str, horizon: int, players: int, means: Any) -> Callable[[], object]:
    if protocol == "ec-sic":
        world = import_module("environment").Environment(
            {"horizon": horizon, "M": players, "mu": means}
        )
        return import_module("algorithms.ecsic").Ecsic(world).run
    name, agent = ("BEACON", "BEACON") if protocol == "beacon" else ("METC", "VaryMeanMETCElim")
    worlds = import_module(f"strategy_and_environment.strategy_bandits{name}")
    strategy = getattr(import_module(f"strategy_and_environment.strategy_{name}"), agent)
    told = {} if protocol == "beacon" else {"T": horizon}
    world = getattr(worlds, f"{name}_FullSensingMultiPlayerMAB")
    return world(means, players, len(means[0]), horizon, strategy, **told).simulate


if __name__ == "__main__":
    checkout, protocol, horizon, players, means = sys.argv[1:]
    sys.path.insert(0, checkout)
    with contextlib.redirect_stdout(io.StringIO()):
        play = game(protocol, int(horizon), int(players), json.loads(means))
        started = time.process_time()
        play()
    print(time.process_time() - started)
