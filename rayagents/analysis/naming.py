"""What figures and tables call protocols and settings, in the field's notation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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


def protocol_label(spec: str, all_specs: Iterable[str], look: Look) -> str:
    """Of its options, only those that tell it from other variants."""
    name, options = split_spec(spec)
    if spec in look.names and options:
        return look.names[spec]
    variants = [others for other, others in map(split_spec, all_specs) if other == name]
    if len(variants) > 1 or name in look.names:
        options = [option for option in options if not all(option in others for others in variants)]
    name = look.names.get(name, name)
    return f"{name} ({', '.join(options).replace('=', ' = ')})" if options else name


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

        for colour in filter(lambda colour: not is_color_like(colour), look.colours.values()):
            raise BadInput(f"{colour!r} is no colour. Give a name such as teal, or #008080.")
