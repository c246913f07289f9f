"""For the scripts of test_signals.py, which run as processes of their own."""

import signal
import sys


def signal_on_import(module, number):
    class Interrupter:
        def find_spec(self, name, path=None, target=None):
            if name == module:
                sys.meta_path.remove(self)
                signal.raise_signal(number)

    sys.meta_path.insert(0, Interrupter())


def state():
    """All that handling a signal may change, and must put back."""
    handlers = list(map(signal.getsignal, [signal.SIGINT, signal.SIGTERM, signal.SIGALRM]))
    return handlers, signal.getitimer(signal.ITIMER_REAL), sys.unraisablehook
