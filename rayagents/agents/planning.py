"""Running a protocol that plans ahead: holding it to the rules, and blaming the line at fault."""

import traceback
from collections.abc import Callable, Generator, Mapping
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from types import FrameType, GeneratorType
from typing import Any

import numpy as np
from click import unstyle

from rayagents.agents.hints import kind_of, parameters_of
from rayagents.agents.runner import Entry, Fault, Option, Runner, own_options
from rayagents.agents.watchdog import Stuck, resume, start_watchdog, stuck_for
from rayagents.common.sources import PACKAGE
from rayagents.plan import Feedback, Moves, Plan
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.doubling import SCHEDULES, restarting

FORGOTTEN = " (steps need `yield from`)"


class PlanningRunner(Runner):
    plans_ahead = True

    @cached_property
    def asks_for(self) -> tuple[str, ...]:
        parameters = parameters_of(self.function)
        return tuple(name for name in self.given if name in parameters)

    @property
    def options(self) -> dict[str, Option]:
        options = {
            name: Option(parameter.default, kind_of(parameter, self.function))
            for name, parameter in parameters_of(self.function).items()
            if name not in self.given
            and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        }
        # A restart would put the agent's clock out of step with the shared one.
        if "horizon" in self.asks_for and not self.traits.shared_clock:
            options["anytime"] = Option(None, tuple(SCHEDULES))
        return options

    def script(self, version: str, options: Mapping[str, Any], entry: Entry) -> Steps[None]:
        start_watchdog()
        told, rng = entry.told, np.random.default_rng(entry.seed)
        own = own_options(options)

        def start(horizon: int | None) -> Steps[None]:
            given = {**told, "rng": rng, "horizon": horizon}
            asked = {key: given[key] for key in self.asks_for}
            return self._checked(partial(self.function, **asked, **own), entry)

        schedule = options.get("anytime")
        return (
            restarting(start, map(SCHEDULES[schedule], count()))
            if schedule
            else start(told.get("horizon"))
        )

    def _checked(self, start: Callable[[], Any], entry: Entry) -> Steps[None]:
        """Play the generator that `start` makes, passing on only plans that can be played."""
        function, patience, frame = self.function, self.traits.patience, None
        arms, refused = entry.told["arms"], tuple(entry.refused.items())
        try:
            script = resume(lambda _: start(), None, patience)
            if not isinstance(script, Generator):
                raise Fault(*_blame([], function), "yields no plans")
            frame, send = getattr(script, "gi_frame", None), script.send
            plan = resume(send, None, patience)
            while True:
                if type(plan) is not Plan or plan.moves.highest_arm >= arms:
                    raise Fault(*_blame(_suspended(script), function), _objection(plan, arms))
                for attribute, reason in refused:
                    if getattr(plan, attribute):
                        raise Fault(*_blame(_suspended(script), function), reason)
                plan = resume(send, (yield plan), patience)
        except Fault:
            raise
        except StopIteration:
            place = _blame([(frame, frame.f_lineno)] if frame else [], function)
            problem = "returned before the horizon (end with `yield commit(arm)`)"
            raise Fault(*place, problem) from None
        except (Exception, SystemExit, Stuck) as error:
            place = _blame(list(traceback.walk_tb(error.__traceback__)), function)
            problem = stuck_for(patience) if isinstance(error, Stuck) else _raised(error)
            raise Fault(*place, problem) from None


def _raised(error: BaseException) -> str:
    problem = f"raised {type(error).__name__}: {unstyle(str(error))}"
    # A step that is iterated, rather than yielded from, is sent None for its feedback.
    read_from_none = isinstance(error, AttributeError) and error.obj is None
    if read_from_none and hasattr(Feedback, getattr(error, "name", None) or ""):
        return problem + FORGOTTEN
    return problem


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
