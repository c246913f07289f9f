"""One id, one row: a game's id changes whenever its row could."""

import csv
import shutil
from pathlib import Path

import pytest
from commands import RAYAGENTS, python, run

import rayagents
from rayagents import toolkit

HEAD = "from rayagents.toolkit import *\n"
ALONE = {"players": 1, "arms": 3}


@pytest.fixture
def package(tmp_path):
    """A copy to edit, and a way to run Python on it."""
    copy = tmp_path / "copy" / "rayagents"
    shutil.copytree(Path(rayagents.__file__).parent, copy, ignore=shutil.ignore_patterns("*.pyc"))
    return copy, lambda program: python(program, env={"PYTHONPATH": str(copy.parent)}, cwd=tmp_path)


def file_with(package, text):
    (path,) = (path for path in package.rglob("*.py") if text in path.read_text(encoding="utf-8"))
    return path


def test_code_edited_after_it_was_imported_is_not_played_under_the_old_version(package, tmp_path):
    copy, run_on_copy = package
    radius = "3 * math.sqrt(math.log(horizon)"
    done = run_on_copy(f"""
        import pathlib, rayagents
        rayagents.play(players=2, arms=4)
        path = pathlib.Path({str(file_with(copy, radius))!r})
        path.write_bytes(path.read_bytes().replace(b"3 * math.sqrt", b"1 * math.sqrt"))
        for call in (rayagents.sweep, rayagents.play):
            try:
                call(players=2, arms=4)
            except rayagents.Failure as error:
                print(error)
    """)
    assert done.stdout.count("elimination.py has changed since rayagents was imported") == 2
    assert not list(tmp_path.glob("results/games/*"))


def test_the_games_own_code_is_part_of_every_version_and_its_comments_are_not(package):
    copy, run_on_copy = package
    program = "from rayagents.catalogue.lookup import find_protocol as f; print(f('etc').version)"
    path, versions = file_with(copy, draw := "+ parameter * math.sqrt(pulls)"), []
    source = path.read_text(encoding="utf-8")
    for edited in (source, source + "# A remark.\n", source.replace(draw, "-" + draw[1:])):
        path.write_text(edited, encoding="utf-8")
        versions.append(run_on_copy(program).stdout)
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize(
    "line",
    [
        "from helper import ARM",
        "import lab.helper; ARM = lab.helper.ARM",
        "from lab import helper; ARM = helper.ARM",
        "import importlib; ARM = importlib.import_module('helper').ARM",
    ],
)
def test_a_helper_imported_inside_a_function_is_found_and_versioned(line, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "main.py").write_text(f"{HEAD}def mine(arms):\n    {line}\n    yield commit(ARM)\n")
    rows = []
    for arm in (1, 2, 1):
        for folder in (tmp_path, tmp_path / "lab"):
            (folder / "helper.py").write_text(f"ARM = {arm}")
        rows.append(rayagents.play(f"{tmp_path}/main.py:mine", **ALONE))
    assert [row["agents"][0]["arm"] for row in rows] == [1, 2, 1]
    assert rows[0]["game_id"] == rows[2]["game_id"] != rows[1]["game_id"]


def test_such_a_helper_reaches_the_workers_and_the_trace(tmp_path):
    (lab := tmp_path / "lab").mkdir()
    (lab / "main.py").write_text(
        f"{HEAD}def mine(arms):\n    import a\n    yield commit(a.arm())\n"
    )
    (lab / "a.py").write_text("import b\nARM = 2\ndef arm():\n    return b.back()\n")
    (lab / "b.py").write_text("import a\ndef back():\n    return a.ARM\n")
    game = ["--protocol", "lab/main.py:mine", "-M", 1, "-K", 3]
    run([*RAYAGENTS, "sweep", *game, "--runs=1", "--engine=actors", "--no-report"], cwd=tmp_path)
    (row,) = rayagents.load(tmp_path / "results").to_pylist()
    assert row["agents"][0]["arm"] == 2
    assert (
        "agrees with" in run([*RAYAGENTS, "trace", "results", row["game_id"]], cwd=tmp_path).stdout
    )


