"""The settings of a game, and the arms and random streams that follow from them."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rayagents.plan import Floats


def spell(number: float) -> str:
    """The one way that a number is written in a spec."""
    return repr(number + 0).removesuffix(".0")  # adding 0 makes -0.0 into 0.0


@dataclass(frozen=True)
class Means:
    """A family of arm means: `gap`, `linear`, `uniform`, or a `list` of them."""

    family: str
    numbers: tuple[float, ...] = ()

    def __str__(self) -> str:
        numbers = ",".join(map(spell, self.numbers))
        return numbers if self.family == "list" else f"{self.family}:{numbers}".rstrip(":")

    def draw(self, players: int, arms: int, rng: np.random.Generator) -> Floats:
        match self.family, self.numbers:
            case "gap", (gap,):
                return np.repeat([0.5 + gap / 2, 0.5 - gap / 2], [players, arms - players])
            case "linear", (first, last):
                return np.linspace(first, last, arms)
            case "uniform", ():
                return rng.random(arms)
        return np.array(self.numbers, np.float64)

    @property
    def bounded(self) -> bool:
        """Whether every mean lies in [0, 1]. That is so for a gap exactly if the gap does."""
        return all(0 <= number <= 1 for number in self.numbers)


class Family(IntEnum):
    BERNOULLI = 0
    CONSTANT = 1
    BINOMIAL = 2
    GAUSSIAN = 3


class Rewards(NamedTuple):
    """How rewards scatter about their mean. `parameter` is a binomial's N or a Gaussian's σ."""

    family: Family
    parameter: float = 0.0

    def __str__(self) -> str:
        name = self.family.name.lower()
        return f"{name}:{spell(self.parameter)}" if self.parameter else name


@dataclass(frozen=True)
class Instance:
    """Everything that decides a game but the protocol and the run."""

    players: int
    arms: int
    horizon: int
    means: Means
    order: str
    rewards: Rewards
    seed: int

    def stream_seed(self, run: int, purpose: str, seat: int = 0) -> int:
        """Hashed, so that an agent cannot read M or its seat off its own stream."""
        name = f"{self.seed} {run} {self.players} {self.arms} {purpose} {seat}"
        return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=16).digest())

    def arm_means(self, run: int) -> Floats:
        rng = np.random.default_rng(self.stream_seed(run, "instance"))
        means = self.means.draw(self.players, self.arms, rng)
        return rng.permutation(means) if self.order == "shuffled" else means
