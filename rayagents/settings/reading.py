"""From flags, keywords and a config file to settings, and from settings back to a command."""

import os
import shlex
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from rayagents.common.files import read_path
from rayagents.common.numbers import plain_value
from rayagents.errors import BadInput, unknown
from rayagents.settings.config import read_config
from rayagents.settings.specs import read_address
from rayagents.settings.table import (
    ALL_SETTINGS,
    BY_LETTER,
    COLUMN_TYPES,
    GAME_SETTINGS,
    Instance,
    Settings,
)

SYNONYMS = BY_LETTER | {"colors": "colours"}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def read_value(name: str, value: Any) -> Any:
    """A tuple, for a setting that takes several values. One given twice counts once."""
    entry = ALL_SETTINGS[name]
    if not entry.split:
        return entry.read(plain_value(value))
    items = [entry.read(item) for item in entry.split(value, flag(name))]
    if not items:
        raise BadInput(f"{flag(name)} needs at least one value.")
    return tuple({str(item): item for item in items}.values() if name in GAME_SETTINGS else items)


@cache
def default(name: str) -> Any:
    typed = ALL_SETTINGS[name].default
    return None if typed is None else read_value(name, typed)


def stored_default(name: str) -> Any:
    """As its column holds it."""
    return COLUMN_TYPES[name](default(name)[0])


def read_options(
    options: Mapping[str, Any], allowed: Collection[str] = ALL_SETTINGS, hint: str = ""
) -> dict[str, Any]:
    """The values that were given, over those of their `config` file. None means not given."""
    given = {name: value for name, value in options.items() if value is not None}
    config = given.pop("config", None)
    given = _by_name(given, "option", allowed, hint)
    if config is not None:
        path = read_path(config, "--config", "file")
        given = _by_name(read_config(path), f"key in {path}:", ALL_SETTINGS) | given
    return {name: read_value(name, value) for name, value in given.items() if name in allowed}


def read_settings(
    options: Mapping[str, Any], allowed: Collection[str] = ALL_SETTINGS, hint: str = ""
) -> Settings:
    given = read_options(options, allowed, hint)
    grid = {name: given.pop(name) for name in GAME_SETTINGS if name in given}
    defaults = {name: default(name) for name in ALL_SETTINGS if name not in GAME_SETTINGS}
    return Settings(grid, **defaults | given)


def one_instance(players: int, arms: int, **options: Any) -> Instance:
    """With the defaults for whatever is not given."""
    defaults = {name: default(name)[0] for name in GAME_SETTINGS}
    given = {name: read_value(name, value)[0] for name, value in options.items()}
    sizes: dict[str, Any] = {"players": players, "arms": arms}
    return Instance(**defaults | given | sizes)


def _by_name(
    given: Mapping[str, Any], kind: str, allowed: Collection[str], hint: str = ""
) -> dict[str, Any]:
    known = {}
    for typed, value in given.items():
        name = SYNONYMS.get(typed, typed.replace("-", "_"))
        if name not in ALL_SETTINGS:
            raise BadInput(f"{unknown(kind, typed, allowed)} {hint}".strip())
        if name not in allowed:
            raise BadInput(f"{name} is an option of sweep, and means nothing here.")
        if name in known:
            raise BadInput(f"{name} is given twice, once as {typed}.")
        known[name] = value
    return known


def ray_address(settings: Settings) -> str | None:
    """As in Ray itself, RAY_ADDRESS stands in for no address and for `auto`."""
    named = os.environ.get("RAY_ADDRESS")
    return read_address(named) if named and settings.address in (None, "auto") else settings.address


def sweep_command(settings: Settings, protocols: Iterable[str]) -> str:
    """A command that plays this grid again."""
    words = ["rayagents", "sweep"]
    for name, values in settings.grid.items():
        spelled = [",".join(map(str, values))] if COLUMN_TYPES[name] is int else values
        words += [f"{flag(name)}={value}" for value in spelled]
    words += [f"--protocol={protocol}" for protocol in protocols]
    words += [f"{flag(name)}={getattr(settings, name)}" for name in ("runs", "engine", "out")]
    for name in ("names", "colours"):
        words += [
            f"{flag(name)}={protocol}={value}" for protocol, value in getattr(settings, name) or ()
        ]
    words += [f"--legend-order={protocol}" for protocol in settings.legend_order or ()]
    if settings.band != default("band"):
        words.append(f"--band={settings.band}")
    return shlex.join(words)
