"""Holding a protocol to the rules, and blaming the line that breaks them."""

import traceback
from collections.abc import Callable, Generator
from pathlib import Path
from types import FrameType, GeneratorType
from typing import Any

from rayagents.common.sources import PACKAGE
from rayagents.plan import Feedback, Moves, Plan
from rayagents.toolkit.definition import Steps

FORGOTTEN = " (steps need `yield from`)"


class Fault(Exception):
    """What a protocol did wrong, and where. Whoever runs the game adds who and when."""

    def __init__(self, file: str, line: int | None, problem: str):
        super().__init__(f"{file}, line {line}", problem)


def checked(start: Callable[[], Any], function: Callable[..., Any], arms: int) -> Steps[None]:
    """Play the generator that `start` makes, passing on only plans that can be played."""
    code, frame = function.__code__, None
    try:
        script = start()
        if not isinstance(script, Generator):
            raise Fault(code.co_filename, code.co_firstlineno, "yields no plans")
        frame = getattr(script, "gi_frame", None)
        plan = next(script)
        while True:
            if type(plan) is not Plan or plan.moves.highest_arm >= arms:
                raise Fault(*_blame(_suspended(script), function), _objection(plan, arms))
            plan = script.send((yield plan))
    except Fault:
        raise
    except StopIteration:
        problem = "returned before the horizon (end with `yield commit(arm)`)"
        raise Fault(
            *_blame([(frame, frame.f_lineno)] if frame else [], function), problem
        ) from None
    except (Exception, SystemExit) as error:
        place = _blame(list(traceback.walk_tb(error.__traceback__)), function)
        # A step that is iterated, rather than yielded from, is sent None for its feedback.
        unfed = (
            isinstance(error, AttributeError)
            and error.obj is None
            and hasattr(Feedback, error.name or "")
        )
        raise Fault(*place, f"raised {type(error).__name__}: {error}{FORGOTTEN * unfed}") from None


def _objection(plan: Any, arms: int) -> str:
    if isinstance(plan, Generator):
        return f"yielded a step, which is not a Plan{FORGOTTEN}"
    if type(plan) is not Plan:
        return f"yielded {_brief(plan)}, which is not a Plan"
    return f"pulled arm {plan.moves.highest_arm}, but the arms are 0 to {arms - 1}"


def _brief(value: object) -> str:
    return "bare moves" if isinstance(value, Moves) else repr(value)[:60]


def _suspended(script: Any) -> list[tuple[FrameType, int]]:
    frames = []
    while isinstance(script, GeneratorType) and script.gi_frame:
        frames.append((script.gi_frame, script.gi_frame.f_lineno))
        script = script.gi_yieldfrom
    return frames


def _blame(frames: list[tuple[FrameType, int]], function: Callable[..., Any]) -> tuple[str, int]:
    """The innermost line of the protocol's own file; else of any file outside this package."""
    code = function.__code__
    places = [(frame.f_code.co_filename, line) for frame, line in reversed(frames)]
    own = [place for place in places if place[0] == code.co_filename]
    outside = [place for place in places if not Path(place[0]).is_relative_to(PACKAGE)]
    return (own or outside[-1:] or [(code.co_filename, code.co_firstlineno)])[0]
