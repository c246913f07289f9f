"""A helper that remembers a notebook's old value never plays it under the new version."""

import functools
import math
import pickle

import numba
import pytest

import rayagents
from rayagents import BadInput, ProtocolError, toolkit
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.pickling import pickled
from rayagents.common import sources
from rayagents.runtime.agent_actor import load_protocol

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
    "mutually recursive": (
        "@numba.njit\ndef g(x):\n    if x > 2: return ARM\n    return f(x + 1)\n"
        "@numba.njit\ndef f(x):\n    if x > 5: return 0\n    return g(x + 1)"
    ),
    "compiled argument": (
        "@numba.njit\ndef g(): return ARM\n@numba.njit\ndef apply(h): return h()\n"
        "def f(x): return apply(g)"
    ),
    "cached argument": (
        "@functools.cache\ndef apply(h): return h()\ndef g(): return ARM\ndef f(x): return apply(g)"
    ),
    "cached and recursive": "@functools.cache\ndef f(x): return ARM if x else f(1)",
    "cached with no name": "f = functools.cache(functools.partial(lambda y, x: ARM, 0))",
    "cached method": (
        "class C:\n    def g(c): return ARM\n    @functools.cache\n    def f(c, x): return c.g()\n"
        "f = C().f"
    ),
}
# Numba cannot carry these to a worker.
REFRESHED_HERE = {
    "register_jitable": (
        "@numba.extending.register_jitable\ndef h(): return ARM\n"
        "@numba.extending.register_jitable\ndef g(): return h()\n@numba.njit\ndef f(x): return g()"
    ),
}
REFUSED = {
    "vectorize": "@numba.vectorize\ndef g(x): return ARM\nf = g",
    "cfunc": "@numba.cfunc('i8(i8)')\ndef g(x): return ARM\ndef f(x): return g.ctypes(x)",
    "jitclass": (
        "@numba.experimental.jitclass\nclass g:\n    def __init__(g): pass\n"
        "    def arm(g): return ARM\ndef f(x): return g().arm()"
    ),
}


def notebook_with(cell):
    exec(HEAD + cell, scope := {"__name__": "__main__"})
    return scope


def arm_played(scope, name="mine"):
    return rayagents.play(scope[name], players=1, arms=3)["agents"][0]["arm"]


@pytest.mark.parametrize("name", REFRESHED | REFRESHED_HERE)
def test_a_helper_follows_the_value_that_it_uses(name):
    scope = notebook_with((REFRESHED | REFRESHED_HERE)[name])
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


def test_protocols_that_take_turns_keep_a_shared_cache_until_a_value_changes():
    other = "\ndef other(arms):\n    yield toolkit.commit(f(0))"
    scope = notebook_with("@functools.cache\ndef f(x): return ARM" + other)
    assert [arm_played(scope, name) for name in ("mine", "other") * 3] == [0] * 6
    assert scope["f"].cache_info().hits == 4
    scope["ARM"] = 1
    assert arm_played(scope, "other") == 1
    scope["ARM"] = 0
    assert arm_played(scope, "mine") == 0


def test_a_plain_function_that_compiled_code_calls_back_is_not_refused():
    arm = 0

    def choose():
        return arm

    compiled = numba.jit(forceobj=True)(lambda: choose())

    def mine(arms):
        yield toolkit.commit(compiled())

    assert arm_played({"mine": mine}) == 0
    arm = 1
    assert arm_played({"mine": mine}) == 1


def test_a_declared_signature_still_holds():
    scope = notebook_with("@numba.njit('u1(i8)')\ndef f(x): return 256 + ARM")
    assert [arm_played(scope) for scope["ARM"] in (0, 1)] == [0, 1]


def test_numbas_cache_on_disk_hides_no_edit_to_another_file(tmp_path):
    cell = "from chosen import ARM\n@numba.njit(cache=True)\ndef f(x): return ARM"
    (file := tmp_path / "mine.py").write_text(HEAD + cell)
    for arm in (0, 1):
        (tmp_path / "chosen.py").write_text(f"ARM = {arm}")
        assert arm_played({"mine": f"{file}:mine"}) == arm


@pytest.mark.parametrize("name", REFUSED)
def test_a_helper_that_cannot_follow_is_refused_until_it_is_defined_again(name):
    scope = notebook_with(REFUSED[name])
    assert [arm_played(scope), arm_played(scope)] == [0, 0]
    scope["ARM"] = 1
    with pytest.raises(BadInput, match="Define g again"):
        arm_played(scope)
    exec(REFUSED[name], scope)
    assert arm_played(scope) == 1


@pytest.mark.parametrize("name", ["compiled", "compiled at once"])
def test_a_helper_that_no_longer_compiles_is_a_fault_until_its_value_is_mended(name):
    scope = notebook_with(REFRESHED[name])
    assert arm_played(scope) == 0
    scope["ARM"] = object()
    with pytest.raises((BadInput, ProtocolError), match="global name 'ARM'"):
        arm_played(scope)
    scope["ARM"] = 1
    assert arm_played(scope) == 1


def test_a_cache_around_a_librarys_function_can_go_to_a_worker():
    choose = functools.cache(math.comb)

    def mine(arms):
        yield toolkit.commit(choose(2, 1))

    assert arm_played({"mine": pickle.loads(pickled(find_protocol(mine)))}) == 2


def arms_in_a_worker(protocols):
    digest = sources.digest(*sources.WORKER_CODE)
    return [arm_played({"mine": load_protocol(sent, digest)}) for sent in protocols]


def test_a_worker_that_returns_to_an_earlier_version_has_that_versions_classes():
    scope = notebook_with("class C:\n    def arm(c): return ARM\ndef f(x): return C().arm()")
    first, second = (pickled(find_protocol(scope["mine"])) for scope["ARM"] in (0, 1))
    assert arms_in_a_worker([first, second, first]) == [0, 1, 0]


def test_a_worker_forgets_an_attribute_that_a_notebook_has_deleted():
    scope = notebook_with("class C:\n    arm = 1\ndef f(x): return getattr(C, 'arm', 0)")
    before = pickled(find_protocol(scope["mine"]))
    del scope["C"].arm
    assert arms_in_a_worker([before, pickled(find_protocol(scope["mine"]))]) == [1, 0]
