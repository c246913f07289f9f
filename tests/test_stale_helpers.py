"""A helper that remembers a notebook's old value never plays it under the new version."""

import functools
import math
import pickle

import pytest

import rayagents
from rayagents import BadInput, ProtocolError, toolkit
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.pickling import pickled

HEAD = """
import functools, os
import numba, numba.experimental, numba.extending
from rayagents import toolkit
ARM = 0
def mine(arms):
    yield toolkit.commit(int(f(0)))
"""

# Each cell defines f(0), which gives ARM.
REFRESHED = {
    "compiled": "@numba.njit\ndef f(x): return ARM",
    "compiled at once": "@numba.njit('i8(i8)')\ndef f(x): return ARM",
    "callee met first": (
        "@numba.njit\ndef h(): return ARM\n@numba.njit\ndef g(): return h()\n"
        "@numba.njit\ndef f(x): return min(h(), g())"
    ),
    "cached and recursive": "@functools.cache\ndef f(x): return ARM if x else f(1)",
    "cached with no name": "f = functools.cache(functools.partial(lambda y, x: ARM, 0))",
    "cached method": "class C:\n    @functools.cache\n    def f(c, x): return ARM\nf = C().f",
}
REFUSED = {
    "vectorize": "@numba.vectorize\ndef g(x): return ARM\nf = g",
    "cfunc": "@numba.cfunc('i8(i8)')\ndef g(x): return ARM\ndef f(x): return g.ctypes(x)",
    "register_jitable": (
        "@numba.extending.register_jitable\ndef g(): return ARM\n@numba.njit\ndef f(x): return g()"
    ),
    "jitclass": (
        "@numba.experimental.jitclass\nclass g:\n    def __init__(g): pass\n"
        "    def arm(g): return ARM\ndef f(x): return g().arm()"
    ),
}


def notebook_with(cell):
    exec(HEAD + cell, scope := {"__name__": "__main__"})
    return scope


def arm_played(scope):
    return rayagents.play(scope["mine"], players=1, arms=3)["agents"][0]["arm"]


@pytest.mark.parametrize("name", REFRESHED)
def test_a_helper_follows_the_value_that_it_uses(name):
    scope = notebook_with(REFRESHED[name])
    assert scope["f"](0) == 0  # tried out before any game
    assert [arm_played(scope) for scope["ARM"] in (1, 2, 1)] == [1, 2, 1]


def test_so_does_a_policys_helper():
    policy = "\n@toolkit.policy()\ndef mine(me, arms, rng): return f(0)"
    scope = notebook_with(REFRESHED["compiled"] + policy)
    game = {"players": 1, "means": [1, 0], "order": "given", "horizon": 10}
    assert [rayagents.play(scope["mine"], **game)["regret"] for scope["ARM"] in (0, 1)] == [0, 10]


def test_a_cache_follows_the_environment(monkeypatch):
    scope = notebook_with("@functools.cache\ndef f(x): return os.environ['ARM']")
    for arm in (0, 1):
        monkeypatch.setenv("ARM", str(arm))
        assert arm_played(scope) == arm


def test_a_cache_is_kept_while_its_own_values_stay():
    scope = notebook_with("@functools.cache\ndef g(): return 1\ndef f(x): return ARM * g()")
    assert [arm_played(scope) for scope["ARM"] in (0, 1, 2)] == [0, 1, 2]
    assert scope["g"].cache_info()[:2] == (2, 1)  # hits and misses


@pytest.mark.parametrize("name", REFUSED)
def test_a_helper_that_cannot_follow_is_refused_until_it_is_defined_again(name):
    scope = notebook_with(REFUSED[name])
    assert [arm_played(scope), arm_played(scope)] == [0, 0]
    scope["ARM"] = 1
    with pytest.raises(BadInput, match="Define g again"):
        arm_played(scope)
    exec(REFUSED[name], scope)
    assert arm_played(scope) == 1


def test_a_helper_that_no_longer_compiles_is_a_fault_until_its_value_is_mended():
    scope = notebook_with(REFRESHED["compiled"])
    assert arm_played(scope) == 0
    scope["ARM"] = object()
    with pytest.raises(ProtocolError, match="global name 'ARM'"):
        arm_played(scope)
    scope["ARM"] = 1
    assert arm_played(scope) == 1


def test_a_cache_around_a_librarys_function_can_go_to_a_worker():
    choose = functools.cache(math.comb)

    def mine(arms):
        yield toolkit.commit(choose(2, 1))

    assert arm_played({"mine": pickle.loads(pickled(find_protocol(mine)))}) == 2
