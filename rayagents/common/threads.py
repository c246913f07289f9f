"""Whether this process has threads that a fork could leave in the middle of something."""

import threading

IDLE_THREAD = "rayagents-idle"
"""The name of a thread of ours that holds no lock between games."""


def can_fork() -> bool:
    return sum(thread.name != IDLE_THREAD for thread in threading.enumerate()) == 1
