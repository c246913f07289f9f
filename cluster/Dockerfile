# From the checkout's root: docker build -f cluster/Dockerfile -t rayagents:0.1.0 .
FROM python:3.12-slim

COPY pyproject.toml README.md /source/
COPY rayagents /source/rayagents
# KubeRay submits jobs through Ray's dashboard, which the plain package leaves out.
RUN pip install --no-cache-dir /source "ray[default]==2.61.0" \
    && useradd --create-home --uid 1000 ray

USER 1000
WORKDIR /home/ray
# Compile the arm server now, rather than once in every pod.
RUN python -c "import rayagents; rayagents.play(players=2, arms=3)"
