"""The policies that react every round, against plain transcriptions of their rules."""

import math
import random
from functools import lru_cache, partial
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import cells, games, reactive_game
from scipy import stats
from scipy.optimize import brentq

import rayagents
from rayagents import toolkit
from rayagents.plan import Stage
from rayagents.protocols import dpe1
from rayagents.toolkit import indices, ranking, top_m

POLICIES = ["mctopm", "randtopm", "rhorand", "selfish"]
MEANS = [0.1, 0.3, 0.5, 0.7, 0.9]


def kl(p, q):
    return sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a > 0)


@lru_cache(maxsize=1 << 20)
def index(kind, total, pulls, t, horizon):
    if not pulls:
        return math.inf
    mean, top = total / pulls, 1 - 1e-12
    if kind != "klucb":
        return mean + math.sqrt(math.log(horizon if kind == "ucb-h" else t) / (2 * pulls))
    if mean >= top or pulls * kl(mean, top) <= math.log(t):
        return 1.0
    return brentq(lambda q: pulls * kl(mean, q) - math.log(t), max(mean, 1e-12), top, xtol=1e-12)


class PlainAgent:
    def __init__(self, policy, kind, players, horizon, rng):
        self.policy, self.kind, self.players, self.horizon, self.rng = (
            policy,
            kind,
            players,
            horizon,
            rng,
        )
        self.totals, self.pulls = [0] * len(MEANS), [0] * len(MEANS)
        self.indices, self.arm, self.collided, self.seated = (
            [math.inf] * len(MEANS),
            None,
            False,
            False,
        )
        self.rank = rng.randrange(players)

    def renew(self, t):
        records = zip(self.totals, self.pulls, strict=True)
        self.previous = self.indices
        self.indices = [index(self.kind, total, n, t, self.horizon) for total, n in records]

    def choose(self, t):
        self.renew(t)
        order = sorted(range(len(MEANS)), key=lambda arm: (-self.indices[arm], self.rng.random()))
        top = order[: self.players]
        if self.policy == "selfish":
            return order[0]
        if self.policy == "rhorand":
            self.rank = self.rng.randrange(self.players) if self.collided else self.rank
            return order[self.rank]
        if self.arm not in top:
            bar = math.inf if self.arm is None else self.previous[self.arm]
            self.seated = False
            return self.rng.choice([arm for arm in top if self.previous[arm] <= bar])
        if self.collided and not (self.seated and self.policy == "mctopm"):
            return self.rng.choice(top)
        self.seated = True
        return self.arm

    def observe(self, arm, collided, draw):
        self.arm, self.collided = arm, collided
        self.totals[arm] += 0 if collided and self.policy == "selfish" else draw
        self.pulls[arm] += 1


def plain_regret(policy, kind, players, horizon, rng):
    agents, regret = [PlainAgent(policy, kind, players, horizon, rng) for _ in range(players)], 0
    for t in range(1, horizon + 1):
        pulls = [agent.choose(t) for agent in agents]
        for agent, arm in zip(agents, pulls, strict=True):
            agent.observe(arm, pulls.count(arm) > 1, rng.random() < MEANS[arm])
        regret += sum(MEANS[-players:]) - sum(MEANS[arm] for arm in pulls if pulls.count(arm) == 1)
    return regret


@pytest.mark.parametrize("kind", ["klucb", "ucb"])
@pytest.mark.parametrize("policy", POLICIES)
def test_regret_is_distributed_as_in_a_plain_transcription(policy, kind):
    rng, game = random.Random(0), {"players": 3, "means": MEANS, "horizon": 120}
    plain = [plain_regret(policy, kind, 3, 120, rng) for _ in range(250)]
    ours = games(f"{policy}:index={kind}", 1000, **game)["regret"].to_numpy()
    assert stats.ks_2samp(np.round(plain, 6), ours.round(6)).pvalue > 1e-3


@pytest.mark.parametrize("kind", ["klucb", "ucb", "ucb-h"])
@pytest.mark.parametrize("policy", POLICIES)
def test_every_pull_is_one_that_the_rules_allow(policy, kind):
    players, horizon, slack = 3, 1500, 1e-8
    (cell,) = cells(f"{policy}:index={kind}", players=players, means=MEANS, horizon=horizon)
    game = reactive_game(cell, 0)
    selves = game.team.selves
    agents = [PlainAgent(policy, kind, players, horizon, random.Random()) for _ in range(players)]
    for t in range(1, horizon + 1):
        game.play_on(game.round + 1)
        pulls = game.team.pulls.tolist()
        for seat, (agent, arm) in enumerate(zip(agents, pulls, strict=True)):
            agent.renew(t)
            ordered = sorted(agent.indices, reverse=True)
            assert agent.indices[arm] >= ordered[0 if policy == "selfish" else players - 1] - slack
            if policy.endswith("topm") and t > 1:
                surely_in = agent.indices[agent.arm] > ordered[players] + slack
                surely_out = agent.indices[agent.arm] < ordered[players - 1] - slack
                stays = not agent.collided or (policy == "mctopm" and agent.seated)
                assert not (surely_in and stays) or arm == agent.arm
                assert not surely_out or agent.previous[arm] <= agent.previous[agent.arm] + slack
                agent.seated = stays and arm == agent.arm
            assert selves[seat]["collided"] == (pulls.count(arm) > 1)
            agent.observe(arm, pulls.count(arm) > 1, float(selves[seat]["reward"]))


