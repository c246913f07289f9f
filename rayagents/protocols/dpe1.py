"""DPE1: a leader explores sparingly, and signals to its followers only when its list changes."""

import math
from typing import Any

import numpy as np

from rayagents.plan import Stage
from rayagents.toolkit.indices import STATISTICS, divergence, learn
from rayagents.toolkit.policies import policy, uniform_below

SEATING, RANKING, ROTATING, SIGNALLING = range(4)

MEMORY = {
    "mode": int,
    "tick": int,  # rounds played in this mode; all agents count alike
    "chair": int,
    "seated": bool,
    "clash": bool,  # someone was found unseated in this block
    "leaving": int,  # the place in the list that is being swapped, or is the weakest
    "entering": int,
    "hopefuls": int,
}
PER_ARM = {
    **STATISTICS,
    "listed": int,  # the arm at this place of the shared list
    "in_list": bool,
    "hopeful": int,  # the arm at this place among the outside arms that are worth a try
}


@policy(
    memory=MEMORY,
    per_arm=PER_ARM,
    source="Wang, Proutiere, Ariu, Jedra and Russo, AISTATS 2020",
    bounded_rewards=True,
    senses_collisions=True,
    spare_arm=True,
)
def dpe1(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """All rotate over a shared list of M arms; only the leader learns, and signals each swap.

    A swap takes 2M + K − 1 rounds, each counted as a bit sent by the leader. The leader swaps one
    arm at a time, and only for a strictly better mean. A lone leader signals nothing.
    """
    if me.round:
        if me.rank <= 0 and not me.collided:
            learn(per_arm[me.arm], me.reward)
        _hear(me, per_arm)
    if me.mode == SEATING:
        return _find_seat(me, len(per_arm), rng)
    if me.mode == RANKING:  # as Estimate_M, on the K − 1 arms that can be chairs
        return (me.chair + max(0, me.tick - 2 * me.chair - 1)) % (len(per_arm) - 1)
    return _lead(me, per_arm, rng) if me.rank == 0 else _follow(me, per_arm)


def _hear(me: Any, per_arm: Any) -> None:
    """Take in the last round's collision bit, and move on to the next mode when it is time."""
    count, tick = len(per_arm), me.tick
    me.tick += 1
    if me.mode == SEATING:
        if tick:
            me.clash = me.clash or me.collided
        elif not me.seated:
            me.chair, me.seated = me.arm, not me.collided
        if tick == count:
            if not me.clash:
                me.mode, me.rank, me.counted = RANKING, 0, 1
            me.tick, me.clash = 0, False
    elif me.mode == RANKING:
        me.counted += me.collided
        me.rank += me.collided and tick < 2 * me.chair + 2
        if me.tick == 2 * count - 2:
            me.mode, me.tick, me.stage = ROTATING, 0, Stage.EXPLOIT.value
            me.counted = min(me.counted, count)  # more, only if agents are out of step
            for arm in range(me.counted):
                per_arm[arm].listed, per_arm[arm].in_list = arm, True
    elif me.mode == ROTATING:
        if me.collided:  # signals start when the rotation does, so its place gives the time
            me.mode, me.tick, me.stage = SIGNALLING, tick % me.counted + 1, Stage.COMM.value
    else:
        if me.collided and me.rank > 0:
            if tick < 2 * me.counted - 1:
                me.leaving = (tick + me.rank) % me.counted
            else:
                me.entering = me.arm
        if me.tick == 2 * me.counted + count - 1:
            _swap(me, per_arm)
            me.mode, me.tick, me.stage, me.sending = ROTATING, 0, Stage.EXPLOIT.value, False


def _find_seat(me: Any, count: int, rng: np.random.Generator) -> int:
    """Draw a chair, then verify: chairs take turns on the last arm, where the unseated wait."""
    me.stage = Stage.INIT.value
    if me.tick == 0:
        return me.chair if me.seated else uniform_below(count - 1, rng)
    return me.chair if me.seated and me.tick - 1 != me.chair else count - 1


def _follow(me: Any, per_arm: Any) -> int:
    if me.mode == SIGNALLING and me.tick >= 2 * me.counted - 1:
        return (me.tick + me.rank) % len(per_arm)
    return per_arm[(me.tick + me.rank) % me.counted].listed


def _lead(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    place = me.tick % me.counted
    if me.mode == ROTATING and place == 0 and _review(me, per_arm):
        if me.counted == 1:
            _swap(me, per_arm)
            _review(me, per_arm)
        else:
            me.mode, me.tick, me.stage, me.sending = SIGNALLING, 0, Stage.COMM.value, True

    if me.mode == SIGNALLING:
        if me.tick < me.counted - 1:  # every follower passes the list's last arm in this time
            return per_arm[me.counted - 1].listed
        return per_arm[me.leaving].listed if me.tick < 2 * me.counted - 1 else me.entering

    if place == me.leaving and me.hopefuls and rng.random() < 0.5:
        me.stage = Stage.EXPLORE.value
        return per_arm[uniform_below(me.hopefuls, rng)].hopeful
    me.stage = Stage.EXPLOIT.value
    return per_arm[place].listed


def _review(me: Any, per_arm: Any) -> bool:
    """Find the weakest listed arm and the outside arms worth a try. True if one is better."""
    me.leaving = 0
    for place in range(me.counted):
        if per_arm[per_arm[place].listed].mean < per_arm[per_arm[me.leaving].listed].mean:
            me.leaving = place
    bar = best = per_arm[per_arm[me.leaving].listed].mean
    log_time = math.log(max(me.round + 1, 3))
    budget = log_time + 4 * math.log(log_time)

    me.hopefuls = 0
    for number in range(len(per_arm)):
        arm = per_arm[number]
        if arm.in_list:
            continue
        if arm.mean > best:
            best, me.entering = arm.mean, number
        # Its kl-UCB index reaches the bar exactly if the bar lies within its confidence set.
        reaches = arm.mean >= bar or (bar < 1 and arm.pulls * divergence(arm, bar) <= budget)
        if reaches or not arm.pulls:
            per_arm[me.hopefuls].hopeful = number
            me.hopefuls += 1
    return best > bar


def _swap(me: Any, per_arm: Any) -> None:
    per_arm[per_arm[me.leaving].listed].in_list = False
    per_arm[me.leaving].listed = me.entering
    per_arm[me.entering].in_list = True
