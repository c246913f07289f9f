"""The page, the CSV files and the printed summary."""

import csv
import html
import re
import shlex
import shutil
import sys

import pyarrow as pa
import pytest
from helpers import games, save
from matplotlib.figure import Figure

from rayagents import figures, toolkit
from rayagents.analysis.study import Study
from rayagents.output.report.contents import figure_specs
from rayagents.output.report.findings import findings
from rayagents.output.report.layout import draw
from rayagents.output.report.tables import league_tables
from rayagents.results.selection import select_games

MARKUP = "=1+1<img src=x onerror=alert(1)>[bold]$\\oops$"


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def report(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)

    def make(table, *options, folder="results"):
        if table is not None:
            save(tmp_path / folder, table, len(table))
        status, out, err = cli("report", folder, *options)
        assert status == 0, err
        return out, html.unescape((tmp_path / folder / "report.html").read_text(encoding="utf-8"))

    return make


def test_a_report_says_what_it_found_and_can_be_filtered(report, cli, tmp_path):
    table = games(runs=5, players="2,4,12", arms="4,8,12", means="gap:0.5", horizon=1e5)
    folder = tmp_path / "results"
    out, page = report(table)
    fit = read_csv(folder / "fits.csv")[0]
    assert (fit["measure"], fit["against"], fit["cells"]) == ("comm_rounds", "players", "4")
    assert "too few sizes for a law" in " ".join(out.split())
    assert f"have the slope {float(fit['exponent']):.1f} in M" in page
    assert "2 cells with M = K" in out
    assert "All 35 games committed" in page
    summary = read_csv(folder / "summary.csv")
    assert len(summary) == 7
    assert {"runs", "init_failed", "comm_bits_low", "collisions_median"} <= set(summary[0])
    drawn = {path.name for path in folder.glob("figures/[!.]*")}
    assert {"comm-rounds.png", "comm-rounds.pdf", "heat-map.png", "theory.pdf"} <= drawn

    command = re.search(r"<code>(rayagents trace .*?)</code>", page)[1]
    assert "agrees with the stored game" in cli(*shlex.split(command)[1:])[1]

    (folder / "figures" / "mine.png").touch()
    report(
        None, "-M", "2,4", "-K", "2M", "--runs", 3, "--means", "gap:.50", "--protocol", "sic-mmab"
    )
    cells = [(row["players"], row["arms"], row["runs"]) for row in read_csv(folder / "summary.csv")]
    assert cells == [("2", "4", "3"), ("4", "8", "3")]
    assert not (folder / "figures" / "heat-map.png").exists()
    assert (folder / "figures" / "mine.png").exists()
    assert cli("report", "nowhere")[0] == 2
    assert "It has players 2, 4, 12." in cli("report", "results", "-M", 99)[2]


def test_failures_cut_short_cells_and_assumptions_are_not_hidden(report):
    game = {"players": 9, "arms": 9, "horizon": 60}
    out, page = report(pa.concat_tables([games(runs=300, **game), games("mctopm", 2, **game)]))
    assert re.search(r"cut short, \d+ init failed", out)
    assert "The fits leave out" in " ".join(out.split())
    assert re.search(r"\d+ failed to initialise", page)
    assert "init failed" in page.split("The worst games")[1].split("</table>")[0]
    assert "An agent of mctopm knows M and sees an arm's draw even when it collides" in page


def test_two_versions_of_a_protocol_are_never_averaged(report, tmp_path):
    def version(arm):
        def mine(arms):
            yield toolkit.commit(arm)

        return games(mine, 2, players=1, means=[1, 0], order="given", horizon=10)

    out, _ = report(pa.concat_tables([version(0), version(1)]))
    summary = read_csv(tmp_path / "results" / "summary.csv")
    assert sorted(float(row["regret_mean"]) for row in summary) == [0, 10]
    assert all(row["protocol_version"] in out for row in summary)


def test_the_report_names_the_current_version_and_filters_by_it(report, tmp_path):
    new = games(runs=2, players=2, arms=3)
    column = new.schema.get_field_index("protocol_version")
    old = new.set_column(column, "protocol_version", pa.array(["old", "old"]))
    current = new["protocol_version"][0].as_py()
    _, page = report(pa.concat_tables([old, new]))
    assert f"{current} is current" in page
    for asked, shown in (("current", current), ("old", "old")):
        report(None, "--protocol-version", asked)
        summary = read_csv(tmp_path / "results" / "summary.csv")
        assert [row["protocol_version"] for row in summary] == [shown]


