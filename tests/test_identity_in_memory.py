"""A notebook has no file, so its protocols are versioned by the values that they refer to."""

import os

import pytest
from commands import python

import rayagents
from rayagents import Failure, ProtocolError
from rayagents.catalogue.lookup import find_protocol

HEAD = """
import collections, dataclasses, enum, functools, itertools, os, threading, types, typing
import numba, numpy, pandas
from rayagents import toolkit
"""
ALONE = {"players": 1, "arms": 3}

# A cell with § for the arm, and how the protocol gets at it.
CELLS = {
    "named tuple's method": (
        "class C(typing.NamedTuple):\n    a: int\n    def arm(self): return §\nc = C(1)",
        "c.arm()",
    ),
    "named tuple's fields": ("c = collections.namedtuple('C', ['a b', 'b a'][§])(0, 1)", "c.a"),
    "default": ("d = collections.defaultdict(lambda: §)", "d.default_factory()"),
    "dict's subclass": ("class D(dict):\n    def arm(self): return §\nd = D()", "d.arm()"),
    "keys as attributes": (
        "class D(dict):\n    __getattr__ = dict.__getitem__\nd = D(arm=§)",
        "d.arm",
    ),
    "read-only dict": ("d = types.MappingProxyType({'arm': §})", "d['arm']"),
    "view": ("d = {§: 0}.keys()", "min(d)"),
    "set of texts": ("s = {'a', 'b', 'c', 'd', 'e', '§'}", "int(min(s))"),
    "set of sets": (
        "s = set(map(frozenset, ['az', 'by', 'cx', 'dw', 'e§']))",
        "int(min(map(min, s)))",
    ),
    "slots": (
        "class C:\n    __slots__ = ['d']\n    def __getattr__(self, key): return self.d[key]\n"
        "c = C(); c.d = {'arm': §}",
        "c.arm",
    ),
    "enum": ("class E(enum.IntEnum):\n    A = 7\n    def arm(self): return §\ne = E.A", "e.arm()"),
    "flags": ("class F(enum.Flag):\n    A = 2\n    B = 4 << §", "(F.A | F.B).value // 8"),
    "interface": ("class P(typing.Protocol): pass\nclass C(P):\n    arm = §", "C().arm"),
    "dataclass": ("@dataclasses.dataclass\nclass C:\n    arm: int = §\nc = C()", "c.arm"),
    "data frame": ("t = pandas.DataFrame({'arm': [§], 'name': ['a']})", "t.arm[0]"),
    "distribution": ("import scipy.stats\nd = scipy.stats.norm(§)", "int(d.mean())"),
    "mask": ("m = numpy.ma.array([7, 7], mask=[§, 0], fill_value=7)", "int(m.mask[0])"),
    "object with a lock": ("c = types.SimpleNamespace(lock=threading.Lock(), arm=§)", "c.arm"),
    "list that holds itself": ("c = [§]; c.append(c)", "c[1][0]"),
    "function met twice": ("f = [lambda: 0, lambda: 1]; f.append(f[§])", "f[2]()"),
    "cached": ("@functools.cache\ndef f(): return §", "f()"),
    "compiled": ("@numba.njit\ndef f(): return §", "f()"),
    "overload": (
        "@functools.singledispatch\ndef f(x): pass\nf.register(int, lambda x: §); f(1)",
        "f(1)",
    ),
    "decorator's state": (
        "class D:\n    def __init__(self, f):\n        functools.update_wrapper(self, f)\n"
        "    def __call__(self): return self.arm\nf = D(lambda: 0); f.arm = §",
        "f()",
    ),
    "named after ours": ("f = functools.wraps(toolkit.decide)(lambda: §)", "f()"),
    "made by the toolkit": (
        "f = toolkit.when_radius_shrinks(2 + §)",
        "int(3 in [cell.cell_contents for cell in f.__closure__])",
    ),
    "environment": ("os.environ['ARM'] = '§'", "int(os.environ['ARM'])"),
    "unset variable": (
        "KEY = 'ARM'; os.environ.pop(KEY, 0); os.environ.update([(KEY, '')] * §)",
        "int(KEY in os.environ)",
    ),
    "listed variable": (
        "os.environ['ARM'] = '§'",
        "sum(int(os.environ[key]) for key in ('ARM', 'ARM')) // 2",
    ),
    "iterator": ("arm = itertools.repeat(§)", "next(arm)"),
    "variable that it sets": ("def f():\n    os.environ['ARM'] = '§'\n    return §", "f()"),
    "long chain of helpers": (
        "def f0(): return §\n" + "".join(f"def f{n + 1}(): return f{n}()\n" for n in range(400)),
        "f400()",
    ),
    "much shared": ("c = [§]\nfor _ in range(99): c = [c[0], c, c]", "c[0]"),
}


