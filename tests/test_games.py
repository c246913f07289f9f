"""Means for each agent, no sensing, and agents that come and go: as settings like any other."""

import math
from functools import partial
from itertools import permutations

import numpy as np
import pandas
import pytest
from helpers import cells, games, results, save
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rayagents
from rayagents import BadInput, ProtocolError, toolkit
from rayagents.analysis.study import Study
from rayagents.catalogue.built_in import built_in
from rayagents.engine.match import finish, play_here
from rayagents.game.arrivals import changes
from rayagents.game.server import ArmServer
from rayagents.results.rows import rows
from rayagents.toolkit import Plan, Stage, commit, hold, hop

MATRIX = np.array([[0.1, 0.05, 0.9], [0.1, 0.25, 0.3]])


@given(st.integers(1, 4), st.integers(0, 2), st.integers(0))
def test_any_best_matching_adds_exactly_0_and_no_other_does(players, spare, seed):
    """Tenths give ties that floating point does not see."""
    tenths = np.random.default_rng(seed).integers(1, 8, (players, players + spare))
    weights = {
        arms: tenths[range(players), arms].sum()
        for arms in permutations(range(players + spare), players)
    }
    game = {"means": rayagents.matrix(tenths / 10), "order": "given", "horizon": 1e15}
    (cell,) = cells("beacon", **game)
    for arms in sorted(weights, key=weights.get)[-6:]:
        server = ArmServer(cell.instance, 0)
        server.exchange([commit(arm).data for arm in arms])
        outcome, lighter = server.outcome(True), max(weights.values()) - weights[arms]
        assert outcome.curve_regret[-1] == pytest.approx(lighter * 1e14, rel=1e-9, abs=0)
        assert outcome.status == ("wrong_arms" if lighter else "committed")


def test_best_play_adds_exactly_0_while_agents_come_and_go():
    @toolkit.protocol(shared_clock=True)
    def usher(entry):
        yield commit({0: 0, 7: 1, 10**14: 2}[entry])

    for means in ("0.9,0.7,0.3,0.1", "matrix:.9,.1,.2,.3/.1,.7,.3,.6/.2,.1,.3,.1"):
        row = rayagents.play(
            usher, means=means, order="given", arrivals="at:0,7,1e14-3e14", horizon=1e15
        )
        assert (row["regret"], row["status"], row["commit_round"]) == (0, "committed", 7)
        assert sum(agent["regret"] for agent in row["agents"]) == pytest.approx(0, abs=1)


@pytest.mark.parametrize("protocol", ["sic-mmab", "mctopm", "beacon"])
def test_a_matrix_of_equal_rows_gives_the_plain_games_results(protocol):
    means, game = [0.9, 0.13, 0.5, 0.77], {"players": 3, "horizon": 2e4}
    plain, equal = (
        games(protocol, 3, means=m, **game) for m in (means, rayagents.matrix([means] * 3))
    )
    apart = ["game_id", "arm_means"]
    assert [row | {"means": 0} for row in results(plain.drop_columns(apart))] == [
        row | {"means": 0} for row in results(equal.drop_columns(apart))
    ]
    assert equal["arm_means"][0].as_py() == plain["arm_means"][0].as_py() * 3


@pytest.mark.parametrize("means", ["uniform", "uniform:0.2,0.4", "matrix:uniform"])
def test_random_means_do_not_change_with_m(means):
    small, large = (games("beacon", 40, players=m, arms=5, means=means, horizon=1) for m in (2, 3))
    small, large = (np.array(table["arm_means"].to_pylist()) for table in (small, large))
    assert (small == large[:, : small.shape[1]]).all()
    low, high = (0.2, 0.4) if "0.2" in means else (0, 1)
    assert stats.kstest(large.ravel(), stats.uniform(low, high - low).cdf).pvalue > 1e-3


