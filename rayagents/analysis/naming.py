"""What figures and tables call protocols and settings, in the field's notation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from rayagents.common.formatting import scientific
from rayagents.common.matplotlib_settings import import_matplotlib
from rayagents.errors import BadInput
from rayagents.settings.labels import describe, setting_value
from rayagents.settings.reading import read_options
from rayagents.settings.table import LETTERS, LOOK


@dataclass(frozen=True)
class Look:
    """The user's choices. A protocol is named as it is stored, or without its options."""

    names: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)
    legend_order: Sequence[str] = ()
    band: str = "interval"

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Look":
        """From values that have been read."""
        names, colours = (dict(values.get(name) or ()) for name in ("names", "colours"))
        return cls(names, colours, values.get("legend_order") or (), values.get("band") or cls.band)

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> "Look":
        return cls.of(read_options(options, LOOK))


def split_spec(spec: str) -> tuple[str, list[str]]:
    """A stored protocol's name, and its options as `key=value`."""
    name, _, options = spec.rpartition(":")
    return (name, options.split(",")) if name and "=" in options else (spec, [])


def protocol_label(
    spec: str, all_specs: Iterable[str], look: Look, values: Mapping[str, Any]
) -> str:
    """Of its options, only those that tell it from other variants. `values` has its defaults
    too."""
    name, options = split_spec(spec)
    if spec in look.names and options:
        return look.names[spec]
    variants = [others for other, others in map(split_spec, all_specs) if other == name]
    if len(variants) > 1 or (variants and name in look.names):
        options = [option for option in options if not all(option in others for others in variants)]
    unsaid = _keys(chain(*variants)) - _keys(split_spec(spec)[1])
    options += [
        f"{key}={values[key]:g}" for key in sorted(unsaid) if type(values.get(key)) in (int, float)
    ]
    name = look.names.get(name, name)
    return f"{name} ({', '.join(options).replace('=', ' = ')})" if options else name


def _keys(options: Iterable[str]) -> set[str]:
    return {option.partition("=")[0] for option in options}


def strangers(look: Look, specs: Iterable[str]) -> list[str]:
    """The protocols that the user's choices name, and that are not among these."""
    known = {name for spec in specs for name in (spec, split_spec(spec)[0])}
    return [name for name in dict.fromkeys([*look.names, *look.colours]) if name not in known]


def notation(name: str, value: Any) -> str:
    if name in LETTERS:
        return f"{LETTERS[name]} = {scientific(value) if name == 'horizon' else value}"
    family, _, numbers = str(value).partition(":")
    if name == "means" and family == "gap":
        return f"Δ = {numbers}"
    if name == "means" and family == "linear":
        return f"μ from {numbers.replace(',', ' to ')}"
    if name == "means" and family == "uniform":
        return f"μ ~ U({numbers.replace(',', ', ') or '0, 1'})"
    if name == "means" and numbers == "uniform":
        return "μ ~ U for each agent"
    if name == "means":
        return f"μ = {setting_value(name, value)}"
    return "no sensing" if (name, value) == ("sensing", "none") else describe({name: value})


def check_colours(look: Look) -> None:
    if look.colours:
        import_matplotlib()
        from matplotlib.colors import is_color_like

        for colour in look.colours.values():
            if not is_color_like(colour):
                raise BadInput(f"{colour!r} is no colour. Give a name such as teal, or #008080.")
