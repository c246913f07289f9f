"""The options of a sweep: one table that the command line, config files and Python all use."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.protocol import Protocol
from rayagents.common.formatting import LETTERS
from rayagents.common.numbers import whole_number
from rayagents.errors import BadInput, unknown
from rayagents.settings import specs
from rayagents.settings.config import read_config
from rayagents.settings.instance import Means, Rewards
from rayagents.settings.specs import ArmCount, choice, comma_list

Item = TypeVar("Item")

ENGINES = ("auto", "actors", "lockstep", "packed")
MAX_GAMES = 10_000_000
BY_LETTER = {letter: name for name, letter in LETTERS.items()}


@dataclass(frozen=True)
class Settings:
    players: tuple[int, ...] | None = None
    """None leaves the choice to the protocol: 1 for a single agent, else 2, 4, 8 and 16."""
    arms: tuple[ArmCount, ...] | None = None
    """None is 20, 40 and 80, or the length of a list of means."""
    horizon: tuple[int, ...] = (10**8,)
    runs: int = 20
    seed: int = 0
    protocol: tuple[Protocol, ...] = ()
    means: tuple[Means, ...] = (specs.read_means("gap:0.1"),)
    order: str = "shuffled"
    rewards: tuple[Rewards, ...] = (specs.read_rewards("bernoulli"),)
    engine: str = "auto"
    address: str | None = None
    out: Path = Path("results")
    dry_run: bool = False
    no_report: bool = False

    @property
    def ray_address(self) -> str | None:
        """As in Ray itself, RAY_ADDRESS stands in for no address and for `auto`."""
        named = os.environ.get("RAY_ADDRESS")
        return read_address(named) if named and self.address in (None, "auto") else self.address

    def command(self) -> str:
        """A command that plays this grid again."""
        words = ["rayagents", "sweep"]
        for name in ("players", "arms", "horizon"):
            if values := getattr(self, name):
                words += [f"--{name}", ",".join(map(str, values))]
        for protocol in self.protocol:
            words += ["--protocol", protocol.spelled(protocol.locator or protocol.name)]
        words += [f"--means={means}" for means in self.means]
        words += [f"--rewards={rewards}" for rewards in self.rewards]
        for name in ("order", "runs", "seed", "engine", "out"):
            words += [f"--{name}", str(getattr(self, name))]
        return shlex.join(words)


def _each(
    name: str, split: Callable[[Any], Iterable[Any]], read: Callable[[Any], Item]
) -> Callable[[Any], tuple[Item, ...]]:
    """A reader for an option with several values. One given twice counts once."""

    def read_all(value: Any) -> tuple[Item, ...]:
        items = {
            (str(item), getattr(item, "version", "")): item for item in map(read, split(value))
        }
        if not items:
            raise BadInput(f"--{name} needs at least one value.")
        return tuple(items.values())

    return read_all


def _counts(name: str, read: Callable[[str], Item]) -> Callable[[Any], tuple[Item, ...]]:
    return _each(name, lambda value: comma_list(value, f"--{name}"), read)


def read_address(value: Any) -> str:
    text = str(value).strip()
    if text.lower() in ("auto", "local"):
        return text.lower()
    match = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", text)
    if not match or not 0 < int(match[2]) < 65536:
        raise BadInput(f"A Ray address must be auto, local or HOST:PORT, not {text!r}.")
    return text


def _read_folder(value: Any) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip() or "\0" in str(value):
        raise BadInput(f"--out must name a folder, not {value!r}.")
    return Path(value).expanduser()


def _read_flag(name: str) -> Callable[[Any], bool]:
    return lambda value: choice(value, f"value of {name}", ("true", "false")) == "true"


READERS: dict[str, Callable[[Any], Any]] = {
    "players": _counts("players", lambda v: whole_number(v, "--players", most=specs.MAX_ARMS)),
    "arms": _counts("arms", specs.read_arms),
    "horizon": _counts("horizon", lambda v: whole_number(v, "--horizon", 1, specs.MAX_HORIZON)),
    "runs": lambda value: whole_number(value, "--runs", most=MAX_GAMES),
    "seed": lambda value: whole_number(value, "--seed", least=0),
    "protocol": _each("protocol", specs.named_specs, find_protocol),
    "means": _each("means", specs.means_specs, specs.read_means),
    "order": lambda value: choice(value, "order", ("shuffled", "given")),
    "rewards": _each("rewards", lambda value: comma_list(value, "--rewards"), specs.read_rewards),
    "engine": lambda value: choice(value, "engine", ENGINES),
    "address": read_address,
    "out": _read_folder,
    "dry_run": _read_flag("dry_run"),
    "no_report": _read_flag("no_report"),
}
assert list(READERS) == [field.name for field in fields(Settings)]


def merge_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, over those of their `config` file. None means not given."""
    given = {name: value for name, value in options.items() if value is not None}
    config = given.pop("config", None)
    given = _known(given, "option")
    if config is None:
        return given
    return _known(read_config(Path(config).expanduser()), f"key in {config}:") | given


def read_settings(options: Mapping[str, Any]) -> Settings:
    given = {"protocol": "sic-mmab", **merge_options(options)}
    return Settings(**{name: READERS[name](value) for name, value in given.items()})


def _known(given: Mapping[str, Any], kind: str) -> dict[str, Any]:
    known = {}
    for name, value in given.items():
        key = BY_LETTER.get(name, name.replace("-", "_"))
        if key not in READERS:
            raise unknown(kind, name, READERS)
        if key in known:
            raise BadInput(f"{key} is given twice, once as {name}.")
        known[key] = value
    return known