SAVED = {
    "savetxt.txt": partial(np.savetxt, X=MATRIX, header="my means"),
    "savetxt.csv": partial(np.savetxt, X=MATRIX, delimiter=","),
    "single.npy": partial(np.save, arr=MATRIX.astype(np.float32)),
    "pandas.csv": pandas.DataFrame(MATRIX).to_csv,
    "Named, With Spaces.CSV": pandas.DataFrame(MATRIX, ["Ann", "Bo"], ["a", "b", "c"]).to_csv,
    "german.csv": lambda path: path.write_bytes(
        b"\xef\xbb\xbfMittel;;\r\n0,1;0,05;0,9\r\n0,1;0,25;0,3\r\n;;\r\n"
    ),
    "percent.tsv": lambda path: path.write_text("\t10%\t5%\t90%\n\t10%\t25%\t30%\n"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_of_means_is_read_however_it_was_saved_and_stored_as_numbers(name, tmp_path):
    SAVED[name](tmp_path / name)
    (cell,) = cells("beacon", means=f"file:{tmp_path / name}")
    assert cell.settings["means"] == "matrix:0.1,0.05,0.9/0.1,0.25,0.3"
    assert (cell.instance.players, cell.instance.arms) == (2, 3)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("0.9,0.5,0.1", "0.9,0.5,0.1"),
        ("mean\n0.9\n0.5\n0.1\n", "0.9,0.5,0.1"),
        (",0\n0,0.9\n1,0.5\n2,0.1\n", "0.9,0.5,0.1"),
        ("0,1\n1,0\n", "matrix:0,1/1,0"),
        ("0,1,2\n0.9,0.5,0.1\n", "may be names or means"),
        ("agent,a,b,c\n1,0.9,0.5,0.1\n2,0.1,0.2,0.3\n", "may be names or means"),
        ("0,9\n0,5\n", "decimal commas"),
        ("0.9,0.5\n0.1,o.2\n", "line 2: 'o.2' is not a finite number"),
        ("0.9,,0.5\n0.1,0.2,0.3\n", "line 1: '' is not a finite number"),
        ("0.9,0.5,0.1\n0.1,0.2\n", "line 2 has 2 means, not 3"),
        ("nan\n0.9\n0.5\n", "line 1: 'nan' is not a finite number"),
        ("#DIV/0!,0.5\n0.1,0.2\n", "line 1: '#DIV/0!' is not a finite number"),
        ("mean\nn/a\n0.5\n0.1\n", "line 2: 'n/a' is not a finite number"),
        ("0.9\n\n0.5\n0.1\n", "an empty line among its means"),
        ("Ann,0.1,0.2,0.3\nBo,0.2,0.1,0.3\nTotal,0.3,0.3,0.6\n", "looks like a total"),
        ("", "no numbers"),
    ],
)
def test_a_file_is_read_or_its_fault_is_named(text, outcome, tmp_path):
    (tmp_path / "means.csv").write_text(text)
    try:
        assert cells(players=2, means=f"file:{tmp_path}/means.csv")[0].settings["means"] == outcome
    except BadInput as error:
        assert outcome in str(error)


def test_a_bare_array_of_rows_is_ambiguous_and_a_list_of_lists_is_not():
    with pytest.raises(BadInput, match=r"rayagents\.matrix\(array\).*array\.tolist\(\)"):
        rayagents.play(players=2, means=MATRIX)
    assert [cell.instance.arms for cell in cells(players=2, means=MATRIX.tolist())] == [3, 3]


def test_waiting_for_a_reward_does_not_depend_on_how_rounds_are_grouped():
    def mine(arms, rng):
        arm = 0
        while True:
            moves = hop([*rng.integers(arms, size=2), arm], 60)
            wait = {"until_reward": True} if rng.random() < 0.7 else {"block": 7}
            feedback = yield Plan(Stage.EXPLORE, moves, rewards=True, **wait)
            arm = int(feedback.rounds + 9 * feedback.rewards.sum()) % arms

    game = {"players": 3, "arms": 5, "means": "linear:0.06,0", "horizon": 3000}
    for cell in cells(mine, rewards="bernoulli,binomial:3,constant", **game):
        whole, stepwise = (
            finish(play_here(cell, [0], steps)).outcomes[0] for steps in (False, True)
        )
        assert whole.curve_regret.tolist() == stepwise.curve_regret.tolist()