@pytest.mark.parametrize("kind", ["klucb", "ucb"])
@pytest.mark.parametrize("means", ["gap:0.1", "linear:1,0", "linear:0.002,0"])
def test_late_in_a_game_the_floors_still_give_the_order_of_exact_indices(kind, means):
    game = {"players": 3, "arms": 7, "means": means, "horizon": 2e5}
    metrics = rayagents.play(partial(audited, index=kind), **game)["metrics"]
    assert [metric["value"] for metric in metrics] == [0] * 3


@top_m.index_policy(knows_players=True, senses_draws=True)
def audited(me, per_arm, rng):
    """Plays as rhorand does, and counts the rounds in which exact indices say otherwise."""
    ranking.learn_and_rank(me, per_arm)
    place = toolkit.uniform_below(me.players, rng)
    arm, budget = top_m.arm_at(me, per_arm, place, rng), math.log(me.round + 1)
    chosen = ranking.exact_index(me, per_arm[arm], budget)
    for other in per_arm:
        exact = ranking.exact_index(me, other, budget)
        me.own_place += exact < other.index - 1e-9 or exact > other.index + me.drift + 1e-9
        me.own_place += exact < chosen - 1e-9 if other.place < place else exact > chosen + 1e-9
    toolkit.record("faults", me.own_place)
    return arm


@pytest.mark.parametrize("pulls", [10**3, 10**4, 3 * 10**4, 10**5, 10**7, 10**10])
def test_the_quick_floor_lies_just_below_the_index(pulls):
    for mean in [*np.geomspace(1e-7, 0.5, 40), *(1 - np.geomspace(1e-7, 0.5, 40))]:
        arm = SimpleNamespace(pulls=pulls, mean=mean, entropy=math.nan, index=0)
        shortfall = index("klucb", mean * pulls, pulls, 10**6, 0) - indices.kl_floor(
            arm, math.log(1e6)
        )
        assert -1e-9 < shortfall < 2 * indices.SERIES_ERROR


@pytest.mark.parametrize(("players", "expected"), [(3, 227), (6, 343), (9, 21)])
def test_mctopm_has_the_regret_of_a_separate_coding(players, expected):
    table = games("mctopm", 30, players=players, means="linear:0.1,0.9", arms=9, horizon=1e4)
    assert set(table["status"].to_pylist()) == {"never_commits"}
    assert table["regret"].to_numpy().mean() == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(
    ("policy", "players", "mean", "deviation"),
    [
        ("mctopm", 6, 410, 54),
        ("mctopm", 9, 42, 10),
        ("randtopm", 3, 258, 43),
        ("randtopm", 6, 902, 234),
    ],
)
def test_smpybandits_rules_give_the_figures_of_bessons_thesis(policy, players, mean, deviation):
    game = {"players": players, "means": "linear:0.1,0.9", "arms": 9, "horizon": 1e4}
    regrets = games(f"{policy}:rules=smpybandits", 60, **game)["regret"].to_numpy()
    assert regrets.mean() == pytest.approx(mean, abs=3 * deviation / math.sqrt(60) + 0.03 * mean)


@pytest.mark.parametrize(
    ("players", "arms"), [(1, 2), (1, 5), (2, 3), (3, 4), (6, 9), (8, 9), (5, 30)]
)
def test_dpe1s_followers_always_hold_the_leaders_list(players, arms):
    (cell,) = cells("dpe1", players=players, arms=arms, means="uniform", horizon=1500)
    for run in range(4):
        game, signalling, lists_seen = reactive_game(cell, run), 0, set()
        _, selves, memories, _ = game.team
        while game.round < 1500:
            game.play_on(game.round + 1)
            signalling += int(game.ledger.clock["stage"][0] == Stage.COMM)
            if selves["mode"].min() >= dpe1.ROTATING:
                lists = {tuple(memory["listed"][:players]) for memory in memories}
                assert len(lists) == 1
                assert sorted(selves["rank"]) == list(range(players))
                assert selves["mode"].max() == dpe1.SIGNALLING or not selves["collided"].any()
                lists_seen |= lists
        assert signalling == game.ledger.clock["bits"][0]
        assert players > 1 or not signalling
    assert lists_seen


def test_dpe1_signals_in_whole_messages_and_has_its_authors_regret():
    table = games("dpe1", 100, players=6, arms=9, means="linear:0.9,0.89", horizon=5e4)
    rounds = table["comm_rounds"].to_numpy()
    assert rounds.min() > 0
    assert (rounds % (2 * 6 + 9 - 1) == 0).mean() > 0.95  # the horizon may cut the last one
    assert (table["comm_collisions"].to_numpy() == rounds // 20 * 3 * 2 * 5).mean() > 0.95
    assert table["regret"].to_numpy().mean() == pytest.approx(2450, rel=0.2)


@pytest.mark.parametrize("senses", [False, True])
def test_only_a_policy_that_declares_it_sees_a_draw_in_a_collision(senses):
    @toolkit.policy(senses_draws=senses)
    def probe(me, arms, rng):
        me.sending = me.reward > 0
        return 0

    row = rayagents.play(probe, players=2, means=[1, 1], horizon=11)
    assert (row["assumptions"], row["comm_bits"]) == (("senses draws", 20) if senses else ("", 0))


def test_only_a_policy_that_declares_it_is_told_m():
    def play(knows):
        @toolkit.policy(knows_players=knows)
        def probe(me, arms, rng):
            return me.players

        return rayagents.play(probe, players=1, means=[1, 0], order="given", horizon=11)

    assert (play(True)["assumptions"], play(True)["regret"]) == ("knows M", 11)
    with pytest.raises(rayagents.ProtocolError, match="without knows_players=True"):
        play(False)
