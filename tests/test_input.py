"""Options as people type and save them, and refusing bad ones."""

import numpy as np
import pytest
from commands import RAYAGENTS, run
from helpers import cells

import rayagents
from rayagents.settings.reading import read_settings

BAD = {
    "-M 5,6 -K 4": "more players than arms",
    "-M 0": "--players must be at least 1",
    "-M -2": "--players must be at least 1",
    "-M 2.5": "--players must be a whole number",
    "-M 2 4": "Lists take commas",
    "-M ,": "needs at least one value",
    "-K 0M": "at least 1",
    "-K 4097": "at most 4,096",
    "-M 3000 -K 2M": "limit is 4,096",
    "-T 0": "--horizon must be at least 1",
    "-T 1e16": "at most 1,000,000,000,000,000",
    "-T 1e999999999": "at most",
    "-T nan": "whole number",
    "-T 1,000,000": "write 1_000_000",
    "--runs 1.5": "--runs must be a whole number",
    "--runs 1e6": "12,000,000 games, and the limit is 10,000,000",
    "--seed -1": "--seed must be at least 0",
    "--means 0.5,nan": "finite number",
    "--means nan": "finite number",
    "--means 0.5,1.2": "outside [0, 1]",
    "--means gap:1.5": "outside [0, 1]",
    "--means gap:-0.1": "cannot be negative",
    "--means gap:0,1": "points for decimals",
    "--means linear:0.9": "linear:FIRST,LAST",
    "--means lineer:0.9,0.1": "Did you mean 'linear'",
    "--means 0.9,0.1 -K 5": "--means lists 2 arms",
    "--means 0.9,0.5,0.1 -M 2 -K 2M": "--arms is 2M, but --means lists 3 arms",
    "--means m.csv": "file:PATH",
    "--means gap=0.1": "Write gap:D",
    "--names sic-mmab=SIC,dpe1=DPE": "Repeat --names",
    "--colours sic-mmab=red,mine.py:f=blue": "Repeat --colours",
    "--means 2,3 --rewards constant -M 1": "needs rewards in [0, 1]",
    "--rewards gaussian:1": "sic-mmab needs rewards in [0, 1]",
    "--rewards gaussian:0": "SIGMA must be above 0",
    "--rewards binomial": "N in binomial:N",
    "--rewards bernouli": "Did you mean 'bernoulli'",
    "--protocol sic-mab": "Did you mean 'sic-mmab'",
    "--protocol etc:n=3": "Unknown option of etc 'n'",
    "--protocol etc:m=3,gap=0.1": "not both",
    "--protocol etc:m=0": "m must be at least 1",
    "--protocol etc -M 2": "for a single agent",
    "--protocol dpe1 -M 3 -K 3": "more arms than players",
    "--protocol mctopm:index=kl-ucb": "Did you mean 'klucb'",
    "--protocol mctopm:anytime=geometric": "planning protocols that need the horizon",
    "--protocol etc:m=[]": "from 1 to 10,000 variants",
    "--protocol nowhere.py:mine": "no protocol file",
    "--order sorted": "Unknown order",
    "--engine actor": "Did you mean 'actors'",
    "--address ray://head:10001": "ray job submit",
    "--plyers 3": "--players",
    "--config nowhere.toml": "Cannot read the config file",
    "--out /proc/results": "Cannot write results",
    "-M 4096 -K 4096": "GiB of memory",
    "-M 4096 -K 4096 --protocol sic-etc": "GiB of memory",
}


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    monkeypatch.setattr("rayagents.sweeps.collecting.play_on_ray", None)


@pytest.mark.parametrize("words", BAD)
def test_bad_input_gets_one_sentence_and_touches_nothing(words, cli, tmp_path):
    status, out, err = cli("sweep", *words.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert BAD[words] in err
    assert not list(tmp_path.iterdir())


def test_an_out_that_is_a_file_is_refused_and_kept(cli, tmp_path):
    (tmp_path / "results").write_text("mine")
    assert cli("sweep")[0] == 2
    assert (tmp_path / "results").read_text() == "mine"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"player = 3", "Did you mean 'players'"),
        (b"[sweep]\nruns = 3", "has a section [sweep]"),
        (b"means = gap:0.1", "not valid TOML"),
        ("runs = 3".encode("utf-16"), "UTF-8"),
        (b"runs = true", "--runs must be a whole number"),
        (b"players = []", "at least one value"),
        (b"M = 2\nplayers = 3", "given twice"),
        (b"protocol = 3", "Unknown protocol"),
        (b"out = 3", "must name a folder"),
    ],
)
def test_a_bad_config_file_is_named(content, complaint, cli, tmp_path):
    (tmp_path / "study.toml").write_bytes(content)
    status, _, err = cli("sweep", "--config", "study.toml")
    assert (status, len(err.splitlines())) == (2, 1)
    assert complaint in err