def test_without_sensing_nothing_tells_a_collision_from_a_draw_of_0():
    """Agent 0 collides on arms that always pay, or is alone on arms that never do."""
    moves = hold(0, 70) + hop([0, 1], 131) + toolkit.signal(0, [1], [1, 0, 1])
    plans = [
        Plan(Stage.EXPLORE, moves, True, **more)
        for more in ({}, {"until_reward": True}, {"block": 9})
    ]
    heard = []
    for mean, other in ((1, moves), (0, hold(2, moves.rounds))):
        (cell,) = cells("selfish", players=2, means=[mean, mean, 1], order="given", sensing="none")
        server = ArmServer(cell.instance, 0)
        heard.append(
            [server.exchange([plan.data, Plan(Stage.INIT, other).data])[0] for plan in plans]
        )
    assert heard[0] == heard[1]
    for leak in (
        Plan(Stage.INIT, hold(0, 1, listen=True)),
        Plan(Stage.INIT, moves, until_alone=True),
    ):
        with pytest.raises(PermissionError):
            ArmServer(cell.instance, 0).exchange([leak.data] * 2)


@pytest.mark.parametrize("lockstep", [False, True])
def test_nor_does_a_policys_own_record(lockstep):
    @toolkit.policy()
    def spy(me, arms, rng):
        me.sending = me.collided or me.reward > 0
        return 0

    for sensing, bits in (("collisions", 18), ("none", 0)):
        (cell,) = cells(spy, players=2, means=[1, 1], horizon=10, sensing=sensing)
        assert finish(play_here(cell, [0], lockstep)).outcomes[0].bits == bits


@pytest.mark.parametrize("ask", [{"until_alone": True}, {"until_collision": True}, {}])
def test_a_protocol_that_asks_for_collisions_there_is_named(ask):
    def curious(arms):
        yield Plan(Stage.INIT, hold(0, 9, listen=not ask), **ask)

    line = curious.__code__.co_firstlineno + 1
    with pytest.raises(ProtocolError, match=f"line {line}: agent 0 asked for collisions"):
        rayagents.play(curious, players=2, arms=3, sensing="none")


def test_one_that_says_it_needs_them_is_skipped_and_so_are_gaussian_rewards(cli):
    game = ["--sensing", "none", "-M", 1, "-K", 3, "--rewards", "bernoulli,gaussian:1", "--dry-run"]
    status, out, err = cli("sweep", "--protocol", "sic-mmab,etc", *game)
    assert (status, "etc" in out, "sic-mmab" in out) == (0, True, False)
    assert "1 where sic-mmab needs to sense more than its rewards" in err
    assert "2 where Gaussian rewards" in err


def test_an_agent_counts_from_its_own_entry_and_learns_nothing_more():
    seen = []

    def newcomer(arms, horizon, rng, **more):
        rounds = (yield Plan(Stage.EXPLORE, hold(0, 10))).rounds
        seen.append((horizon, more, rounds))
        yield commit(0)

    @toolkit.policy()
    def stepper(me, arms, rng):
        toolkit.record("round", me.round)
        toolkit.record("horizon", me.horizon)
        return 0

    game = {"arms": 4, "arrivals": "at:0,30-35,50-70", "horizon": 100}
    row = rayagents.play(newcomer, **game)
    assert seen == [(100, {}, 10), (50, {}, 10)]
    assert row["assumptions"] == "wrongly assumes a common start, wrongly assumes nobody leaves"
    values = [metric["value"] for metric in rayagents.play(stepper, **game)["metrics"]]
    assert values == [100, 99, 70, 4, 50, 19]
    with pytest.raises(ProtocolError, match="without shared_clock=True"):
        rayagents.play(toolkit.policy()(lambda me, arms, rng: me.entry), **game)


def test_poisson_arrivals_fill_the_places_as_erlangs_formula_says():
    (cell,) = cells("selfish", players=3, arms=3, arrivals="poisson:100,200", horizon=3e6)
    found, present, rounds = changes(cell.instance, 0), set(), np.zeros(4)
    for (start, leaving, entering), (end, *_) in zip(found, [*found[1:], (3e6,)], strict=True):
        assert present >= set(leaving)
        assert not (present - set(leaving)) & set(entering)
        present = present - set(leaving) | set(entering)
        rounds[len(present)] += end - start
    erlang = np.array([2**count / math.factorial(count) for count in range(4)])
    assert rounds / 3e6 == pytest.approx(erlang / erlang.sum(), abs=0.01)


