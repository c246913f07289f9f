"""What a user may put together gives a right row, or is refused in a sentence."""

import math
from itertools import product

import numpy as np
import pytest

import rayagents
from rayagents import BadInput, ProtocolError, toolkit
from rayagents.protocols.sic_mmab import AUTHORS, PAPER
from rayagents.toolkit import Plan, Rules, Stage, commit, hold, hop

STAGGERED = {"players": 4, "means": [1, 1, 0.75, 0.5, 0.25, 0, 0, 0], "rewards": "constant"}
"""Agents leave in three phases, and no sum needs rounding."""


def silent(arms, horizon, rng, counted=0):
    _, team = yield from toolkit.initialise(arms, toolkit.chair_rounds(arms, horizon), rng)
    tour = hop(np.arange(arms), arms, start=team.rank)
    feedback = yield Plan(Stage.EXPLORE, tour, rewards=True, rank=team.rank, players=counted)
    yield commit(np.argsort(-feedback.rewards, kind="stable")[team.rank])


@pytest.mark.parametrize(
    ("counted", "status"), [(0, "committed"), (4, "committed"), (3, "init_failed")]
)
def test_a_count_of_the_team_is_judged_only_if_it_is_given(counted, status):
    spec = f"{__file__}:silent:counted={counted}"
    assert rayagents.play(spec, **STAGGERED)["status"] == status


def test_a_shared_rank_fails_whatever_else_is_said():
    @toolkit.policy()
    def mine(me, arms, rng):
        me.rank = 0
        return 0

    assert rayagents.play(mine, players=2, arms=2, horizon=9)["status"] == "init_failed"
    assert rayagents.play(mine, players=1, arms=2, horizon=9)["status"] == "never_commits"


def odd_ranks_leave_first(team, accepted):
    order = [*range(1, team.players, 2), *range(0, team.players, 2)]
    place = order.index(team.rank)
    return (place, -1) if place < accepted else (None, sorted(order[accepted:]).index(team.rank))


def own_leader(team, numbers, width, judge):
    return toolkit.through_leader(team, numbers, width, judge)


POOLS = [toolkit.all_pairs, toolkit.through_leader, toolkit.all_reduce, own_leader]
TALLIES = [toolkit.Tally, toolkit.Changes, toolkit.RunningSums]
LEAVES = [PAPER.leave, AUTHORS.leave, odd_ranks_leave_first]


def decisions(**choices):
    def mine(arms, horizon, rng):
        return toolkit.eliminate(arms, horizon, rng, Rules(**choices))

    row = rayagents.play(mine, **STAGGERED)
    active = [(phase["players"], phase["arms"]) for phase in row["phases"]]
    return row["status"], row["explore_regret"], active


@pytest.mark.parametrize(("pool", "tally", "leave"), list(product(POOLS, TALLIES, LEAVES)))
def test_every_combination_of_rules_decides_alike_or_is_refused(pool, tally, leave):
    choices = {"pool": pool, "tally": tally, "leave": leave, "first_phase": lambda _: 2}
    leader_only = pool in (toolkit.through_leader, own_leader)
    if tally is toolkit.RunningSums and pool is not toolkit.all_pairs:
        with pytest.raises(ProtocolError, match="RunningSums needs each agent's own sums"):
            decisions(**choices)
    elif leader_only and leave is AUTHORS.leave:
        with pytest.raises(ProtocolError, match="they must be the last to leave"):
            decisions(**choices)
    else:
        assert decisions(**choices) == decisions(pool=toolkit.all_pairs, first_phase=lambda _: 2)


@pytest.mark.parametrize(
    ("choices", "complaint"),
    [
        ({"first_phase": lambda _: -1}, "a phase needs a whole number of pulls"),
        ({"leave": lambda team, accepted: (0, team.rank)}, "each accepted arm to one agent"),
        ({"leave": lambda team, accepted: (None, team.rank)}, "each accepted arm to one agent"),
    ],
)
def test_other_choices_that_cannot_work_are_named(choices, complaint):
    with pytest.raises(ProtocolError, match=complaint):
        decisions(pool=toolkit.all_pairs, **choices)


