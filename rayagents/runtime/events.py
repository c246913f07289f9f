"""What the scheduler tells its caller. A job is named by its place in the request."""

from typing import NamedTuple


class Games(NamedTuple):
    job: int
    rows: bytes
    """As one block. Ray would pickle a table piece by piece, at the driver's cost."""
    seconds: float


class Running(NamedTuple):
    """A batch that is being played."""

    job: int
    games: float
    """How many games' worth of it is done."""
    round: int


class Heartbeat(NamedTuple):
    running: list[Running]


class Notice(NamedTuple):
    text: str


class Trouble(NamedTuple):
    """Why some games will be missing."""

    text: str


Event = Games | Heartbeat | Notice | Trouble
