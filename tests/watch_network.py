"""Run a command in fresh network and process namespaces, and print what it did there, as JSON.

The namespace gets an interface with a default route, whose other end is in the namespace too. So
any attempt to reach another host shows as a packet, and nothing can really leave.
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

with suppress(OSError):  # or the kernel itself would send IPv6 solicitations
    Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
for step in (
    "link set lo up",
    "link add out type veth peer name sink",
    "addr add 192.0.2.2/24 dev out",
    "link set sink up",
    "link set out up",
    "route add default via 192.0.2.1",
):
    subprocess.run(["ip", *step.split()], check=True)


def packets():
    return psutil.net_io_counters(pernic=True)["out"].packets_sent


listening = set()
command = subprocess.Popen(sys.argv[1:])
while command.poll() is None:
    listening |= {c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN"}
    time.sleep(0.3)
left = [p.name() for p in psutil.process_iter() if p.pid != 1 and p.status() != "zombie"]
sent = packets()

socket.socket(type=socket.SOCK_DGRAM).sendto(b"control", ("192.0.2.1", 9))
time.sleep(0.1)
report = {"status": command.returncode, "listening": sorted(listening), "left": left}
print(json.dumps(report | {"packets": sent, "control_packets": packets() - sent}))
