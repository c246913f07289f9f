"""Choosing cells for a figure, when a sweep varies more settings than one figure can show.

CellSettings are then held at one value each, the least telling first, and the figure says so.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

from rayagents.analysis.comparison import game_settings
from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames
from rayagents.errors import BadInput, unknown
from rayagents.results.schema import SETTINGS
from rayagents.settings.labels import split_spec
from rayagents.settings.table import BY_LETTER, KINDS, LETTERS

MAX_SERIES, MAX_PROTOCOLS = 6, 16
HELD_FIRST = (*reversed(KINDS), *reversed(LETTERS))
ALWAYS_SAID = ("players", "arms", "horizon", "means")
TITLES = {name: f"{name}, {letter}" for name, letter in LETTERS.items()}

CellSettings = dict[str, Any]


class NothingToDraw(ValueError):
    """These games hold nothing that this figure could show."""


class Series(NamedTuple):
    label: str
    positions: list[Any]
    """Numbers, or for a setting that has no scale, names."""
    cells: list[CellGames]


class Slice(NamedTuple):
    axis_title: str
    series: list[Series]
    held: str
    references: Sequence[CellGames] = ()
    """Other protocols on the same games, which do not have the option that is varied."""


def narrow(
    study: Study,
    cells: Sequence[CellGames],
    most: int,
    identity: Callable[[CellGames], CellSettings] = lambda cell: cell.settings,
) -> tuple[dict[str, list[CellGames]], str]:
    """Group cells by `identity` into about `most` labelled groups. Also says what was held."""
    named = [(cell, identity(cell)) for cell in cells]
    focus = identity(study.focus)
    for name in HELD_FIRST:
        if len({tuple(settings.values()) for _, settings in named}) <= most:
            break
        values = Counter(settings.get(name) for _, settings in named)
        chosen = max(values, key=lambda value: (values[value], value == focus.get(name)))
        named = [(cell, settings) for cell, settings in named if settings.get(name) == chosen]
    if not named:
        raise NothingToDraw("There are no cells to draw.")

    shown = [name for name in named[0][1] if name in study.varied]
    varying = [name for name in shown if len({settings[name] for _, settings in named}) > 1]
    groups: dict[tuple[Any, ...], list[CellGames]] = {}
    for cell, settings in named:
        groups.setdefault(tuple(settings[name] for name in varying), []).append(cell)
    # A lone panel must say what sizes it is of, even if the study has no others.
    fixed = [name for name in named[0][1] if name in shown or name in ALWAYS_SAID]
    held = study.describe(
        {name: named[0][1][name] for name in fixed if name not in varying},
        named[0][1].get("protocol"),
    )
    if len(groups) > (limit := max(most, MAX_PROTOCOLS)):
        held = f"{held}; the first {limit} of {len(groups)}".lstrip("; ")
        groups = dict(list(groups.items())[:limit])
    labelled: dict[str, list[CellGames]] = {}
    for key, group in groups.items():
        label = study.describe(dict(zip(varying, key, strict=True)), group[0].settings["protocol"])
        while label in labelled:  # long names are shortened, and may then look alike
            label += " "
        labelled[label] = group
    return labelled, held


def along(
    study: Study, axis: str, cells: Sequence[CellGames] | None = None, most: int = MAX_SERIES
) -> Slice:
    """Series of cells that differ only in `axis`: a setting, or an option of a protocol."""
    cells = study.cells if cells is None else cells
    everything, options, is_gap = cells, swept_options(study), axis == "gap"
    axis = BY_LETTER.get(axis, axis)
    if is_gap and (axis not in options or "means" in study.varied):
        axis, cells = "means", [cell for cell in cells if math.isfinite(study.gap(cell))]
    is_option = axis not in SETTINGS and axis in options
    if axis not in SETTINGS and not is_option and axis not in study.games.column_names:
        raise unknown("axis", axis, [*SETTINGS, "gap", *options])
    if is_option:
        cells = [cell for cell in cells if _option(study, cell, axis) is not None]
    identity = max(_identities(study, axis, is_option), key=lambda way: _joined(cells, way))
    sizes = Counter(tuple(identity(cell).values()) for cell in cells)
    joined = [cell for cell in cells if sizes[tuple(identity(cell).values())] > 1]
    if cells and not joined:
        raise NothingToDraw(f"No two cells differ in {axis} alone, so there is no line to draw.")
    groups, held = narrow(study, joined, most, identity)

    title, position = _scale(study, axis, list(groups.values()), is_option, is_gap)
    series = []
    for label, group in groups.items():
        if not isinstance(position(group[0]), str):
            group.sort(key=position)
        if is_option and not label:
            label = study.describe({"protocol": identity(group[0])["protocol"]})
        series.append(Series(label, list(map(position, group)), group))
    drawn = {tuple(game_settings(cell).values()) for group in groups.values() for cell in group}
    others = [cell for cell in everything if is_option and _option(study, cell, axis) is None]
    references = [cell for cell in others if tuple(game_settings(cell).values()) in drawn]
    return Slice(title, series, held, references[:MAX_PROTOCOLS])


def swept_options(study: Study) -> list[str]:
    """The numeric options that take several values for one protocol."""
    values: dict[tuple[str, str], set[float]] = {}
    for cell in {cell.settings["protocol"]: cell for cell in study.cells}.values():
        name, options = _options(study, cell)
        for option in options:
            if (value := _option(study, cell, option)) is not None:
                values.setdefault((name, option), set()).add(value)
    return list(dict.fromkeys(o for (_, o), seen in values.items() if len(seen) > 1))


def _identities(
    study: Study, axis: str, is_option: bool
) -> list[Callable[[CellGames], CellSettings]]:
    """The ways to say which series a cell is in. With `--arms 2M`, K follows M."""
    varied = (axis,) if axis in SETTINGS or is_option else _settings_behind(study, axis)

    def all_but_axis(cell: CellGames) -> CellSettings:
        settings = {name: value for name, value in cell.settings.items() if name not in varied}
        if is_option:
            name = _options(study, cell)[0]
            chosen = cell.settings["protocol"].removeprefix(name).lstrip(":").split(",")
            others = ",".join(item for item in chosen if not item.startswith(f"{axis}="))
            settings["protocol"] = f"{name}:{others}"  # the colon tells it from the defaults' cell
        return settings

    def arms_for_each_player(cell: CellGames) -> CellSettings:
        ratio = Fraction(cell.settings["arms"], cell.settings["players"])
        return all_but_axis(cell) | {"arms": f"{ratio if ratio != 1 else ''}M"}

    return [all_but_axis, arms_for_each_player] if axis == "players" else [all_but_axis]


def _settings_behind(study: Study, column: str) -> tuple[str, ...]:
    """The fewest settings that a column of the user's follows from."""
    for count in range(1, len(study.varied) + 1):
        for names in combinations(study.varied, count):
            values: dict[tuple[Any, ...], set[Any]] = {}
            for cell in study.cells:
                key = tuple(cell.settings[name] for name in names)
                values.setdefault(key, set()).update(cell[column].tolist())
            if all(len(seen) == 1 for seen in values.values()):
                return names
    raise BadInput(f"{column} varies within a cell, so it can be a measure but not an axis.")


