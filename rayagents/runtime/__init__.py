"""Everything that knows Ray: connecting, actors and scheduling."""

import os

# Under `uv run`, Ray would otherwise upload the working folder and build an environment per node.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
