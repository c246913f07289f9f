"""The story and the timeline of one game."""

import re

import numpy as np
import pytest
from commands import RAYAGENTS, run
from helpers import cells, games, save
from matplotlib.figure import Figure

from rayagents.output.trace.replay import Replay
from rayagents.output.trace.timeline import draw_timeline
from rayagents.plan import Stage
from rayagents.results.history import record_sweep

GAME = {"players": 3, "arms": 4, "means": "linear:0.9,0.1", "horizon": 3000}


def collisions(pulls):
    return np.array([[list(arms).count(arm) > 1 for arm in arms] for arms in pulls])


@pytest.mark.parametrize(
    "protocol", ["sic-mmab", "sic-allreduce", "sic-etc:anytime=geometric", "dpe1"]
)
def test_the_timeline_adds_up_to_the_row(protocol):
    (cell,), row = cells(protocol, **GAME), games(protocol, 2, **GAME).to_pylist()[1]
    _, (_, pulls, stages) = Replay(cell, 1, range(3000), 0).play(lambda _: None)
    means, collided = np.array(row["arm_means"]), collisions(pulls)
    assert collided.sum() == row["collisions"]
    assert (stages == Stage.COMM).sum() == row["comm_rounds"]
    best = 3000 * np.sort(means)[-3:].sum()
    assert best - means[pulls][~collided].sum() == pytest.approx(row["regret"])
    _, part = Replay(cell, 1, range(777, 999), 0).play(lambda _: None)
    assert (part.pulls == pulls[777:999]).all()


def test_the_messages_shown_are_those_in_the_collisions(cli):
    status, out, _ = cli("trace", "-M", 3, "-K", 4, "--means", GAME["means"], "-T", 3000, "--all")
    _, (_, pulls, _) = Replay(cells(**GAME)[0], 0, range(3000), 0).play(lambda _: None)
    collided = collisions(pulls)
    ranks = {
        int(a): int(r) for a, r in re.findall(r"agent (\d) counts 3 agents, and has rank (\d)", out)
    }
    phases = re.findall(
        r"round ([\d,]+): every agent communicates in phase (\d+)\n((?:    .*\n)+)", out
    )
    assert (status, len(ranks)) == (0, 3)
    assert len(phases) > 5
    for start, phase, text in phases:
        messages = re.findall(r"agent (\d) → agent (\d): ([01 ]+) = (.*)", text)
        assert len(messages) == 6
        for sender, receiver, bits, numbers in messages:
            i, j, length = ranks[int(sender)], ranks[int(receiver)], 4 * (int(phase) + 1)
            first = int(start.replace(",", "")) + (2 * i + j - (j > i)) * length
            heard = collided[first : first + length, int(receiver)]
            assert bits.replace(" ", "") == "".join(str(int(bit)) for bit in heard)
            assert [int(word[::-1], 2) for word in bits.split()] == list(map(int, numbers.split()))


def test_a_locale_that_lacks_our_arrows_still_gets_the_story(tmp_path):
    done = run([*RAYAGENTS, "trace", "-M", 2, "-K", 2], {"PYTHONIOENCODING": "ascii"}, cwd=tmp_path)
    assert "agent 0 ? agent 1" in done.stdout


def test_a_swap_is_shown_as_collisions_xor_own_bits(cli):
    _, out, _ = cli("trace", "-M", 2, "-K", 2, "--protocol", "sic-allreduce")
    swaps = re.findall(r"collisions (\d+) xor own (\d+) = (\d+) = (\d+)", out)
    assert len(swaps) == 4
    for collided, own, theirs, number in swaps:
        assert int(collided, 2) ^ int(own, 2) == int(theirs, 2)
        assert int(theirs[::-1], 2) == int(number)


def test_a_stored_game_is_replayed_from_anywhere_until_its_protocol_is_edited(cli, tmp_path):
    (path := tmp_path / "lab" / "mine.py").parent.mkdir()
    source = (
        "from rayagents.toolkit import *\ndef mine(arms):\n    note('hello')\n    yield commit(1)\n"
    )
    path.write_text(source)
    game = {"protocol": f"{path}:mine", "players": 1, "arms": 3}
    table = games(runs=2, **game)
    save(tmp_path / "results", table)
    record_sweep(tmp_path / "results", "", [cells(**game)[0].protocol])
    game_id = table["game_id"][1].as_py()

    status, out, _ = cli("trace", "results", game_id[:8], "--rounds", "5:50", "--figure", "t.pdf")
    assert status == 0
    assert "round 0: agent 0 hello" in out
    assert f"agrees with the stored game {game_id}" in out
    assert (tmp_path / "t.pdf").read_bytes().startswith(b"%PDF")
    path.write_text(source.replace("(1)", "(2)"))
    status, _, err = cli("trace", "results", game_id)
    assert status == 2
    assert "at version" in err


@pytest.mark.parametrize(
    "words",
    [
        "-M 2,3 -K 4",
        "results",
        "-M 2 -K 4 --rounds 9:3",
        "-M 2 -K 4 --rounds 0:1e6",
        "-M 2 -K 4 --figure a.doc",
    ],
)
def test_bad_requests_are_refused(words, cli):
    status, out, err = cli("trace", *words.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)


def test_the_drawing_boxes_every_collision_of_the_first_message():
    _, timeline = Replay(cells(**GAME)[0], 0, None, 0).play(lambda _: None)
    draw_timeline(ax := Figure().add_subplot(), timeline)
    rounds, agents = np.nonzero(collisions(timeline.pulls))
    assert timeline.stages[0] == Stage.COMM
    boxed = {
        tuple(path.vertices[:4].mean(axis=0).round()) for path in ax.collections[0].get_paths()
    }
    assert boxed == set(zip(rounds, timeline.pulls[rounds, agents], strict=True))