def _joined(cells: Sequence[CellGames], identity: Callable[[CellGames], CellSettings]) -> int:
    return len(cells) - len({tuple(identity(cell).values()) for cell in cells})


def _scale(
    study: Study, axis: str, groups: list[list[CellGames]], is_option: bool, is_gap: bool
) -> tuple[str, Callable[[CellGames], Any]]:
    if axis in TITLES:
        return TITLES[axis], lambda cell: cell.settings[axis]
    if is_option:
        return axis, lambda cell: _option(study, cell, axis)
    if axis not in SETTINGS:
        return axis, lambda cell: cell[axis][:1].tolist()[0]
    if axis == "means":
        gaps = {cell: study.gap(cell) for group in groups for cell in group}
        families = {cell.settings["means"].rpartition(":")[0] for cell in gaps}
        distinct = all(len({round(gaps[c], 12) for c in group}) == len(group) for group in groups)
        if (is_gap or (len(families) == 1 and distinct)) and all(map(math.isfinite, gaps.values())):
            return "gap, Δ", gaps.__getitem__
    return axis, lambda cell: study.describe({axis: cell.settings[axis]}).removeprefix(f"{axis} ")


def _options(study: Study, cell: CellGames) -> tuple[str, CellSettings]:
    if protocol := study.protocol(cell):
        return protocol.name, protocol.options
    name, options = split_spec(cell.settings["protocol"])
    return name, dict(option.partition("=")[::2] for option in options)


def _option(study: Study, cell: CellGames, option: str) -> float | None:
    try:
        return float(str(_options(study, cell)[1].get(option)))
    except ValueError:
        return None
