"""Users' protocols: loading, versions, the contract checks, and faults."""

import importlib
import re
import sys
import textwrap
from functools import partial

import pytest

import rayagents
from rayagents import BadInput, ProtocolError, toolkit
from rayagents.catalogue.built_in import built_in
from rayagents.catalogue.lookup import find_protocol
from rayagents.toolkit import Plan, Stage, commit, hold

HEAD = "from rayagents.toolkit import *\n\ndef mine(arms, rng, wait=3):\n"
FIRST = "    yield Plan(Stage.EXPLORE, hold(0, wait))\n"
FAULTS = {
    "    yield 1 / 0": "raised ZeroDivisionError: division by zero",
    "    yield 'left'": "yielded 'left', which is not a Plan",
    "    yield hold(0, 5)": "yielded bare moves, which is not a Plan",
    "    yield musical_chairs(arms, 5, rng)": "steps need `yield from`",
    "    chair, team = initialise(arms, 5, rng)": "steps need `yield from`",
    "    yield Plan(hold(0, 5), Stage.INIT)": "starts with a Stage",
    "    yield commit(arms)": "pulled arm 4, but the arms are 0 to 3",
    "    yield commit(-1)": "arm -1 does not exist",
    "    yield Plan(Stage.INIT, hop([0, 70000], 9))": "pulled arm 70000",
    "    yield Plan(Stage.INIT, hop([0.5], 9))": "arms must be whole numbers",
    "    yield Plan(Stage.INIT, hold(0, 2.5))": "must be a whole number, not 2.5",
    "    yield from explore(Team(0, 1, rng.permutation(9)), 1)": "pulled arm 8",
    "    yield Plan(Stage.INIT, hold(0, 0))": "the plan is empty",
    "    yield Plan(Stage.INIT, hold(0, 1), phase='one')": "labels must be whole numbers",
    "    yield Plan(Stage.INIT, hold(0, 1), phase=2**70)": "labels must be whole numbers",
    "    yield Plan(Stage.INIT, hold(0, listen=True))": "at most 4,294,967,296 collision bits",
    "    return": "returned before the horizon",
    "    raise SystemExit": "raised SystemExit",
}


@pytest.mark.parametrize("name", built_in())
def test_every_built_in_passes_the_contract(name):
    assert len(rayagents.check(name)) >= 3


@pytest.mark.parametrize(
    "name", ["sic-mmab:anytime=geometric", "etc:anytime=exponential", "dispatch:anytime=geometric"]
)
def test_doubling_passes_the_contract(name):
    assert len(rayagents.check(name)) >= 3


def test_the_contract_catches_agents_that_share_state():
    taken = []

    def whisperer(arms):
        taken.append(None)
        yield commit(len(taken) % arms)

    with pytest.raises(ProtocolError, match="gives other results"):
        rayagents.check(whisperer)


def test_the_contract_catches_randomness_from_elsewhere():
    def careless(arms):
        import numpy

        yield Plan(Stage.EXPLORE, toolkit.hop(numpy.random.randint(arms, size=99), toolkit.FOREVER))

    with pytest.raises(ProtocolError, match="take all randomness from rng"):
        rayagents.check(careless)


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_names_its_file_line_agent_and_round(line, tmp_path):
    (path := tmp_path / "mine.py").write_text(HEAD + FIRST + line + "\n")
    with pytest.raises(ProtocolError) as error:
        rayagents.play(f"{path}:mine", players=2, arms=4)
    assert str(error.value).startswith(f"{path}, line 5: agent 0 ")
    assert FAULTS[line] in str(error.value)
    assert "at round 3 of run 0" in str(error.value)


@pytest.mark.parametrize(
    ("what", "flag"), [("rewards", "rewards=True"), ("collisions", "listen=True")]
)
def test_feedback_that_was_not_asked_for_is_an_error_not_a_silence(what, flag):
    def forgetful(arms):
        feedback = yield Plan(Stage.EXPLORE, hold(0, 10))
        yield commit(int(getattr(feedback, what).sum()))

    with pytest.raises(ProtocolError, match=flag):
        rayagents.play(forgetful, players=2, arms=2)


def test_a_function_that_yields_nothing_is_named():
    with pytest.raises(ProtocolError, match="yields no plans"):
        rayagents.play(lambda arms: 3, players=1, arms=2)


