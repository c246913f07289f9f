"""The protocols of the other three games, against separate models and their public code."""

import math
import re

import numpy as np
import pytest
from helpers import cells, games, results

from rayagents.output.trace.replay import Replay

H3 = {"means": "matrix:.1,.05,.9/.1,.25,.3/.4,.2,.8"}
H5 = {
    "means": "matrix:.5,.49,.39,.29,.5/.5,.49,.39,.29,.19/.29,.19,.5,.499,.39"
    "/.29,.49,.5,.5,.39/.49,.49,.49,.49,.5"
}
DEAF = {"sensing": "none"}
FIVE = {"means": ".9,.7,.5,.3,.1", "players": 2, **DEAF}
SIX = {"means": ".9,.8,.7,.6,.5,.4", "players": 3, **DEAF}
NINE = {"means": "linear:0.9,0.1", "arms": 9, "players": 3, **DEAF}
LATE = {"means": ".9,.7,.5,.3,.1", "arrivals": "at:0,4912,13703,15970,18278", **DEAF}

# Mean regret and its standard error. The models of beacon leave out its seating.
FIGURES = [
    ("beacon", H3, 3e4, 200, 734 + 19, 2),
    ("beacon", H3, 1e6, 200, 1217 + 19, 6),
    ("beacon", H5, 1e6, 40, 6641 + 63, 27),
    ("beacon", H5, 1e8, 20, 55_755 + 63, 527),
    ("beacon:warm_up=1", H3, 3e4, 60, 1198 + 19, 3),
    ("beacon:warm_up=1", H5, 1e6, 20, 8745 + 63, 28),
    ("m-etc-elim", H3, 3e4, 200, 3545, 33),
    ("m-etc-elim", H3, 1e6, 200, 4869, 32),
    ("m-etc-elim", H5, 3e4, 100, 4901, 14),
    ("m-etc-elim", H5, 1e6, 100, 82_514, 154),
    ("ec-sic:gap=0.2,count=own", FIVE, 1e5, 200, 11_715, 29),
    ("ec-sic:gap=0.2", FIVE, 1e5, 200, 8861, 71),
    ("ec-sic:min_mean=0.4,count=own", SIX, 1e6, 200, 23_812, 78),
    ("ec-sic:min_mean=0.4", SIX, 1e6, 200, 13_274, 45),
    ("selfish-randomized:c=3", {"means": ".9,.1", "players": 2, **DEAF}, 1e4, 200, 277, 5),
    ("selfish-randomized:c=3", FIVE, 1e4, 100, 128, 1),
    ("selfish-randomized", FIVE, 1e4, 100, 74, 1),
    ("selfish-randomized", NINE, 1e4, 60, 243, 1),
    ("selfish-randomized:c=3,clock=shared", LATE, 4e4, 30, 882, 5),
    ("dyn-mmab", {"means": ".9,.1", "arrivals": "at:0,1000", **DEAF}, 1e5, 100, 6213, 31),
]


@pytest.mark.parametrize(("protocol", "game", "horizon", "runs", "regret", "error"), FIGURES)
def test_regret_is_that_of_the_reference(protocol, game, horizon, runs, regret, error):
    ours = games(protocol, runs, order="given", horizon=horizon, **game)["regret"].to_numpy()
    assert abs(ours.mean() - regret) < 3.2 * math.hypot(error, ours.std() / math.sqrt(runs))


def notes(protocol, **game):
    said = []
    Replay(*cells(protocol, **game), 0, None, 0).play(lambda turn: said.extend(turn.notes))
    return "\n".join(text for _, text in said)


def test_beacons_leader_holds_what_each_follower_reported():
    story = notes("beacon", players=4, arms=6, means="matrix:uniform", horizon=1e12)
    sent = re.findall(r"reports (\S+) for arm (\d)", story)
    assert len(sent) > 100
    assert sent == re.findall(r"hears (\S+) from rank \d for arm (\d)", story)


def test_a_misread_word_gives_a_true_row():
    """With min_mean far above the truth, a block often has no reward by chance."""
    game = {"players": 3, "means": [0.9, 0.8, 0.3, 0.25, 0.2], "horizon": 1e6, **DEAF}
    table = games("ec-sic:min_mean=1", 300, **game).to_pandas()
    assert {"committed", "wrong_arms", "init_failed"} <= set(table.status)
    stages = ("init", "explore", "comm", "exploit")
    assert (sum(table[f"{stage}_rounds"] for stage in stages) == 1e6).all()
    assert (table.exploit_regret[table.status == "wrong_arms"] > 0).all()
    assert (table.exploit_regret[table.status == "committed"] == 0).all()


def test_dyn_mmab_commits_when_its_authors_code_does_and_then_costs_nothing():
    game = {"means": ".9,.1", "arrivals": "at:0,1000", **DEAF}
    table = games("dyn-mmab", 30, horizon=1e5, **game)
    assert table["commit_round"].to_numpy().mean() == pytest.approx(12_660, rel=0.03)
    (row,) = games("dyn-mmab", 1, horizon=1e15, **game).to_pylist()
    assert (row["status"], row["exploit_regret"]) == ("committed", 0)


def test_with_one_epoch_dynamic_chairs_is_musical_chairs():
    def rows(protocol):
        table = games(protocol, 20, players=4, arms=7, means="uniform", horizon=5e4)
        apart = dict.fromkeys(["game_id", "protocol", "protocol_version", "assumptions"])
        return [row | apart for row in results(table)]

    assert rows("dynamic-chairs:epoch=5e4,explore=300") == rows("musical-chairs:explore=300")


def test_each_epoch_explores_at_the_cost_of_its_formula():
    means, explore = np.linspace(0.9, 0.1, 6), 2000
    game = {"means": list(means), "arrivals": "at:0,0,10000,10000-20000", "horizon": 3e4}
    table = games(f"dynamic-chairs:epoch=1e4,explore={explore}", 60, **game)
    expected = sum(
        explore * (means[:m].sum() - m * means.mean() * (1 - 1 / 6) ** (m - 1)) for m in (2, 4, 3)
    )
    assert set(table["assumptions"].to_pylist()) == {"shared clock"}
    assert table["explore_regret"].to_numpy().mean() == pytest.approx(expected, rel=0.01)