def test_the_winner_is_found_across_cells_with_something_to_learn(report):
    grid = {"players": "2,4,9", "arms": 9, "means": "gap:0.3", "horizon": 1e5}
    out, page = report(games(["sic-mmab", "dispatch", "central-ts"], 3, **grid))
    assert "Of the decentralised protocols, dispatch has the least regret in 2 of the 2 " in page
    assert len(out.splitlines()) < 45


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_the_page_needs_nothing_and_markup_stays_text(report, tmp_path):
    from playwright.sync_api import sync_playwright

    @toolkit.protocol(name=MARKUP)
    def mine(arms, horizon, rng):
        return toolkit.eliminate(arms, horizon, rng, toolkit.Rules(toolkit.all_reduce))

    out, _ = report(games([mine, "sic-mmab"], 2, players="2,3", arms=4), folder=MARKUP)
    assert MARKUP[:20] in out
    assert MARKUP[-20:] in out
    for name in ("summary.csv", "fits.csv"):
        assert read_csv(tmp_path / MARKUP / name)[-1]["protocol"] == f"'{MARKUP}"

    requests, errors = [], []
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic", "--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: errors.append(problem))
        page.goto((tmp_path / MARKUP / "report.html").as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert MARKUP in page.inner_text("h1")
        assert len(widths) == page.locator("figure").count() > 5
        assert min(widths) > 0
        assert (errors, [url[:5] for url in requests if not url.startswith("data:")]) == (
            [],
            ["file:"],
        )


def test_control_characters_in_a_name_do_not_reach_the_terminal(cli):
    _, _, err = cli("report", "\x1b[2Jgone")
    assert "\x1b" not in err
    assert "\\x1b[2Jgone" in err


@pytest.mark.parametrize(
    "grid",
    [
        {"players": 3, "arms": 5, "runs": 1},
        {"players": 1, "arms": "1,2"},
        {"players": "2,3", "arms": "3,4", "horizon": "1,40"},
        {"protocol": "etc:m=2", "means": ["-1,-2", "3,3"], "rewards": "gaussian:1", "horizon": 9},
        {
            "protocol": ["sic-mmab", "sic-allreduce"],
            "players": "2,3",
            "arms": "4,6",
            "horizon": "1e4,1e6",
            "means": ["gap:0.5", "uniform"],
        },
    ],
    ids=["one game", "alone", "cut short", "odd means", "five settings"],
)
def test_no_panel_is_empty(grid):
    study = Study(games(**{"runs": 2} | grid))
    drawn = [figure for spec in figure_specs(study) if (figure := draw(spec, study))]
    assert len(drawn) >= 3
    for ax in (ax for figure in drawn for ax in figure.axes):
        assert ax.has_data()
        assert all(abs(edge) < float("inf") for edge in ax.dataLim.extents)


def test_a_huge_folder_keeps_every_number_but_only_some_curves(report, tmp_path, monkeypatch):
    monkeypatch.setattr("rayagents.results.selection.MAX_SAMPLED", 4)
    monkeypatch.setattr("rayagents.results.selection.MIN_SAMPLED", 1)
    save(tmp_path, table := games(runs=5, players="2,3", arms=4))
    study = Study(select_games(tmp_path, {}))
    assert [(len(cell), len(cell.nested("curve"))) for cell in study.cells] == [(5, 2), (5, 2)]
    assert study.cells[1].estimate("regret") == Study(table).cells[1].estimate("regret")
    figures.regret_over_time(ax := Figure().add_subplot(), study)
    assert ax.lines[0].get_label() == "M = 2 (first 2 runs)"


def test_settings_whose_labels_are_shortened_alike_keep_their_own_columns():
    means = [f".91,.82,.73,.64,.55,{middle},.37,.28,.19,.15,.12,.11" for middle in (0.46, 0.81)]
    (table,) = league_tables(Study(games(runs=2, players=2, means=means, horizon=1e6)), 3)
    ((_, first, second),) = table.rows
    assert first != second


def test_a_failed_start_is_not_blamed_on_the_horizon_nor_an_empty_place_on_unfairness():
    study = Study(games(runs=3, arms=5, arrivals="at:0,100,200", horizon=1e9))
    told = " ".join(findings(study))
    assert "1 cell where many failed to initialise" in told
    assert "horizon" not in told
    assert "worst agent" not in told


def test_the_terminal_names_a_misspelt_protocol_and_one_in_the_wrong_game(cli):
    game = ["--means=matrix:.1,.9,.5/.4,.8,.2", "--runs=2", "--engine=local", "--no-report"]
    _, out, err = cli("sweep", *game, "--names=sic-mabb=SIC")
    assert "No protocol here is sic-mabb" in err
    assert "wrongly assumes equal means" in out
