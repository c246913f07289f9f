"""Python reads annotations and aliases only on demand, so they may name what does not exist."""

import inspect
import pickle
from annotationlib import Format, get_annotations

import pytest
from commands import python

import rayagents
from rayagents import BadInput
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.pickling import pickled

HEAD = """
import abc, dataclasses, functools, typing
import numba
from rayagents.toolkit import Steps, commit, policy
if typing.TYPE_CHECKING:
    from elsewhere import Unknown
"""
ALONE = {"players": 1, "arms": 3, "horizon": 10}


def committing(code, arm):
    return f"{code}\ndef mine(arms) -> Steps[None]:\n    yield commit({arm})"


# Each plays the arm §.
PROTOCOLS = {
    "protocol": "def mine(arms: Unknown, arm: int = §) -> Unknown:\n    yield commit(arm)",
    "policy and its helper": (
        "def f(me: Unknown): return §\n"
        "@policy()\ndef mine(me: Unknown, arms, rng):\n    me.for_good = True\n    return f(me)"
    ),
    "helper": committing("def f(x: Unknown): return §", "f(0)"),
    "cached helper": committing("@functools.cache\ndef f(x: Unknown): return §", "f(0)"),
    "class": committing("class C:\n    arm: Unknown = §", "C.arm"),
    "dataclass": committing("@dataclasses.dataclass\nclass C:\n    arm: Unknown = §", "C().arm"),
    "named tuple": committing("class C(typing.NamedTuple):\n    arm: Unknown = §", "C().arm"),
    "class inside": "def mine(arms):\n    class C:\n        arm: int = §\n    yield commit(C.arm)",
    "generic": committing("class C[T]:\n    def f[U: Unknown](self, x: U): return §", "C().f(0)"),
    "alias": committing("type Arm = typing.Literal[§]", "typing.get_args(Arm.__value__)[0]"),
    "class's annotations": committing(
        "class C:\n    a: typing.Literal[§]", "typing.get_args(C.__annotations__['a'])[0]"
    ),
    "helper's annotations": committing("def f(x: §): pass", "f.__annotations__['x']"),
    "dataclass of itself": committing(
        "@dataclasses.dataclass\nclass C(abc.ABC):\n    arm: int = §\n    parent: C | None = None",
        "C().arm",
    ),
    "named tuple of itself": committing(
        "class C(typing.NamedTuple):\n    arm: int = §\n    parent: C | None = None", "C().arm"
    ),
    "variables": committing(
        "def f[**P, *Ts](g: typing.Callable[P, int], *a: P.args, **k: P.kwargs) -> tuple[*Ts]:\n"
        "    return §",
        "f(0)",
    ),
    "default type": committing("class C[T, U = int]:\n    arm = §", "C[int]().arm"),
    "new type": committing("Arm = typing.NewType('Arm', int)", "Arm(§)"),
    "alias's name": committing("type A§ = int\nB = A§", "int(B.__name__[1])"),
    "alias in a class": committing("class C(abc.ABC):\n    type A = int\n    arm = §", "C.arm"),
    "global in a class inside": committing(
        "ARM = §\ndef f():\n    class C:\n        arm = ARM\n    return C.arm", "f()"
    ),
    "partial method": committing(
        "class C:\n    def f(self, arm): return arm\n    g = functools.partialmethod(f, §)",
        "C().g()",
    ),
    "alias of itself": committing(
        "type Tree[T] = list[Tree[T] | Unknown]\ndef f(x: Tree[int]): return §", "f([])"
    ),
}


def in_a_notebook(code):
    exec(HEAD + code, scope := {"__name__": "__main__"})
    return scope


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_version_follows_the_arm_but_not_the_line_or_the_reading_of_annotations(name):
    scope, moved, other = (
        in_a_notebook(lines + PROTOCOLS[name].replace("§", arm))
        for lines, arm in [("", "1"), ("\n", "1"), ("", "2")]
    )
    moved["Unknown"] = int
    for value in list(moved.values()):
        if inspect.isclass(value) or inspect.isfunction(value):
            get_annotations(value, format=Format.FORWARDREF)
    del moved["Unknown"]
    first, second, third = (find_protocol(each["mine"]).version for each in (scope, moved, other))
    assert first == second != third


def test_they_all_play_in_a_process_that_lacks_their_files(tmp_path):
    protocols = []
    for number, code in enumerate(PROTOCOLS.values()):
        (file := tmp_path / f"file{number}.py").write_text(HEAD + code.replace("§", "1"))
        protocols.append(pickled(find_protocol(f"{file}:mine")))
        protocols.append(pickled(find_protocol(in_a_notebook(code.replace("§", "1"))["mine"])))
    (tmp_path / "protocols").write_bytes(pickle.dumps(protocols))
    program = f"""
        import pickle, rayagents
        for protocol in pickle.load(open({str(tmp_path / "protocols")!r}, "rb")):
            print(rayagents.play(pickle.loads(protocol), **{ALONE})["agents"][0]["arm"])
    """
    assert python(program).stdout.split() == ["1"] * len(protocols)


@pytest.mark.parametrize("hint", ["Choice", "Choice | None", "Later", "typing.Literal['x', 'y']"])
def test_an_options_choices_are_checked_through_aliases_and_beside_unknown_names(hint, tmp_path):
    (tmp_path / "mine.py").write_text(
        f"{HEAD}type Choice = typing.Literal['x', 'y']\ntype Vague = Unknown\n"
        f"def mine(arms: Unknown, way: {hint} = 'x', other: Vague = 0):\n"
        "    yield commit(int(way == 'y'))\ntype Later = Choice"
    )
    assert rayagents.play(f"{tmp_path}/mine.py:mine:way=Y", **ALONE)["agents"][0]["arm"] == 1
    with pytest.raises(BadInput, match="Choose from: x, y"):
        find_protocol(f"{tmp_path}/mine.py:mine:way=z")


def test_an_annotation_that_has_no_meaning_is_named_in_a_protocol_and_passed_over_in_a_helper():
    helper = "def f(x: 'int' | None): return 1"
    assert pickled(find_protocol(in_a_notebook(committing(helper, "f(0)"))["mine"]))
    with pytest.raises(BadInput, match="annotations at <string>, line 7: unsupported operand"):
        find_protocol(in_a_notebook("def mine(arms: 'int' | None): yield")["mine"])


@pytest.mark.parametrize("line", ["type A = int", "text = t'{me.arm}'"])
def test_syntax_that_numba_does_not_know_is_the_steps_fault(line):
    scope = in_a_notebook(f"@policy()\ndef mine(me, arms, rng):\n    {line}\n    return 0")
    with pytest.raises(rayagents.ProtocolError, match=r"line 7.*does not compile"):
        rayagents.play(scope["mine"], **ALONE)


def test_an_option_whose_alias_leads_back_to_itself_is_read_as_it_looks(tmp_path):
    code = "type A = B\ntype B = A\ndef mine(arms, arm: A = 0):\n    yield commit(arm)"
    (tmp_path / "mine.py").write_text(HEAD + code)
    assert rayagents.play(f"{tmp_path}/mine.py:mine:arm=2", **ALONE)["agents"][0]["arm"] == 2
