"""Figures and tables as a paper takes them, and the same tools from a notebook."""

import re
import shutil

import pytest
from commands import run
from helpers import games, save
from matplotlib.text import Text
from pypdf import PdfReader

import rayagents
from rayagents import toolkit
from rayagents.analysis.study import Study
from rayagents.common.matplotlib_settings import our_settings
from rayagents.output.report.contents import figure_specs
from rayagents.output.report.layout import draw, forms

NAME = r"50% & $x_1$ \input{secret} #é~^ [β]"


@pytest.fixture(scope="module")
def table():
    grid = {"players": "2,4,8", "arms": "10,20", "horizon": "1e7,1e12", "means": "gap:0.05,0.2"}
    return games(["sic-mmab", "sic-leader", "sic-allreduce"], 2, **grid)


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    save(folder := tmp_path_factory.mktemp("paper"), table, len(table))
    assert rayagents.report(folder, names={"sic-leader": NAME}) == folder / "report.html"
    return folder


pytestmark = pytest.mark.xdist_group("paper")


def test_each_pdf_fits_its_place_and_carries_its_fonts(folder):
    for picture in folder.glob("figures/*.png"):
        for ending, most in ((".pdf", 7), ("-column.pdf", 3.25)):
            (page,) = PdfReader(picture.with_name(picture.stem + ending)).pages
            assert page.mediabox.width <= 72 * most
            assert page.mediabox.height <= 72 * 7
            for font in page["/Resources"]["/Font"].values():
                (descendant,) = font.get_object()["/DescendantFonts"]  # so it is not of type 3
                assert "/FontFile2" in descendant.get_object()["/FontDescriptor"]
    text = PdfReader(folder / "figures" / "regret-column.pdf").pages[0].extract_text()
    assert "Δ = 0.05" in text
    assert "T = 10¹²" in text


def test_in_every_form_type_is_large_enough_whole_and_clear_of_its_neighbours(table):
    study = Study(table)
    with our_settings():
        for spec in figure_specs(study):
            for ending in forms(figure) if (figure := draw(spec, study)) else ():
                figure.draw_without_rendering()
                where, whole = spec.name + ending, figure.get_tightbbox()
                assert len(figure.legends) <= 1, where
                assert min(t.get_fontsize() for t in figure.findobj(Text) if t.get_text()) >= 8, (
                    where
                )
                assert min(*whole.min, *(figure.get_size_inches() - whole.max)) > -0.01, where
                for axis in (
                    a for ax in figure.axes if ax.get_visible() for a in (ax.xaxis, ax.yaxis)
                ):
                    low, high = sorted(axis.get_view_interval())
                    ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
                    boxes = [t.get_window_extent() for at, t in ticks if low <= at <= high]
                    assert all(box.count_overlaps(boxes) <= 1 for box in boxes), where


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_two_column_paper_takes_them_unscaled_and_names_stay_text(folder):
    lines = [r"\documentclass[twocolumn]{article}", r"\usepackage{graphicx,booktabs}"]
    lines += [r"\usepackage[textwidth=6.75in,textheight=9in,columnsep=0.25in]{geometry}"]
    lines += [r"\begin{document}\parindent=0pt \input{tables/standings}\par"]
    lines += [
        rf"\includegraphics{{figures/{p.name}}}\par" for p in folder.glob("figures/*-column*")
    ]
    lines += [r"\onecolumn \input{tables/league}\par \input{tables/laws}\par"]
    lines += [r"\includegraphics{figures/regret.pdf}\end{document}"]
    (folder / "paper.tex").write_text("\n".join(lines))
    log = run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder).stdout
    assert not re.search(r"Overfull \\hbox", log)
    assert "secret" in PdfReader(folder / "paper.pdf").pages[0].extract_text()


def test_the_summary_of_a_folder_a_table_and_a_frame(folder, table):
    own = table.to_pandas().groupby(["protocol", "players", "arms", "horizon", "means"])
    for source in (folder, table, table.to_pandas()):
        rows = rayagents.summary(source).to_pandas().set_index(own.keys).sort_index()
        for column in ("regret", "worst_agent_regret"):
            assert rows[f"{column}_mean"].tolist() == pytest.approx(own[column].mean().tolist())


def test_a_protocol_from_a_cell_is_swept_traced_and_reported(tmp_path, capsys):
    scope = {"__name__": "__main__", "toolkit": toolkit}
    cell = "def mine(arms, horizon, rng):\n"
    cell += "    return toolkit.eliminate(arms, horizon, rng, toolkit.Rules(toolkit.all_reduce))"
    exec(cell, scope)
    game, figure = {"players": 2, "arms": 3, "horizon": 1e5}, tmp_path / "trace.png"
    table = rayagents.sweep(
        scope["mine"], runs=2, engine="local", out=tmp_path, no_report=True, **game
    )
    stored = table.to_pylist()[1]
    assert rayagents.trace(scope["mine"], run=1, figure=figure, **game)["curve"] == stored["curve"]
    assert rayagents.trace(tmp_path, stored["game_id"], figure=figure)["curve"] == stored["curve"]
    assert "agrees with the stored game" in capsys.readouterr().out
    assert "mine" in rayagents.report(tmp_path).read_text(encoding="utf-8")


def test_names_in_any_script_stay_whole_and_a_matrix_goes_by_its_size(cli, tmp_path, recwarn):
    means = "matrix:0.91,0.52,0.23,0.14/0.85,0.66,0.37,0.18"
    (tmp_path / "study.toml").write_text(
        f'means = "{means}"\nprotocol = "beacon,m-etc-elim"\nhorizon = 1e4\nruns = 2\n'
        'out = "mine"\nnames = { beacon = "Łukasz 自" }\nlegend_order = "becon"',
        encoding="utf-8",
    )
    status, _, err = cli("sweep", "--config", "study.toml", "--engine", "local", "--no-report")
    assert (status, err.count("has no 自,"), err.count("No protocol here is becon")) == (0, 1, 1)
    assert cli("report", "--config", "study.toml")[0] == 0
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
    assert "Łukasz 自" in (tmp_path / "mine/tables/league.tex").read_text(encoding="utf-8")
    assert "2 × 4 matrix" in PdfReader(tmp_path / "mine/figures/stages.pdf").pages[0].extract_text()
    beacon = rayagents.load(tmp_path / "mine").to_pylist()[0]
    assert [phase["phase"] for phase in beacon["phases"]] == [0]