def test_a_fault_in_a_pool_is_traced_to_the_pool():
    def broken(team, numbers, width, judge):
        yield Plan(Stage.COMM, hold(99, 1))

    def mine(arms, horizon, rng):
        return toolkit.eliminate(arms, horizon, rng, toolkit.Rules(broken))

    with pytest.raises(ProtocolError, match=f"line {broken.__code__.co_firstlineno + 1}: agent 0"):
        rayagents.play(mine, players=2, arms=4)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("return 4 if me.round == 7 else 0", "agent 0 pulled arm 4, .* at round 7"),
        ("return int(arms[me.round].seen)", "agent 0 raised IndexError.* at round 4"),
        ("return me.unheard_of", "agent 0 uses the field 'unheard_of' without memory"),
        ("return open('file')", "line 5: agent 0 does not compile: .*open"),
    ],
)
def test_a_faulty_policy_is_named(body, complaint, tmp_path):
    head = "from rayagents.toolkit import *\n\n@policy(per_arm={'seen': int})\n"
    head += "def step(me, arms, rng):"
    (path := tmp_path / "mine.py").write_text(f"{head}\n    {body}\n")
    with pytest.raises(ProtocolError, match=f"{re.escape(str(path))}.*{complaint}"):
        rayagents.play(f"{path}:step", players=2, arms=4, horizon=20)


def test_a_protocol_can_be_named_in_three_ways(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "ideas.py").write_text(HEAD + FIRST + "    yield commit(1)\n")
    monkeypatch.chdir(tmp_path)
    play = partial(rayagents.play, players=1, arms=2)
    rows = [play("./lab/ideas.py:mine:wait=9"), play("lab.ideas:mine:wait=9")]
    rows.append(play(partial(sys.modules["lab.ideas"].mine, wait=9)))
    assert [row["commit_round"] for row in rows] == [9, 9, 9]
    names = ["ideas.py:mine:wait=9", "lab.ideas:mine:wait=9", "mine:wait=9"]
    assert [row["protocol"] for row in rows] == names


def test_a_version_follows_the_code_and_not_the_comments(tmp_path):
    def version(main, helper):
        (tmp_path / "main.py").write_text(main)
        (tmp_path / "helper.py").write_text(helper)
        row = rayagents.play(f"{tmp_path}/main.py:mine", players=1, arms=3)
        return row["protocol_version"], row["game_id"]

    main = "from helper import ARM\n" + HEAD + "    yield commit(ARM)\n"
    first = version(main, "ARM = 1")
    assert (
        version(main.replace("3):", "3):\n    'A docstring.'") + "# a remark\n", "ARM  =  1")
        == first
    )
    for edited in (
        version(main.replace("(ARM)", "(ARM - 1)"), "ARM = 1"),
        version(main, "ARM = 1 + 1"),
    ):
        assert edited[0] != first[0]
        assert edited[1] != first[1]


def test_a_module_that_was_imported_before_its_edit_gets_a_version_of_its_own(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "main.py").write_text("import early\n" + HEAD + "    yield commit(early.ARM)\n")
    (tmp_path / "early.py").write_text("ARM = 0")
    importlib.import_module("early")
    (tmp_path / "early.py").write_text("ARM = 0 + 1")
    stale = rayagents.play(f"{tmp_path}/main.py:mine", players=1, arms=3)
    del sys.modules["early"]
    fresh = rayagents.play(f"{tmp_path}/main.py:mine", players=1, arms=3)
    assert [row["agents"][0]["arm"] for row in (stale, fresh)] == [0, 1]
    assert stale["game_id"] != fresh["game_id"]


def test_a_commitment_is_a_hold_for_ever_wherever_it_comes_in_a_plan():
    def late(arms):
        yield Plan(Stage.EXPLOIT, hold(arms - 1, 5) + hold(0))

    def restless(arms):
        while True:
            yield Plan(Stage.EXPLORE, hold(0), limit=70)

    def ending(protocol, horizon):
        row = rayagents.play(protocol, players=1, means=[1, 0], order="given", horizon=horizon)
        return row["status"], row["commit_round"]

    assert ending(late, 6) == ("committed", 5)
    assert ending(late, 5) == ending(restless, 100) == ("uncommitted", None)
    assert (
        len(rayagents.check(late, learns=False)) == len(rayagents.check(restless, learns=False)) > 5
    )


