"""The arm server against a plain resolver that looks at every round, on random plans."""

from collections import Counter
from fractions import Fraction
from itertools import cycle, islice, permutations

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import rayagents
from rayagents.game.arrivals import changes
from rayagents.game.instances import arm_means
from rayagents.game.server import ENTERS, ArmServer
from rayagents.plan import FOREVER, Feedback, Moves, Plan, Stage, hold, hop, signal
from rayagents.settings.reading import one_instance

MEANS = (0.75, 0.5, 0.5, 0)  # exact in binary, so that regrets can be compared exactly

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
        "until": st.sampled_from([None, None, "alone", "collision", "reward"]),
        "block": st.sampled_from([0, 0, 0, 1, 7, 70]),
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
    labels = {"phase": plan["phase"], "limit": plan["limit"], "block": plan["block"]}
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


def plain_agent(script, log):
    for plan in cycle(script):
        sums, blocks, bits, played = [0.0] * len(MEANS), Counter(), [], 0
        for arm, listening, sending in single_pulls(plan):
            collided, reward = yield arm, sending, plan["stage"], plan["phase"]
            sums[arm] += reward
            blocks[played // (plan["block"] or 1)] += reward
            played += 1
            bits += [int(collided)] * listening
            events = {"collision": collided, "alone": not collided, "reward": reward > 0}
            if stopped := events.get(plan["until"], False):
                break
        heard = list(blocks.values()) if plan["block"] else sums
        log.append((played, stopped, heard if plan["rewards"] else [], bits))


def plain_game(scripts, instance, senses_draws):
    means = np.broadcast_to(arm_means(instance, 0), (len(scripts), len(MEANS))).tolist()
    due = {at: (leaving, entering) for at, leaving, entering in changes(instance, 0)}
    logs, books, curve, agents, heard = [[] for _ in scripts], Counter(), [], {}, {}
    for now in range(instance.horizon):
        if now in due:
            for agent in due[now][0]:
                del agents[agent]
            for agent in due[now][1]:
                agents[agent], heard[agent] = plain_agent(scripts[agent], logs[agent]), None
            best = max(
                sum(Fraction(means[agent][arm]) for agent, arm in zip(agents, arms, strict=True))
                for arms in permutations(range(len(MEANS)), len(agents))
            )
        pulls = {agent: agents[agent].send(heard[agent]) for agent in sorted(agents)}
        crowds, wins = Counter(arm for arm, *_ in pulls.values()), {}
        for agent, (arm, *_) in pulls.items():
            wins[agent] = Fraction(means[agent][arm]) * (crowds[arm] == 1)
            heard[agent] = (
                crowds[arm] > 1,
                means[agent][arm] if senses_draws else float(wins[agent]),
            )
            books["agent", agent] += best / len(agents) - wins[agent]
        nobody = 0, 0, Stage.EXPLOIT, 0
        _, _, stage, phase = max(pulls.values(), key=lambda pull: pull[2], default=nobody)
        for account in (stage, (phase, stage)):
            books["rounds", account] += 1
            books["regret", account] += best - sum(wins.values())
            books["collisions", account] += sum(heard[agent][0] for agent in agents)
        books["bits"] += sum(sending for _, sending, *_ in pulls.values())
        curve.append(sum(books["regret", stage] for stage in Stage))
    return logs, books, curve


def told(feedback, what):
    try:
        return getattr(feedback, what).tolist()
    except ValueError:  # it was not asked for
        return []


def game_of(scripts, horizon, **settings):
    game = {"horizon": horizon, "means": MEANS, "order": "given", "rewards": "constant"}
    return one_instance(len(scripts), len(MEANS), **game | settings)


def served_game(scripts, instance, senses_draws=False):
    server, logs, agents = ArmServer(instance, 0, senses_draws), [[] for _ in scripts], {}
    replies = server.first_feedback
    while server.round < instance.horizon:
        for agent, reply in replies:
            if reply == ENTERS:
                agents[agent] = cycle([as_plan(plan).data for plan in scripts[agent]])
            else:
                heard = Feedback(reply)
                sums, bits = told(heard, "rewards"), told(heard, "collisions")
                logs[agent].append((heard.rounds, heard.stopped, sums, bits))
        replies = server.exchange([next(agents[agent]) for agent, _ in replies])
    return logs, server.outcome(commits=True)


def allowed(plan, sensing, senses_draws):
    """The nearest plan that such a game permits."""
    plan = dict(plan)
    if sensing == "none":
        plan["segments"] = [(kind, arguments, False) for kind, arguments, _ in plan["segments"]]
    if senses_draws if plan["until"] == "reward" else sensing == "none":
        plan["until"] = None
    if senses_draws or plan["until"] == "reward" or not plan["rewards"]:
        plan["block"] = 0
    return plan


@st.composite
def games(draw):
    """Each kind of game, and their combinations."""
    team, settings = (
        draw(scripts),
        {"sensing": draw(st.sampled_from(["collisions"] * 2 + ["none"]))},
    )
    if draw(st.booleans()):
        row = st.lists(st.sampled_from([0, 0.125, 0.25, 0.5, 1]), min_size=4, max_size=4)
        settings["means"] = rayagents.matrix([draw(row) for _ in team])
    stays = [(draw(st.sampled_from([0, 0, 1, 40])), draw(st.none() | spans)) for _ in team]
    at = ",".join(f"{entry}-{entry + stay}" if stay else str(entry) for entry, stay in stays)
    settings["arrivals"] = draw(
        st.sampled_from(["together", "together", f"at:{at}", "poisson:9,30"])
    )
    senses_draws = settings["sensing"] != "none" and draw(st.booleans())
    team = [
        [allowed(plan, settings["sensing"], senses_draws) for plan in script] for script in team
    ]
    return team, game_of(team, draw(st.integers(1, 1500)), **settings), senses_draws


def quiet(*segments):
    plan = {
        "stage": Stage.EXPLORE,
        "rewards": True,
        "until": None,
        "block": 0,
        "limit": FOREVER,
        "phase": 1,
    }
    return [plan | {"segments": [(kind, arguments, False) for kind, *arguments in segments]}]


def plain(horizon, senses_draws, *team):
    return team, game_of(team, horizon), senses_draws


@settings(max_examples=350)
@given(games())
@example(
    plain(100, False, quiet(("hold", 1, 7)), quiet(("hold", 1, 90)), quiet(("hop", [1, 2], 33)))
)
@example(
    plain(20_000, False, quiet(("hop", [0, 1, 2], 9000)), quiet(("hop", [2, 1, 3, 0, 0], 7001)))
)
@example(
    plain(
        9999, True, quiet(("hop", [0, 1], 9000)), quiet(("hold", 1, 8000)), quiet(("hold", 3, 50))
    )
)
def test_server_equals_plain_resolver(game):
    scripts, instance, _ = game
    logs, books, curve = plain_game(*game)
    served_logs, outcome = served_game(*game)

    assert served_logs == logs
    for stage in Stage:
        assert outcome.stage_rounds[stage] == books["rounds", stage]
        assert outcome.stage_regret[stage] == books["regret", stage]
        assert outcome.stage_collisions[stage] == books["collisions", stage]
    assert outcome.bits == books["bits"]
    assert outcome.curve_rounds[-1] == instance.horizon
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
    _, outcome = served_game(both, game_of(both, 6 * 10**14))
    assert outcome.stage_collisions.sum() == 2 * 10**14


def test_a_seeker_that_is_never_alone_is_multiplied_out_too():
    seeker = [quiet(("hop", [0, 1], FOREVER))[0] | {"until": "alone"}]
    others = [quiet(("hold", 0, FOREVER)), quiet(("hold", 1, FOREVER))]
    logs, outcome = served_game(team := [seeker, *others], game_of(team, 10**15))
    assert (logs, outcome.stage_collisions.sum()) == ([[], [], []], 2 * 10**15)


def test_a_sleeper_wakes_at_the_first_knock_with_its_rewards_however_late_that_is():
    sleeper = [quiet(("hold", 0, FOREVER))[0] | {"until": "collision"}]
    knocker = quiet(("hop", [1, 2, 3], 3 * 10**14), ("hold", 0, 1), ("hold", 1, FOREVER))
    logs, outcome = served_game(team := [sleeper, knocker], game_of(team, 10**15))
    assert logs == [[(3 * 10**14 + 1, True, [0.75 * 3 * 10**14, 0, 0, 0], [])], []]
    assert outcome.stage_collisions.sum() == 2


def test_the_ledger_grows_to_hold_any_number_of_phases():
    script = [quiet(("hold", 0, 2))[0] | {"phase": phase} for phase in range(200)]
    _, outcome = served_game([script], game_of([script], 400))
    assert outcome.phases["explore_rounds"].tolist() == [2] * 200
