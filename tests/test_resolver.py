"""The arm server against a plain resolver that looks at every round, on random plans."""

from collections import Counter
from fractions import Fraction
from itertools import cycle, islice

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rayagents.game.ledger import close_ledger
from rayagents.game.server import ArmServer
from rayagents.plan import FOREVER, Feedback, Moves, Plan, Stage, hold, hop, signal
from rayagents.settings.reading import one_instance

MEANS = (0.75, 0.5, 0.5, 0.125)  # exact in binary, so that regrets can be compared exactly

arms = st.integers(0, len(MEANS) - 1)
spans = st.one_of(st.integers(1, 6), st.integers(1, 300))
patterns = st.lists(arms, min_size=1, max_size=7)


@st.composite
def signals(draw):
    to, length = (
        draw(st.lists(arms, min_size=1, max_size=3)),
        draw(st.sampled_from([1, 5, 64, 131])),
    )
    shape = (len(to), length) if draw(st.booleans()) else (length,)
    bits = np.random.default_rng(draw(st.integers(0, 99))).integers(2, size=shape, dtype=np.uint8)
    return "signal", (draw(arms), to, bits), draw(st.booleans())


segments = st.one_of(
    st.tuples(st.just("hold"), st.tuples(arms, spans), st.booleans()),
    st.tuples(st.just("hop"), st.tuples(patterns, spans), st.sampled_from([False, False, True])),
    signals(),
)
plans = st.fixed_dictionaries(
    {
        "segments": st.lists(segments, min_size=1, max_size=3),
        "stage": st.sampled_from(Stage),
        "rewards": st.booleans(),
        "until": st.sampled_from([None, None, "alone", "collision"]),
        "limit": st.one_of(st.just(FOREVER), spans),
        "phase": st.integers(0, 2),
    }
)
scripts = st.lists(st.lists(plans, min_size=1, max_size=4), min_size=1, max_size=4)


def as_plan(plan):
    moves = Moves()
    for kind, arguments, listen in plan["segments"]:
        moves += {"hold": hold, "hop": hop, "signal": signal}[kind](*arguments, listen=listen)
    until = {f"until_{plan['until']}": True} if plan["until"] else {}
    labels = {"phase": plan["phase"], "limit": plan["limit"]}
    return Plan(plan["stage"], moves, plan["rewards"], **until, **labels)


def single_pulls(plan):
    """(arm, listening, sending) for each round."""
    pulls = []
    for kind, arguments, listen in plan["segments"]:
        if kind == "signal":
            home, to, bits = arguments
            for target, row in zip(
                to, np.broadcast_to(bits, (len(to), bits.shape[-1])), strict=True
            ):
                pulls += [(target if bit else home, listen, target != home) for bit in row]
        else:
            pattern = [arguments[0]] if kind == "hold" else arguments[0]
            pulls += [(arm, listen, False) for arm in islice(cycle(pattern), arguments[1])]
    return pulls[: plan["limit"]]


def plain_agent(script, log, senses_draws):
    for plan in cycle(script):
        sums, bits, played = [0.0] * len(MEANS), [], 0
        for arm, listening, sending in single_pulls(plan):
            collided = yield arm, sending, plan["stage"], plan["phase"]
            played += 1
            sums[arm] += MEANS[arm] * (senses_draws or not collided)
            bits += [int(collided)] * listening
            if stopped := plan["until"] == ("collision" if collided else "alone"):
                break
        log.append((played, stopped, sums if plan["rewards"] else [], bits))


def plain_game(scripts, horizon, senses_draws):
    logs = [[] for _ in scripts]
    agents = [plain_agent(s, log, senses_draws) for s, log in zip(scripts, logs, strict=True)]
    best = Fraction(sum(sorted(MEANS)[-len(scripts) :]))
    books, curve, collided = Counter(), [], [None] * len(agents)
    for _ in range(horizon):
        pulls = [agent.send(bit) for agent, bit in zip(agents, collided, strict=True)]
        crowds = Counter(arm for arm, *_ in pulls)
        collided = [crowds[arm] > 1 for arm, *_ in pulls]
        wins = [Fraction(MEANS[arm]) * (crowds[arm] == 1) for arm, *_ in pulls]
        _, _, stage, phase = max(pulls, key=lambda pull: pull[2])
        for account in (stage, (phase, stage)):
            books["rounds", account] += 1
            books["regret", account] += best - sum(wins)
            books["collisions", account] += sum(collided)
        books["bits"] += sum(sending for _, sending, *_ in pulls)
        for agent, win in enumerate(wins):
            books["agent", agent] += best / len(agents) - win
        curve.append(sum(books["regret", stage] for stage in Stage))
    return logs, books, curve