@pytest.mark.parametrize(
    "content",
    [
        'players = [2, 4]\narms = "2M"\nhorizon = 1e6\nmeans = "linear:0.9,0.1"\nno_report = true',
        '\ufeffM = "2, 4"\r\nK = ["2m"]\r\nT = 1_000_000\r\nmeans = ["Linear: .90, 1e-1"]'
        "\r\nno-report = true\r\n",
    ],
)
def test_flags_override_a_config_file_however_it_was_saved(content, tmp_path):
    (path := tmp_path / "study.toml").write_bytes(f"{content}\nruns = 5".encode())
    typed = {"players": "2,4", "arms": "2M", "horizon": "1e6", "means": "linear:0.9,0.1"}
    settings = read_settings({"config": path, "runs": 7})
    assert settings == read_settings({**typed, "runs": "7", "no_report": True})


@pytest.mark.parametrize(
    ("name", "spellings", "canonical"),
    [
        ("horizon", ["1e8", "100_000_000", 1e8, np.int64(10**8), " 1E+8 ", "1e8,1e8,"], 10**8),
        ("horizon", ["999999999999999"], 10**15 - 1),
        ("means", ["gap:.10", "GAP: 1e-1"], "gap:0.1"),
        ("means", [[1, 0.5, -0.0], "1.0, .5, 0", np.array([1, 0.5, 0]), "[1,0.5,0]"], "1,0.5,0"),
        ("rewards", ["Binomial:4.0", "binomial: 4"], "binomial:4"),
        ("protocol", ["SIC_MMAB", "sic-mmab:"], "sic-mmab"),
        ("protocol", ["mctopm:index=klucb", "mctopm"], "mctopm"),
        ("protocol", ["sic-etc:m=1e2, anytime=Geometric"], "sic-etc:anytime=geometric,m=100"),
    ],
)
def test_a_setting_has_one_spelling(name, spellings, canonical):
    for spelling in spellings:
        (cell,) = cells(**{"players": 2, "arms": 3, name: spelling})
        assert cell.settings[name] == canonical


def test_protocols_and_means_may_be_comma_lists_too():
    protocols = "sic-leader, sic-etc:m=5,anytime=geometric,dpe1"
    grid = cells(protocols, players=1, arms=2, means="gap:0.2,linear:0.9,0.1, uniform")
    named = [dict.fromkeys(cell.settings[name] for cell in grid) for name in ("protocol", "means")]
    assert list(named[0]) == ["sic-leader", "sic-etc:anytime=geometric,m=5", "dpe1"]
    assert list(named[1]) == ["gap:0.2", "linear:0.9,0.1", "uniform"]


def test_a_list_in_a_spec_makes_a_cell_for_every_value():
    protocols = "sic-adaptive:beta=[1.5, 2,4],pool=[pairs,allreduce],dpe1"
    grid = cells(protocols, players=1, arms=2, means=["gap:0.01,0.02", "gap:[0,1]"])
    named = [
        list(dict.fromkeys(cell.settings[name] for cell in grid)) for name in ("protocol", "means")
    ]
    assert named[0][:3] == [
        "sic-adaptive:beta=1.5,pool=pairs",
        "sic-adaptive:beta=1.5",
        "sic-adaptive:pool=pairs",
    ]
    assert (len(named[0]), named[1]) == (7, ["gap:0.01", "gap:0.02", "gap:0", "gap:1"])


def test_a_sweep_that_could_not_be_read_back_is_refused_before_it_plays(tmp_path, monkeypatch):
    monkeypatch.setattr("rayagents.sweeps.command.available_memory", lambda: 8 << 30)
    with pytest.raises(rayagents.BadInput, match=r"to read back, and there is 8\.0 GiB"):
        rayagents.sweep(players=2, arms=3, runs=1e7, out=tmp_path / "results")
    assert not list(tmp_path.iterdir())


def test_the_default_grid_depends_on_the_protocol_and_the_means():
    def sizes(*protocols, **options):
        return [(c.instance.players, c.instance.arms) for c in cells(list(protocols), **options)]

    assert sizes("sic-mmab") == [(m, k) for m in (2, 4, 8, 16) for k in (20, 40, 80)]
    assert sizes("etc", "sic-etc", means=[0.9, 0.5, 0.1]) == [(1, 3), (2, 3)]
    assert sizes("sic-mmab", players="2,3", arms="2M,4") == [(2, 4), (3, 6), (3, 4)]


def test_a_dry_run_lists_the_work_and_skipped_cells_get_one_notice(cli, tmp_path):
    status, out, err = cli("sweep", "-M", "2,8,9", "-K", "4,5", "--dry-run")
    assert (status, err) == (0, "Skipping cells: 4 where there are more players than arms.\n")
    assert out.count("sic-mmab") == 2
    assert "40 games to play" in out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"players": [2, 3], "arms": 5}, "one value of --players"),
        ({"arms": 5}, "how many agents"),
        ({"players": 2, "arms": 5, "runs": 3}, "an option of sweep"),
        ({"players": 2, "arms": 5, "horizn": 3}, "Did you mean 'horizon'"),
    ],
)
def test_play_refuses_what_is_not_one_game(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        rayagents.play(**options)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--help", 0),
        ("sweep --help", 0),
        ("sweep -M 99", 2),
        ("sweep --dry-run --protocol mctopm", 0),
    ],
)
def test_quick_commands_load_neither_ray_nor_numba(words, status, tmp_path):
    done = run([*RAYAGENTS, *words.split()], {"PYTHONPROFILEIMPORTTIME": "1"}, status, cwd=tmp_path)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"ray", "numba", "matplotlib"}