@pytest.mark.parametrize("name", built_in())
@pytest.mark.parametrize("arrivals", ["at:0,3,40-900,700", "poisson:150,500"])
def test_every_built_in_plays_on_outside_its_assumptions_and_says_so(name, arrivals):
    game = {"arms": 5, "means": "matrix:uniform", "arrivals": arrivals, "players": 4}
    if name == "etc":
        game |= {"players": 1, "arrivals": "poisson:150,500"}
    for row in games(name, 12, horizon=6000, **game).to_pylist():
        assert min(np.diff([0, *(point["regret"] for point in row["curve"])])) >= -1e-9
        assert sum(agent["regret"] for agent in row["agents"]) == pytest.approx(row["regret"])
    (cell,) = cells(name, horizon=1000, **game)
    whole, stepwise = (
        finish(play_here(cell, [0], lockstep)).outcomes for lockstep in (False, True)
    )
    assert results(rows(cell, [0], whole, "", None)) == results(rows(cell, [0], stepwise, "", None))
    assumes = cell.protocol.traits.equal_means and name != "etc"
    assert ("wrongly assumes equal means" in row["assumptions"]) == assumes


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--arrivals at:5-5", "The exit after entry 5 must be at least 6"),
        ("--arrivals at:", "Cannot read --arrivals"),
        ("--arrivals at:0,-4", "at least 0"),
        ("--arrivals at:0,9 -M 3", "--arrivals is for 2 agents"),
        ("--arrivals poison:9,9", "Did you mean 'poisson'"),
        ("--arrivals poisson:0.01,9", "are in rounds"),
        ("--arrivals poisson:2,9", "more than 100,000 agents would arrive"),
        ("--sensing no", "Unknown sensing"),
        ("--means matrix:.1,.2/.3", "Row 2 of the means has 1"),
        ("--means matrix:.1,.2/.3,.4/.5,.6", "A row is an agent"),
        ("--means matrix:.1,.2/.3,.4 -M 1", "--means is for 2 agents"),
        ("--means matrix:.1,.2/.3,.4 --arrivals at:0", "different numbers of agents"),
        ("--means uniform:0.5,0.2", "LOW must be below HIGH"),
        ("--means uniform:0.5,2", "outside [0, 1]"),
        ("--means file:nowhere.csv", "Cannot read the means in nowhere.csv"),
    ],
)
def test_bad_settings_get_one_sentence(words, complaint, cli):
    status, _, err = cli("sweep", "--dry-run", *words.split())
    assert (status, len(err.splitlines())) == (2, 1)
    assert complaint in err


def test_the_report_and_the_trace_know_these_games_and_draw_no_false_theory(cli, tmp_path):
    grid = {"players": "2,3", "arms": 3, "horizon": 1e4, "means": ["matrix:uniform", "gap:0.5"]}
    table = games("sic-mmab", 2, arrivals=["together", "poisson:900,4000"], **grid)
    study = Study(table)
    for cell in study.cells:
        theory = [
            study.predicted_rounds(cell),
            study.rounds_bound(cell),
            study.regret_lower_bound(cell),
        ]
        plain = (cell.settings["means"], cell.settings["arrivals"]) == ("gap:0.5", "together")
        assert np.isnan(theory).tolist() == [not plain] * 3
        assert (cell.unfit == "M = K") == (plain and cell.settings["players"] == 3)
    save(tmp_path / "results", table)
    assert cli("report", "--arrivals", "poisson:9e2,4e3")[0] == 0
    assert "wrongly assumes a common start" in (tmp_path / "results" / "report.html").read_text()
    status, out, _ = cli("trace", "results", table["game_id"][3 * 2].as_py(), "--rounds", "0:9000")
    assert status == 0
    assert all(words in out for words in ("Means of agent 2", "arrives", "leaves", "agrees with"))
