"""The docs' examples run, and their names and links exist."""

import re
import shlex

import matplotlib
import pytest
from commands import DATA, ROOT
from helpers import own_ray

from rayagents import figures, toolkit
from rayagents.results.schema import SCHEMA
from rayagents.settings.table import ALL_SETTINGS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "path",
    [
        ROOT / "docs" / "studies.md",
        ROOT / "docs" / "writing-a-protocol.md",
        *DATA.glob("released-*"),
    ],
    ids=lambda path: path.name,
)
def test_the_examples_run(path, cli, tmp_path):
    matplotlib.use("agg")
    blocks, scope = (
        re.findall(r"```(sh|python|toml)\n(.*?)```", path.read_text(encoding="utf-8"), re.S),
        {"__name__": "__main__"},
    )
    assert len(blocks) >= 5
    with own_ray():
        for language, text in blocks:
            if file := re.match(r"# (\w+\.(?:py|toml))\n", text):
                (tmp_path / file[1]).write_text(text)
            elif language == "python":
                exec(text, scope)
            elif language == "sh":
                for line in text.splitlines():
                    status, _, err = cli(*shlex.split(line)[1:])
                    assert status == 0, err
    for name in re.findall(
        r"\\(?:includegraphics|input)\{(.*?)\}", path.read_text(encoding="utf-8")
    ):
        assert (tmp_path / name).exists()


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/*.toml")), ids=lambda path: path.stem
)
def test_each_ready_made_study_is_valid_and_documented(path, cli):
    assert cli("sweep", "--config", path, "--dry-run")[0] == 0
    assert f"`{path.stem}`" in page("studies.md")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("writing-a-protocol.md", toolkit.__all__),
        ("results.md", SCHEMA.names),
        ("studies.md", [f"--{option.replace('_', '-')}" for option in ALL_SETTINGS]),
        ("studies.md", set(figures.__all__) - {"NothingToDraw", "growth"}),
    ],
)
def test_everything_public_is_documented(name, expected):
    assert [word for word in expected if f"`{word}`" not in page(name)] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
