"""The steps that the built-in protocols are made of, for writing others.

docs/writing-a-protocol.md has a tutorial, and a table of all these names.
"""

from rayagents.plan import FOREVER, Feedback, Moves, Plan, Stage, hold, hop, signal
from rayagents.protocols.definition import Steps, protocol
from rayagents.protocols.elimination import ACCEPT, REJECT, UNDECIDED, Rules, decide, eliminate
from rayagents.protocols.initialisation import (
    chair_rounds,
    estimate_m,
    initialise,
    musical_chairs,
    seek_free_arm,
)
from rayagents.protocols.messages import announce, broadcast_in_turn, decode, encode, gather, swap
from rayagents.protocols.policy import policy, uniform_below
from rayagents.protocols.sic_allreduce import all_reduce, tournament
from rayagents.protocols.sic_leader import through_leader
from rayagents.protocols.sic_mmab import all_pairs
from rayagents.protocols.story import note
from rayagents.protocols.tallies import Changes, RunningSums, Tally, quantize
from rayagents.protocols.team import Team, commit, explore, give_up

__all__ = [
    "ACCEPT", "FOREVER", "REJECT", "UNDECIDED", "Changes", "Feedback", "Moves", "Plan", "Rules",
    "RunningSums", "Stage", "Steps", "Tally", "Team", "all_pairs", "all_reduce", "announce",
    "broadcast_in_turn", "chair_rounds", "commit", "decide", "decode", "eliminate", "encode",
    "estimate_m", "explore", "gather", "give_up", "hold", "hop", "initialise", "musical_chairs",
    "note", "policy", "protocol", "quantize", "seek_free_arm", "signal", "swap", "through_leader",
    "tournament", "uniform_below",
]  # fmt: skip
