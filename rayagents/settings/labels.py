"""How the settings of a cell are named for people."""

from collections.abc import Mapping
from typing import Any

from rayagents.common.formatting import count
from rayagents.settings.reading import stored_default
from rayagents.settings.table import ALL_SETTINGS, COLUMN_TYPES, GAME_SETTINGS, LETTERS, Instance

MAX_LABEL = 44


def setting_value(name: str, value: Any) -> str:
    text = count(value) if name == "horizon" else str(value)
    half = MAX_LABEL // 2
    return text if len(text) <= MAX_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def describe(settings: Mapping[str, Any]) -> str:
    return ", ".join(_prefix(name) + setting_value(name, value) for name, value in settings.items())


def notable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without the defaults that go without saying."""
    return {
        name: value
        for name, value in settings.items()
        if name not in GAME_SETTINGS
        or GAME_SETTINGS[name].always_named
        or value != stored_default(name)
    }


def split_spec(spec: str) -> tuple[str, list[str]]:
    """A stored protocol's name, and its options as `key=value`."""
    name, _, options = spec.rpartition(":")
    return (name, options.split(",")) if name and "=" in options else (spec, [])


def code_name(spec: str) -> tuple[str, bool]:
    """Stored protocols that agree in this run the same code, and so should have one version."""
    name, options = split_spec(spec)
    return name, any(option.startswith("anytime=") for option in options)


def _prefix(name: str) -> str:
    if name in LETTERS:
        return f"{LETTERS[name]}="
    speaks_for_itself = name in ALL_SETTINGS and ALL_SETTINGS[name].always_named
    return "" if speaks_for_itself else f"{name.removeprefix('protocol_')} "


def game_columns(instance: Instance) -> dict[str, Any]:
    return {name: COLUMN_TYPES[name](getattr(instance, name)) for name in GAME_SETTINGS}


def cell_name(protocol: str, instance: Instance) -> str:
    return f"{protocol} at {describe(notable(game_columns(instance)))}"
