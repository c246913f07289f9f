"""Time SMPyBandits. This runs in the peer's own environment, and prints one line of JSON.

usage: peer.py POLICY PLAYERS HORIZON GAMES MEAN...
"""

import contextlib
import io
import json
import sys
import time
from typing import Any


def team(policy: str, players: int, arms: int, horizon: int) -> list[Any]:
    from SMPyBandits import Policies, PoliciesMultiPlayers

    name, _, index_name = policy.partition(":index=")
    index = Policies.UCB if index_name == "ucb" else Policies.klUCB
    if name == "sic-mmab":  # a plain list: the `Selfish` wrapper would hide collisions from them
        return [Policies.SIC_MMAB(arms, horizon) for _ in range(players)]
    if name == "musical-chairs":
        return [Policies.MusicalChair(arms, Time0=horizon) for _ in range(players)]
    classes = {"mctopm": "MCTopM", "randtopm": "RandTopM", "rhorand": "rhoRand"}
    wrapper = getattr(PoliciesMultiPlayers, classes.get(name, "Selfish"))
    return list(wrapper(players, arms, index).children)


def play(policy: str, players: int, horizon: int, games: int, means: list[float]) -> dict[str, Any]:
    import numpy as np
    import scipy.special

    scipy.special.btdtri = scipy.special.betaincinv  # the peer imports it by its former name
    from SMPyBandits.Arms import Bernoulli
    from SMPyBandits.Environment import MAB
    from SMPyBandits.Environment.CollisionModels import onlyUniqUserGetsReward
    from SMPyBandits.Environment.EvaluatorMultiPlayers import delayed_play

    environment = MAB([Bernoulli(mean) for mean in means])
    agents = team(policy, players, len(means), horizon)
    seconds, regrets = 0.0, []
    for game in range(1, games + 1):
        started = time.process_time()
        result = delayed_play(environment, agents, horizon, onlyUniqUserGetsReward, game, game)
        seconds += time.process_time() - started
        # From the pulls themselves: the peer's own curve leaves out what collisions lose.
        pulls = np.stack([(result.choices == arm).sum(axis=0) for arm in range(len(means))])
        won = float((pulls == 1).sum(axis=1) @ means)
        regrets.append(horizon * sum(sorted(means)[-players:]) - won)
    return {"seconds_per_game": seconds / games, "regrets": regrets}


if __name__ == "__main__":
    policy, players, horizon, games, *means = sys.argv[1:]
    with contextlib.redirect_stdout(io.StringIO()):
        figures = play(policy, int(players), int(horizon), int(games), list(map(float, means)))
    print(json.dumps(figures))