def test_options_given_as_python_values_stay_values():
    def mine(arms, flag=None, helper=None):
        yield commit(1 if flag else 0)

    assert rayagents.play(partial(mine, flag=False), players=1, arms=2)["agents"][0]["arm"] == 0
    with pytest.raises(BadInput, match="helper must be a number"):
        find_protocol(partial(mine, helper=abs))


def test_a_protocol_that_cannot_travel_is_refused_before_a_sweep(tmp_path):
    with (tmp_path / "log").open("w") as log:

        def mine(arms):
            yield commit(log.write(""))

        with pytest.raises(BadInput, match="cannot go to a worker"):
            rayagents.sweep(mine, out=tmp_path / "results")
    assert not (tmp_path / "results").exists()


def test_a_notebook_functions_version_follows_what_it_refers_to():
    def version(cell):
        scope = {"__name__": "__main__"}
        exec(textwrap.dedent(cell), scope)
        return find_protocol(scope["mine"]).version

    cell = """
        from rayagents.toolkit import *
        from types import SimpleNamespace
        SCALE = SimpleNamespace(times=2)
        def radius(pulls, horizon):
            return SCALE.times / pulls**0.5
        RULES = Rules(all_reduce, radius=radius)
        def mine(arms, horizon, rng):
            return eliminate(arms, horizon, rng, RULES)
    """
    edits = [("times=2", "times=3"), ("0.5", "0.4"), ("all_reduce", "through_leader")]
    assert version(cell) == version(
        "\n\n" + cell + "    times = 'only an attribute of this name is used'"
    )
    assert len({version(cell), *(version(cell.replace(*edit)) for edit in edits)}) == 4


@pytest.mark.parametrize(
    ("source", "spec", "complaint"),
    [
        (HEAD + FIRST, ":mime", "Did you mean 'mine'"),
        (HEAD + FIRST, "", "Name the protocol"),
        (HEAD + FIRST, ":mine:wiat=1", "Did you mean 'wait'"),
        (HEAD + FIRST, ":mine:anytime=geometric", "need the horizon"),
        ("def mine(means): yield", ":mine", "needs a value for means"),
        ("x = 1\nimport nowhere", ":mine", "line 2: ModuleNotFoundError"),
        ("def mine(:", ":mine", "SyntaxError"),
    ],
)
def test_a_protocol_that_cannot_be_loaded_is_bad_input(source, spec, complaint, tmp_path):
    (path := tmp_path / "mine.py").write_text(source)
    with pytest.raises(BadInput, match=complaint):
        find_protocol(f"{path}{spec}")


def test_the_listing_gives_options_assumptions_and_sources(cli):
    status, out, _ = cli("protocols")
    entries = {entry.split("\n")[0]: entry for entry in out.split("\n\n")}
    assert (status, set(entries)) == (0, set(built_in()))
    assert "source: Boursier and Perchet" in entries["sic-mmab"]
    assert "index=klucb|ucb|ucb-h" in entries["mctopm"]
    assert "assumes: knows M, senses draws" in entries["mctopm"]
    assert "assumes: nothing beyond SIC-MMAB" in entries["selfish"]


LATE_HINTS = """
from __future__ import annotations
from typing import Literal
import numpy as np
from rayagents.toolkit import *

def mine(arms, a=None, b=0, c: bool | None = None,
         d: Literal["x", "y"] = "x", e: Unknown = np.ones(3)):
    yield commit(1 if a or b or c else 0)
"""


@pytest.mark.parametrize("option", ["a=false", "a=None", "b=False", "c=false", "e=1"])
def test_an_option_that_says_false_is_false_however_it_is_declared(option, tmp_path):
    (tmp_path / "late.py").write_text(LATE_HINTS)
    row = rayagents.play(f"{tmp_path}/late.py:mine:{option}", players=1, arms=2)
    assert row["agents"][0]["arm"] == 0
    assert row["protocol"].endswith(":e=1") == (option == "e=1")


def test_choices_are_checked_though_annotations_are_strings(tmp_path):
    (tmp_path / "late.py").write_text(LATE_HINTS)
    with pytest.raises(BadInput, match="Choose from: x, y"):
        find_protocol(f"{tmp_path}/late.py:mine:d=zzz")


def test_a_protocol_on_the_shared_clock_cannot_be_restarted():
    with pytest.raises(BadInput, match="no shared clock"):
        find_protocol("dynamic-chairs:anytime=geometric")
