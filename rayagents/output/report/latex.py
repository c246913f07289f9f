"""Tables for a paper. They need only the package booktabs, and fit its page unscaled."""

import re
import unicodedata

from rayagents.analysis.study import Study
from rayagents.output.report import tables
from rayagents.output.report.tables import Table

LEAGUE_COLUMNS, MAX_ROWS = 3, 30

_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_SPECIAL = {letter: f"\\{letter}" for letter in "&%$#_{}"}
_SPECIAL |= {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_SPECIAL |= {"–": "--", "—": "---", "…": r"\dots{}", '"': "''"}
_MATHS = {
    "±": r"\pm",
    "×": r"\times",
    "÷": r"\div",
    "−": "-",
    "~": r"\sim",
    "<": "<",
    ">": ">",
    "|": "|",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def latex_files(study: Study) -> dict[str, str]:
    """By name. The standings fit a column; the others, the page."""
    files = {}
    for number, table in enumerate(tables.league_tables(study, LEAGUE_COLUMNS), 1):
        name = "league.tex" if number == 1 else f"league-{number}.tex"
        table = table._replace(headings=["mean regret of", *table.headings[1:]])
        files[name] = _tabular(table, [1.7, *[1.4] * (len(table.headings) - 1)])
    if (standings := tables.standings_table(study)).rows:
        files["standings.tex"] = _tabular(standings, [1.05, 0.68, 0.4, 0.45])
    if (laws := tables.laws_table(study)).rows:
        files["laws.tex"] = _tabular(laws, [1.4, 1.4, 2.4, 0.75])
    return files


def _tabular(table: Table, inches: list[float]) -> str:
    def line(cells: list[str]) -> str:
        sides = (r"\raggedright" if n < table.left else r"\raggedleft" for n in range(len(cells)))
        words = (f"{side} {escape(cell)}" for side, cell in zip(sides, cells, strict=True))
        return " & ".join(words) + r" \tabularnewline"

    columns = "".join(f"p{{{width}in}}" for width in inches)
    rows = [*map(line, table.rows[:MAX_ROWS])]
    if len(table.rows) > MAX_ROWS:
        rows.append(line([f"and {len(table.rows) - MAX_ROWS:,} more"]))
    lines = [
        rf"{{\small\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        line(table.headings),
    ]
    return "\n".join([*lines, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}}", ""])


def escape(text: str) -> str:
    """Text stays text. A letter that the paper has no font for is for LaTeX to name."""
    pieces = re.split("([⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)", text)
    return "".join(
        f"$^{{{piece.translate(_SUPERSCRIPTS)}}}$" if place % 2 else "".join(map(_letter, piece))
        for place, piece in enumerate(pieces)
    ).replace(" = ", "~=~")


def _letter(letter: str) -> str:
    if letter in _MATHS:
        return f"${_MATHS[letter]}$"
    if letter in _GREEK:
        name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.capitalize() if letter.isupper() else name.lower()}$"
    return _SPECIAL.get(letter, letter if letter.isprintable() else " ")
