"""`python scripts/sweep.py ARGS` is `rayagents sweep ARGS`."""

import sys

from rayagents.cli import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