def notebook(name, arm):
    cell, expression = CELLS[name]
    mine = f"def mine(arms):\n    yield toolkit.commit({expression})"
    return f"{HEAD}{cell.replace('§', str(arm))}\n{mine}"


def protocol_of(name, arm):
    exec(notebook(name, arm), scope := {"__name__": "__main__"})
    return scope["mine"]


@pytest.fixture(autouse=True)
def restored_environment(monkeypatch):
    monkeypatch.setenv("ARM", "")


@pytest.mark.parametrize("name", CELLS)
def test_an_id_changes_with_the_row_and_not_by_playing(name):
    ids = []
    for arm in (0, 1, 0):
        mine = protocol_of(name, arm)
        first, again = (rayagents.play(mine, **ALONE) for _ in range(2))
        assert (first["agents"][0]["arm"], first["game_id"]) == (arm, again["game_id"])
        ids.append(first["game_id"])
    assert ids[0] == ids[2] != ids[1]


def test_a_protocol_that_is_named_after_one_of_ours_is_still_versioned_by_its_own_code():
    def version(arm):
        mine = protocol_of("dataclass", arm)
        mine.__module__ = "rayagents.protocols.etc"  # as `functools.wraps` would
        return find_protocol(mine).version

    assert version(0) != version(1)


def version_of(body):
    exec(f"def mine(arms, rng):\n{body}\n    yield", scope := {"__name__": "__main__"})
    return find_protocol(scope["mine"]).version


@pytest.mark.parametrize(
    "body",
    [
        "    if arms:\n        print(arms,§ rng,§ arms)\n    else:\n        print()",
        "    print([a§ for a in range(arms)§ if a§ > rng])",
        "    (a,§ b) = divmod(arms,§ rng)",
        "    try:\n        print(arms,§ rng)\n    except KeyError:\n        pass",
    ],
)
def test_wrapping_a_line_keeps_the_version(body):
    assert version_of(body.replace("§", "")) == version_of(body.replace("§", "\n"))


def test_the_docstring_of_a_class_inside_a_function_does_not_count():
    versions = {version_of(f"    class C:\n        {text}") for text in ("'a'", "'b'", "pass")}
    assert len(versions) == 1


@pytest.mark.parametrize(
    "body",
    [
        "    if arms:\n        print(1)\n§    print(2)",
        "    while rng:\n        for a in arms:\n            print(1)\n§        print(2)",
    ],
)
def test_moving_a_line_into_a_block_changes_the_version(body):
    assert version_of(body.replace("§", "")) != version_of(body.replace("§", "    "))


def test_moving_a_line_under_a_handler_changes_the_version():
    handled = "        print(2)\n    except KeyError:\n        pass"
    inside, outside = "    try:\n        print(1)\n", "    print(1)\n    try:\n"
    assert version_of(inside + handled) != version_of(outside + handled)


def test_versions_are_the_same_in_every_process():
    program = f"""
        from rayagents.catalogue.lookup import find_protocol
        for cell in {[notebook(name, 1) for name in CELLS]}:
            exec(cell, scope := dict(__name__="__main__"))
            print(find_protocol(scope["mine"]).version)
    """
    first, second = (python(program, env={"PYTHONHASHSEED": seed}).stdout for seed in "12")
    assert first == second
    assert len(set(first.split())) == len(CELLS)


@pytest.mark.parametrize("name", ["environment", "unset variable"])
def test_a_process_with_another_environment_refuses_to_play(name):
    protocol = find_protocol(protocol_of(name, 0))
    os.environ["ARM"] = "2"
    with pytest.raises(ProtocolError, match=r"another value of \$ARM"):
        rayagents.play(protocol, **ALONE)


@pytest.mark.parametrize(
    "name",
    [
        "toolkit.decide",
        "toolkit.elimination.decide",
        "toolkit.team.Team.plan",
        "protocols.m_etc_elim.FIRST_PHASE",
    ],
)
def test_a_patch_to_our_own_code_is_refused_until_it_is_undone(name, monkeypatch, tmp_path):
    options = {"runs": 1, "engine": "local", "no_report": True, "out": tmp_path, **ALONE}
    with monkeypatch.context() as patch:
        patch.setattr(f"rayagents.{name}", 3)
        with pytest.raises(Failure, match=f"rayagents.{name} has been replaced in memory"):
            rayagents.sweep(**options)
    assert len(rayagents.sweep(**options)) == 1
