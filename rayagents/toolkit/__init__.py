"""The steps that the built-in protocols are made of, for writing others.

docs/writing-a-protocol.md has a tutorial, and a table of all these names.
"""

from rayagents.common.patches import watch_modules_of
from rayagents.plan import FOREVER, Feedback, Moves, Plan, Stage, dwell, hold, hop, signal
from rayagents.toolkit.coding import decode, encode
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.elimination import (
    ACCEPT,
    REJECT,
    UNDECIDED,
    Rules,
    decide,
    eliminate,
    highest_ranks_leave,
    lowest_ranks_leave,
)
from rayagents.toolkit.initialisation import (
    chair_rounds,
    estimate_m,
    initialise,
    musical_chairs,
    seek_free_arm,
    take_chair,
)
from rayagents.toolkit.matching import form_team, heaviest_matching
from rayagents.toolkit.messages import (
    announce,
    broadcast_in_turn,
    gather,
    scatter,
    swap,
)
from rayagents.toolkit.metrics import record
from rayagents.toolkit.policies import policy, uniform_below
from rayagents.toolkit.pools import all_pairs, all_reduce, through_leader, tournament
from rayagents.toolkit.schedules import doubling_phases, when_radius_shrinks
from rayagents.toolkit.story import note
from rayagents.toolkit.tallies import Changes, Differences, RunningSums, Tally, quantize
from rayagents.toolkit.team import Team, commit, explore, give_up, rotate
from rayagents.toolkit.varying import (
    agree_on_width,
    hear_number,
    hear_varying,
    number_bits,
    signed,
    unsigned,
    varying_bits,
)

__all__ = [
    "ACCEPT", "FOREVER", "REJECT", "UNDECIDED", "Changes", "Differences", "Feedback", "Moves",
    "Plan", "Rules", "RunningSums", "Stage", "Steps", "Tally", "Team", "agree_on_width",
    "all_pairs", "all_reduce", "announce", "broadcast_in_turn", "chair_rounds", "commit", "decide",
    "decode", "doubling_phases", "dwell", "eliminate", "encode", "estimate_m", "explore",
    "form_team", "gather", "give_up", "hear_number", "hear_varying", "heaviest_matching",
    "highest_ranks_leave", "hold", "hop", "initialise", "lowest_ranks_leave", "musical_chairs",
    "note", "number_bits", "policy", "protocol", "quantize", "record", "rotate", "scatter",
    "seek_free_arm", "signal", "signed", "swap", "take_chair", "through_leader", "tournament",
    "uniform_below", "unsigned", "varying_bits", "when_radius_shrinks",
]  # fmt: skip

watch_modules_of(__name__)
