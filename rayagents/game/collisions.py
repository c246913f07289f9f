"""The collision rule, for a mask of rounds at once: two agents on one arm both collide."""

from typing import Any

import numpy as np

from rayagents.jit import kernel

ARM = np.dtype(
    [
        ("once", np.int64),  # the rounds in which the arm has been pulled at least once
        ("twice", np.int64),  # and at least twice
        ("holders", np.int64),  # the agents that sit on it through all of these rounds
        ("holder", np.int64),  # the last of them
    ],
    align=True,
)


@kernel
def pull(arm: Any, rounds: int) -> None:
    arm.twice |= arm.once & rounds
    arm.once |= rounds


@kernel
def collided(arm: Any, rounds: int) -> int:
    """Which of an agent's rounds on the arm were collisions, once everyone has pulled."""
    return arm.twice & rounds


@kernel
def clear(arm: Any) -> None:
    """Forget every pull but those of the holders, who are there in all rounds."""
    arm.once = -1 if arm.holders > 0 else 0
    arm.twice = -1 if arm.holders > 1 else 0
