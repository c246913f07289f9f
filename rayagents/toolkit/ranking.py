"""Keeping arms in the order of their indices, at a cost in a round that does not grow with K.

Only the arm just pulled changes much. The others' indices creep up with time, so for a *spell* of
rounds each arm keeps a floor, and its index is known to lie within `drift` above that. Arms whose
floors are further apart than the drift are surely in order. Exact indices are worked out, and ties
broken, only where a decision rests on arms that are closer. So decisions are those of exact
indices.
"""

import math
from typing import Any

import numpy as np

from rayagents.toolkit.indices import SERIES_ERROR, STATISTICS, kl_floor, kl_index, learn
from rayagents.toolkit.policies import uniform_below

INDICES = ("klucb", "ucb", "ucb-h")
KLUCB, UCB, UCB_H = range(3)
SPELL_PER_ROOT = 0.4
"""Of the round. Longer spells renew the floors less often, but leave more arms in doubt."""

RANKED_ARM = {
    **STATISTICS,  # `index` is the floor
    "place": int,  # in the order of falling floors
    "ranked": int,  # the arm that has this place
}
RANKING = {
    "spell_end": int,
    "budget": float,  # at the start of the spell
    "budget_rise": float,  # by its end
    "drift": float,
    "settled_round": int,  # from 1
    "earlier_rounds": int,  # that count as time, though the agent was not there
    "log_log_weight": float,
}
"""The memory that a policy must declare, beside an `index` that is one of `INDICES`."""


def budget_at(me: Any, played: int) -> float:
    """After so many rounds of the agent's own."""
    if me.index == UCB_H:
        return math.log(me.horizon)
    time = me.earlier_rounds + played + 1
    if not me.log_log_weight:
        return math.log(time)
    return max(0.0, math.log(time) + me.log_log_weight * math.log(math.log(max(time, 3))))


def exact_index(me: Any, arm: Any, budget: float) -> float:
    if not arm.pulls:
        return math.inf
    if me.index == KLUCB:
        return kl_index(arm, budget)
    return arm.mean + math.sqrt(budget / (2 * arm.pulls))


def learn_and_rank(me: Any, per_arm: Any) -> None:
    """Take in the last reward, and put the arms in the order of their floors."""
    if me.round:
        learn(per_arm[me.arm], me.reward)
    else:
        for number in range(len(per_arm)):
            per_arm[number].ranked = per_arm[number].place = number
    if me.round < me.spell_end:
        _set_floor(me, per_arm[me.arm], is_new_spell=False)
        _move_up(per_arm, per_arm[me.arm].place)
        _move_down(per_arm, per_arm[me.arm].place)
        return
    me.spell_end = me.round + 1 + int(SPELL_PER_ROOT * math.sqrt(me.round))
    me.budget, me.drift = budget_at(me, me.round), 0.0
    me.budget_rise = budget_at(me, me.spell_end - 1) - me.budget
    for place in range(len(per_arm)):
        _set_floor(me, per_arm[per_arm[place].ranked], is_new_spell=True)
        _move_up(per_arm, place)


def _set_floor(me: Any, arm: Any, is_new_spell: bool) -> None:
    """An index is concave in the budget, so its slope now bounds its rise in the spell.

    Further pulls only flatten UCB's.
    """
    if me.index != KLUCB or not arm.pulls:
        arm.index = exact_index(me, arm, me.budget)
        if me.budget_rise and arm.pulls and (is_new_spell or arm.pulls == 1):
            me.drift = max(me.drift, (arm.index - arm.mean) * me.budget_rise / me.budget)
        return
    arm.index = floor = kl_floor(arm, me.budget)
    rise, room = 2 * floor * (1 - floor) * me.budget_rise, arm.pulls * (floor - arm.mean)
    if rise > (me.drift - 3 * SERIES_ERROR) * room or not me.drift:
        me.drift = max(me.drift, 3 * SERIES_ERROR + (rise / room if rise else 0))


def settle(me: Any, per_arm: Any, place: int, rng: np.random.Generator) -> None:
    """Make the order exact about one place, in a round: the arms before it, and the one at it."""
    if me.settled_round == me.round + 1:
        return
    me.settled_round = me.round + 1
    first = last = place
    while first and not _surely_above(me, per_arm, first - 1):
        first -= 1
    while last + 1 < len(per_arm) and not _surely_above(me, per_arm, last):
        last += 1
    if first == last:
        return
    budget = budget_at(me, me.round)
    for at in range(first, last + 1):
        arm = per_arm[per_arm[at].ranked]
        arm.index = exact_index(me, arm, budget)
        # Each takes a random place among its equals.
        to, equals = _move_up(per_arm, at), 0
        while equals < to and floor_at(per_arm, to - 1 - equals) == arm.index:
            equals += 1
        if equals:
            _swap(per_arm, to, to - uniform_below(equals + 1, rng))


def floor_at(per_arm: Any, place: int) -> float:
    return per_arm[per_arm[place].ranked].index


def _surely_above(me: Any, per_arm: Any, place: int) -> bool:
    return floor_at(per_arm, place) > floor_at(per_arm, place + 1) + me.drift


def _move_up(per_arm: Any, place: int) -> int:
    while place and floor_at(per_arm, place - 1) < floor_at(per_arm, place):
        _swap(per_arm, place - 1, place)
        place -= 1
    return place


def _move_down(per_arm: Any, place: int) -> None:
    while place + 1 < len(per_arm) and floor_at(per_arm, place + 1) > floor_at(per_arm, place):
        _swap(per_arm, place, place + 1)
        place += 1


def _swap(per_arm: Any, one: int, other: int) -> None:
    first, second = per_arm[one].ranked, per_arm[other].ranked
    per_arm[one].ranked, per_arm[other].ranked = second, first
    per_arm[first].place, per_arm[second].place = other, one
