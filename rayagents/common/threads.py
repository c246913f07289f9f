"""Whether this process has threads that a fork could leave in the middle of something."""

import sys
import threading

IDLE_THREAD = "rayagents-idle"
"""The name of a thread of ours that holds no lock between games."""


def can_fork() -> bool:
    # Ray's outlive its clusters, unseen by Python, and a fork that frees their clients crashes.
    if "ray" in sys.modules:
        return False
    return sum(thread.name != IDLE_THREAD for thread in threading.enumerate()) == 1