def test_with_no_radius_an_arm_still_does_not_beat_its_equal():
    verdict = toolkit.decide(np.array([0.5, 0.5, 0.5, 1, 0]), 0, 2)
    assert verdict.tolist() == [toolkit.UNDECIDED] * 3 + [toolkit.ACCEPT, toolkit.REJECT]


def test_the_check_finds_a_leader_that_leaves_with_the_sums():
    rules = Rules(own_leader, leave=AUTHORS.leave)
    with pytest.raises(ProtocolError, match="last to leave"):
        rayagents.check(lambda arms, horizon, rng: toolkit.eliminate(arms, horizon, rng, rules))


def test_every_step_that_carries_numbers_works_for_a_lone_agent():
    team, numbers = toolkit.Team(0, 1, [0, 1]), np.array([3, 1])

    def result(step):
        with pytest.raises(StopIteration) as end:
            next(step)
        return end.value.value.tolist()

    assert result(toolkit.broadcast_in_turn(team, numbers, 2)) == []
    assert result(toolkit.gather(team, numbers, 2)) == []
    assert result(toolkit.announce(team, numbers, 2, 2)) == [3, 1]
    for pool in POOLS:
        assert result(pool(team, numbers, 2, lambda sums: sums.reshape(-1))) == [3, 1]


def test_policies_on_one_arm_sense_the_same_draw():
    @toolkit.policy(senses_draws=True)
    def follower(me, arms, rng):
        return int(me.reward)

    row = rayagents.play(follower, players=3, means=[0.5, 0.5, 0.5], horizon=1000)
    assert row["collisions"] == 3000, "they stay together only if they see the same"


@pytest.mark.parametrize("rewards", ["bernoulli", "gaussian:0.5"])
def test_sums_that_share_rounds_share_their_draws(rewards):
    """One agent is on arm 0 for 1e12 rounds, and the other in every second of them."""
    seen, rounds = [], 10**12

    @toolkit.protocol(senses_draws=True)
    def mine(arms, rng):
        chair = yield from toolkit.musical_chairs(2, 60, rng)
        for _ in range(400):
            moves = hop([0, chair], rounds)
            seen.append((chair, (yield Plan(Stage.EXPLORE, moves, rewards=True)).rewards[0]))
        yield commit(chair)

    rayagents.play(mine, players=2, means=[0.5, 0.5], rewards=rewards, horizon=1e15)
    always, half = ([total for chair, total in seen if chair == side] for side in (0, 1))
    assert np.corrcoef(always, half)[0, 1] == pytest.approx(math.sqrt(0.5), abs=0.07)
    assert np.std(always) == pytest.approx(0.5 * math.sqrt(rounds), rel=0.12)
    assert np.mean(half) == pytest.approx(rounds / 4, rel=1e-6)


def test_shared_draws_do_not_depend_on_how_rounds_are_grouped():
    @toolkit.protocol(senses_draws=True)
    def mine(arms, rng):
        arm = 0
        while True:
            moves = hop(rng.integers(arms, size=3), 1 + int(rng.integers(20))) + hold(arm, 2)
            feedback = yield Plan(Stage.EXPLORE, moves * 2 if arm else moves, rewards=True)
            arm = int(feedback.rewards.argmax())
            if rng.random() < 0.05:
                yield commit(arm)

    assert len(rayagents.check(mine, learns=False)) > 5


@pytest.mark.parametrize("means", ["-1,-2,-3", "1,-1,-2", "linear:0.1,-0.9"])
def test_a_game_in_which_a_collision_beats_a_best_arm_is_refused(means):
    game = {"arms": 3, "means": means, "rewards": "gaussian:1", "horizon": 1e4}
    with pytest.raises(BadInput, match="a collision, which pays 0, is a gain"):
        rayagents.play("musical-chairs", players=2, **game)
    assert rayagents.play("musical-chairs", players=1, **game)["regret"] > 0


def test_negative_means_below_the_best_leave_regret_positive():
    game = {"means": [1, 0, -5], "rewards": "gaussian:1", "horizon": 1e4}
    row = rayagents.play("musical-chairs", players=2, **game)
    assert min(np.diff([0, *(point["regret"] for point in row["curve"])])) >= 0
