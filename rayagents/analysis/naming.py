"""What figures and tables call protocols and settings, in the field's notation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from rayagents.common.formatting import scientific
from rayagents.settings.labels import describe, setting_value, split_spec
from rayagents.settings.reading import read_options
from rayagents.settings.table import LETTERS, LOOK

MAX_MEANS_SHOWN = 36


@dataclass(frozen=True)
class Look:
    """The user's choices. A protocol is named as it is stored, or without its options."""

    names: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)
    legend_order: Sequence[str] = ()
    band: str = "interval"

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Look:
        """From values that have been read."""
        names, colours = (dict(values.get(name) or ()) for name in ("names", "colours"))
        return cls(names, colours, values.get("legend_order") or (), values.get("band") or cls.band)

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> Look:
        return cls.of(read_options(options, LOOK))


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


def name_long_means(specs: Iterable[str]) -> dict[str, str]:
    """Lists and matrices too long for a title go by their size. Several are numbered."""
    written_out = (spec for spec in dict.fromkeys(specs) if re.match(r"(matrix:)?-?\d", spec))
    long = [spec for spec in written_out if len(spec) > MAX_MEANS_SHOWN]
    names = {}
    for number, spec in enumerate(long, 1):
        rows = spec.split("/")
        arms = rows[0].count(",") + 1
        size = f"{len(rows)} × {arms} matrix" if spec.startswith("matrix") else f"{arms} means"
        names[spec] = f"{size} (no. {number})" if len(long) > 1 else size
    return names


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
