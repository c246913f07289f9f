"""What an agent may ask and what it hears: all that protocols and the game share.

An agent yields a `Plan` and is sent its `Feedback`. A plan's `Moves` are made by `hold`, `hop`
and `signal`, joined with `+` and repeated with `*`. Arms and ranks count from 0.
"""

from rayagents.plan.feedback import Feedback
from rayagents.plan.moves import Moves, dwell, hold, hop, patterns, signal
from rayagents.plan.plans import Plan, Stage
from rayagents.plan.words import FOREVER, Bits, Floats, Ints

__all__ = [
    "FOREVER", "Bits", "Feedback", "Floats", "Ints", "Moves", "Plan", "Stage", "dwell", "hold",
    "hop", "patterns", "signal",
]  # fmt: skip
