"""Running the product as users do. Nothing here knows its insides."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
SWEEP = [sys.executable, str(ROOT / "scripts" / "sweep.py")]
RAYAGENTS = [sys.executable, "-m", "rayagents"]


def flags(**options):
    words = []
    for name, value in options.items():
        for item in value if isinstance(value, list) else [value]:
            words.append(f"--{name.replace('_', '-')}" + ("" if item is True else f"={item}"))
    return words


def run(command, env=None, status=0, timeout=300, **popen):
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        **popen,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def python(program, **options):
    return run([sys.executable, "-c", textwrap.dedent(program)], **options)
