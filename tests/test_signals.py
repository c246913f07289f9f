"""Ctrl-C and SIGTERM end a command wherever they land, and leave its caller able to go on."""

import os
import sys

import pytest
from commands import ROOT, python
from processes import of_this_test

import rayagents


@pytest.fixture(autouse=True)
def scripts_can_import_signalling(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere one process draws")
@pytest.mark.parametrize("forks", [1, 2])
def test_ctrl_c_while_the_figures_processes_are_forked_ends_the_command(forks, tmp_path):
    script = f"""
        import os, signal
        from rayagents.common import parallel
        from rayagents.common.signals import Interruptible

        def fork(real=os.fork, children=[]):
            if child := real():
                children.append(child)
                if len(children) == {forks}:
                    signal.raise_signal(signal.SIGINT)
            return child

        os.fork, parallel.available_cpus = fork, lambda: 3
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(30)
        try:
            with Interruptible():
                parallel.forked_map(abs, range(9))
        except KeyboardInterrupt:
            raise SystemExit(130)
    """
    python(script, status=130, cwd=tmp_path)
    assert of_this_test(tmp_path) == []


@pytest.mark.parametrize(
    "command",
    [
        "sweep -M 2 -K 4 --runs 1e6 --no-report --engine packed --out new",
        "sweep -M 2 -K 4 --runs 1e6 --no-report --engine local",
        "report",
        "merge new results",
        "trace -M 2 -K 4",
    ],
)
def test_ctrl_c_while_arrow_looks_for_pandas_is_not_lost(command, tmp_path):
    rayagents.sweep(M=2, K=4, runs=2, engine="local", no_report=True, out=tmp_path / "results")
    script = f"""
        import signal
        import rayagents.cli
        from signalling import signal_on_import

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal_on_import("pandas", signal.SIGINT)
        rayagents.cli.main({command.split()})
    """
    python(script, status=130, timeout=60, cwd=tmp_path)
    assert len(rayagents.load(tmp_path / "results")) < 1e6
    assert not (tmp_path / "results" / "report.html").exists()


DROPS = {
    "caught": "with contextlib.suppress(BaseException): signal.raise_signal(signal.SIGTERM)",
    "finaliser": "weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)",
}


@pytest.mark.parametrize("drop", DROPS)
@pytest.mark.parametrize("then", ["time.sleep(600)", "pass"])
def test_a_dropped_signal_comes_again_and_leaves_the_caller_as_it_was(drop, then):
    script = f"""
        import contextlib, signal, sys, time, weakref
        from rayagents.common.signals import Interruptible
        from signalling import state

        sys.settrace(lambda *_: None)  # as a coverage tool does
        before = state()
        try:
            raise LookupError
        except LookupError:  # the caller's own affair
            try:
                with Interruptible():
                    {DROPS[drop]}
                    {then}
            except KeyboardInterrupt:
                print(state() == before)
    """
    assert python(script, timeout=60).stdout == "True\n"


def test_tidying_up_is_cut_short_neither_by_the_repeat_nor_by_a_second_signal():
    script = """
        import signal, time
        from rayagents.common.signals import Interruptible

        try:
            with Interruptible():
                try:
                    signal.raise_signal(signal.SIGTERM)
                finally:
                    signal.raise_signal(signal.SIGTERM)
                    time.sleep(0.3)
                    print("tidy")
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python(script).stdout == "tidy\nstopped\n"


def test_ctrl_c_at_a_debuggers_prompt_does_not_end_the_sweep(tmp_path):
    script = """
        import pdb, signal, time
        import rayagents
        from rayagents.toolkit import Plan, Stage, hold

        class Keyboard:
            presses = 0

            def readline(self):
                Keyboard.presses += 1
                if Keyboard.presses == 1:
                    signal.raise_signal(signal.SIGINT)
                time.sleep(0.3)
                return "continue"

        def mine(arms):
            if not Keyboard.presses:
                pdb.Pdb(stdin=Keyboard(), stdout=open("prompt", "w"), nosigint=True).set_trace()
            while True:
                yield Plan(Stage.EXPLORE, hold(0, 9))

        signal.signal(signal.SIGINT, signal.default_int_handler)
        games = rayagents.sweep(mine, M=1, K=2, T=9, runs=1, engine="local", no_report=True)
        print(len(games), Keyboard.presses)
    """
    assert python(script, timeout=60, cwd=tmp_path).stdout == "1 2\n"


@pytest.mark.parametrize(
    ("module", "engine"),
    [("pandas._libs.tslibs.timestamps", "packed"), ("numba.core.types.npytypes", "local")],
)
def test_a_sweep_that_is_stopped_within_an_import_can_be_repeated(module, engine, tmp_path):
    script = f"""
        import signal
        import rayagents.api
        from rayagents.common import signals
        from signalling import signal_on_import

        signals.GRACE_SECONDS = 600  # however busy the machine
        signal_on_import("{module}", signal.SIGTERM)
        options = dict(M=2, K=4, runs=3, engine="{engine}", no_report=True)
        try:
            rayagents.sweep(**options)
        except KeyboardInterrupt:
            print(len(rayagents.sweep(**options).to_pandas()))
    """
    assert python(script, cwd=tmp_path).stdout == "3\n"


def test_an_import_that_never_ends_can_be_stopped(tmp_path):
    (tmp_path / "endless.py").write_text(
        "import signal, time\nsignal.raise_signal(signal.SIGTERM)\ntime.sleep(600)"
    )
    script = """
        from rayagents.common import signals

        signals.GRACE_SECONDS = 0.2
        try:
            with signals.Interruptible():
                import endless
        except KeyboardInterrupt:
            raise SystemExit(130)
    """
    python(script, status=130, timeout=60, cwd=tmp_path)


def test_ctrl_c_while_llvm_loads_a_kernel_crashes_nothing():
    rayagents.play(M=2, K=4)  # fills the cache
    script = """
        import signal, sys
        import rayagents.engine.match

        def interrupt(frame, event, result):
            if event == "return" and frame.f_code.co_name == "_object_getbuffer_hook" and result:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.setprofile(interrupt)
        try:
            rayagents.play(M=2, K=4)
        except KeyboardInterrupt:
            print(rayagents.play(M=2, K=4)["status"])
    """
    assert python(script).stdout == "committed\n"


def test_a_signal_at_any_step_of_entering_or_leaving_is_raised_and_leaves_nothing_set():
    script = """
        import itertools, signal, sys
        from rayagents.common.signals import Interruptible
        from signalling import state

        def interrupt(frame, event, _):
            if event in ("call", "c_return") and next(steps) == chosen:
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        before = state()
        for chosen in itertools.count():
            steps = itertools.count()
            try:
                sys.setprofile(interrupt)
                with Interruptible():
                    pass
                sys.setprofile(None)
                break
            except KeyboardInterrupt:
                sys.setprofile(None)
                assert state() == before, chosen
        print(chosen == next(steps) > 20)
    """
    assert python(script).stdout == "True\n"