def told(feedback, what):
    try:
        return getattr(feedback, what).tolist()
    except ValueError:  # it was not asked for
        return []


def served_game(scripts, horizon, senses_draws):
    game = {"horizon": horizon, "means": MEANS, "order": "given", "rewards": "constant"}
    instance = one_instance(len(scripts), len(MEANS), **game)
    server, logs = ArmServer(instance, 0, senses_draws), [[] for _ in scripts]
    agents = [cycle([as_plan(plan).data for plan in script]) for script in scripts]
    due = range(len(scripts))
    while server.round < horizon:
        replies = server.exchange([next(agents[agent]) for agent in due])
        due = [agent for agent, _ in replies]
        for agent, reply in replies:
            heard = Feedback(reply)
            logs[agent].append(
                (heard.rounds, heard.stopped, told(heard, "rewards"), told(heard, "collisions"))
            )
    return logs, close_ledger(server.ledger, commits=True)


def quiet(*segments):
    plan = {"stage": Stage.EXPLORE, "rewards": True, "until": None, "limit": FOREVER, "phase": 1}
    return [plan | {"segments": [(kind, arguments, False) for kind, *arguments in segments]}]


@settings(max_examples=250)
@given(scripts, st.integers(1, 1500), st.booleans())
@example([quiet(("hold", 1, 7)), quiet(("hold", 1, 90)), quiet(("hop", [1, 2], 33))], 100, False)
@example([quiet(("hop", [0, 1, 2], 9000)), quiet(("hop", [2, 1, 3, 0, 0], 7001))], 20_000, False)
@example(
    [quiet(("hop", [0, 1], 9000)), quiet(("hold", 1, 8000)), quiet(("hold", 3, 50))], 9999, True
)
def test_server_equals_plain_resolver(scripts, horizon, senses_draws):
    logs, books, curve = plain_game(scripts, horizon, senses_draws)
    served_logs, outcome = served_game(scripts, horizon, senses_draws)

    assert served_logs == logs
    for stage in Stage:
        assert outcome.stage_rounds[stage] == books["rounds", stage]
        assert outcome.stage_regret[stage] == books["regret", stage]
        assert outcome.stage_collisions[stage] == books["collisions", stage]
    assert outcome.bits == books["bits"]
    assert outcome.curve_rounds[-1] == horizon
    assert outcome.curve_regret.tolist() == [curve[point - 1] for point in outcome.curve_rounds]
    expected = [float(books["agent", agent]) for agent in range(len(scripts))]
    assert outcome.agent_regret == pytest.approx(expected, abs=1e-9)

    phases = {int(row["phase"]): row for row in outcome.phases}
    assert len(phases) == len(outcome.phases)
    assert sum(row["comm_rounds"] for row in outcome.phases) == books["rounds", Stage.COMM]
    for phase, row in phases.items():
        assert row["explore_rounds"] == books["rounds", (phase, Stage.EXPLORE)]
        assert row["comm_rounds"] == books["rounds", (phase, Stage.COMM)]
        assert row["comm_regret"] == books["regret", (phase, Stage.COMM)]


def test_unequal_periods_are_multiplied_out_to_the_longest_horizon():
    # The two meet once in every six rounds, on arm 0.
    both = [quiet(("hop", [0, 1], FOREVER)), quiet(("hop", [0, 2, 3], FOREVER))]
    _, outcome = served_game(both, 6 * 10**14, False)
    assert outcome.stage_collisions.sum() == 2 * 10**14


def test_a_seeker_that_is_never_alone_is_multiplied_out_too():
    seeker = [quiet(("hop", [0, 1], FOREVER))[0] | {"until": "alone"}]
    others = [quiet(("hold", 0, FOREVER)), quiet(("hold", 1, FOREVER))]
    logs, outcome = served_game([seeker, *others], 10**15, False)
    assert (logs, outcome.stage_collisions.sum()) == ([[], [], []], 2 * 10**15)


def test_a_sleeper_wakes_at_the_first_knock_with_its_rewards_however_late_that_is():
    sleeper = [quiet(("hold", 0, FOREVER))[0] | {"until": "collision"}]
    knocker = quiet(("hop", [1, 2, 3], 3 * 10**14), ("hold", 0, 1), ("hold", 1, FOREVER))
    logs, outcome = served_game([sleeper, knocker], 10**15, False)
    assert logs == [[(3 * 10**14 + 1, True, [0.75 * 3 * 10**14, 0, 0, 0], [])], []]
    assert outcome.stage_collisions.sum() == 2


def test_the_ledger_grows_to_hold_any_number_of_phases():
    script = [quiet(("hold", 0, 2))[0] | {"phase": phase} for phase in range(200)]
    _, outcome = served_game([script], 400, False)
    assert outcome.phases["explore_rounds"].tolist() == [2] * 200
