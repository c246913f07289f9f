# From the checkout's root: docker build -f cluster/Dockerfile -t rayagents:0.2.0 .
FROM python:3.14-slim

# KubeRay's health probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /source/
COPY rayagents /source/rayagents
# KubeRay submits jobs through Ray's dashboard, which the plain package leaves out.
RUN pip install --no-cache-dir /source "ray[default]==2.61.0" \
    && useradd --create-home --uid 1000 ray

USER 1000
WORKDIR /home/ray
# Nothing is compiled here: machine code is made for one kind of CPU, so each pod makes its own.