@pytest.mark.parametrize("protocol", ["lab.mine", "borrowed"])
def test_a_function_of_an_installed_package_is_versioned_by_its_code(protocol, tmp_path):
    (site := tmp_path / "site-packages" / "lab").mkdir(parents=True)
    program = f"""
        import lab
        from rayagents.catalogue.lookup import find_protocol
        from lab import choose
        def borrowed(arms):
            yield lab.commit(choose())
        print(find_protocol({protocol}).version)
    """
    versions = []
    for choice in ("1", "1 + 1"):
        source = (
            f"def choose():\n    return {choice}\ndef mine(arms):\n    yield commit(choose())\n"
        )
        (site / "__init__.py").write_text(HEAD + source)
        versions.append(python(program, env={"PYTHONPATH": str(site.parent)}).stdout)
    assert versions[0] != versions[1]


def test_a_policy_is_compiled_with_its_helpers_as_they_are_now():
    scope = {"__name__": "__main__"}
    cell = "def best():\n    return ARM\n@policy()\ndef mine(me, arms, rng):\n    return best()\n"
    exec(HEAD + cell, scope)
    regrets = []
    for scope["ARM"] in (0, 1):
        row = rayagents.play(scope["mine"], players=1, means=[1, 0], order="given", horizon=10)
        regrets.append(row["regret"])
    assert regrets == [0, 10]


def test_a_change_in_numpys_streams_changes_every_version():
    program = """
        import numpy, sys
        if len(sys.argv) > 1:
            numpy.random.default_rng = lambda seed: numpy.random.Generator(numpy.random.SFC64(seed))
        from rayagents.catalogue.lookup import find_protocol
        print(find_protocol("sic-mmab").version)
    """
    assert python(program).stdout != python(program.replace("> 1", "> 0")).stdout


def test_draws_do_not_follow_the_sampler_that_numba_picks_by_numpys_version():
    """These are the regrets with NumPy 2.5's sampler. That of 2.4 gives others."""
    regrets = [rayagents.play(players=8, arms=40, run=run)["regret"] for run in (5, 13, 22, 35)]
    assert regrets == pytest.approx([378_711.8, 415_877.3, 438_976.3, 430_778.7], abs=1e-6)


def test_playing_a_policy_does_not_change_its_id():
    @toolkit.policy(per_arm={"pulls": int})
    def mine(me, arms, rng):
        return 0

    assert len({rayagents.play(mine, horizon=9, **ALONE)["game_id"] for _ in range(3)}) == 1


@pytest.fixture
def swept(tmp_path):
    """Sweep a file whose protocol takes one arm, and return the arms of the current versions."""

    def sweep(arm, out="results", options=("",)):
        (tmp_path / "v.py").write_text(f"{HEAD}def mine(arms, x=0):\n    yield commit({arm})\n")
        specs = [f"{tmp_path}/v.py:mine{option}" for option in options]
        rayagents.sweep(specs, out=tmp_path / out, runs=1, engine="local", no_report=True, **ALONE)

    return sweep


def current(folder):
    """The protocols and versions in its report, and the arm of each version."""
    rayagents.report(folder, protocol_version="current")
    arms = {
        r["protocol_version"]: r["agents"][0]["arm"] for r in rayagents.load(folder).to_pylist()
    }
    rows = csv.DictReader((folder / "summary.csv").read_text().splitlines())
    return sorted((row["protocol"], arms[row["protocol_version"]]) for row in rows)


def test_options_last_swept_before_an_edit_are_not_current(swept, tmp_path):
    swept(0, options=["", ":x=1"])
    swept(1)
    assert current(tmp_path / "results") == [("v.py:mine", 1)]


def test_a_report_says_when_options_are_compared_across_an_edit(swept, tmp_path):
    swept(0, options=[":x=1"])
    swept(1)
    page = rayagents.report(tmp_path / "results").read_text(encoding="utf-8")
    assert "played by different versions of its code" in page


def test_after_an_edit_is_undone_the_earlier_version_is_current(swept, tmp_path):
    for arm in (0, 1, 0):
        swept(arm)
    assert current(tmp_path / "results") == [("v.py:mine", 0)]


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
def test_after_a_merge_the_version_last_swept_is_current(order, swept, tmp_path):
    swept(0, "old")
    swept(1, "new")
    rayagents.merge(*(tmp_path / name for name in order))
    assert current(tmp_path / order[0]) == [("v.py:mine", 1)]
