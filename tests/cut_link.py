"""Build three hosts on a bridge, and time a sweep on them with and without a link being cut.

It runs inside its own network, mount and process namespaces, which take everything with them.
Ray's timeouts are left at their defaults.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from commands import SWEEP
from processes import stored, wait_for

import rayagents


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def start_on(host, *command, output=sys.stderr):
    command = ["ip", "netns", "exec", f"host{host}", *command]
    return subprocess.Popen(command, stdout=output, stderr=output)


subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
ip("link add lab type bridge")
ip("link set lab up")
Path("ray_bootstrap_config.yaml").write_text("{}")
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
os.environ.update(HOME=str(Path.cwd()), RAY_TMPDIR="/run", RAY_USAGE_STATS_ENABLED="0")
os.environ.update(RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9", PYTHONUNBUFFERED="1")

for host in (1, 2, 3):
    ip(f"netns add host{host}")
    ip(f"link add link{host} type veth peer name eth0 netns host{host}")
    ip(f"link set link{host} master lab up")
    for step in ("link set lo up", f"addr add 192.0.2.{host}/24 dev eth0", "link set eth0 up"):
        ip(f"-n host{host} {step}")
    role = ["--head", "--include-dashboard=false"] if host == 1 else ["--address=192.0.2.1:6379"]
    node = [f"--node-ip-address=192.0.2.{host}", "--num-cpus=1", "--object-store-memory=200000000"]
    ray = Path(sys.executable).with_name("ray")
    log = Path(f"host{host}.log")
    started = start_on(host, ray, "start", "--block", *role, *node, output=log.open("w"))
    wait_for(lambda log=log, node=started: node.poll() or "runtime started" in log.read_text())
    assert started.poll() is None, log.read_text()

seconds = {}
for folder in map(Path, ("whole", "cut")):
    started = time.monotonic()
    sweep = start_on(1, *SWEEP, "--address=auto", "--no-report", f"--out={folder}", *sys.argv[1:])
    if folder.name == "cut":
        wait_for(lambda f=folder: stored(f) and len(rayagents.load(f)["node"].unique()) == 3)
        assert sweep.poll() is None
        ip("link set link3 down")
    assert sweep.wait() == 0
    seconds[folder.name] = round(time.monotonic() - started, 1)
print(json.dumps(seconds))
