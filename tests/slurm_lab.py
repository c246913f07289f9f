"""Real Slurm on two hosts, to run a command under.

It runs inside its own network, mount and process namespaces, which take everything with them.
Each host has its own address, name and scratch disk, and its name resolves there to 127.0.1.1.
"""

import os
import subprocess
import sys
from pathlib import Path

from processes import wait_for

CONFIG = """
ClusterName=lab
SlurmctldHost=control(192.0.2.254)
SlurmUser=root
AuthInfo=socket=/run/munge.socket,cred_expire=10
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool-%n
SlurmctldPidFile=/run/control.pid
SlurmdPidFile=/run/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node1 NodeAddr=192.0.2.1 CPUs=1 RealMemory=2000
NodeName=node2 NodeAddr=192.0.2.2 CPUs=1 RealMemory=2000
PartitionName=all Nodes=ALL Default=YES
"""


def shell(command):
    subprocess.run(command, shell=True, check=True)


def daemon(name, command):
    with Path(f"{name}.log").open("w") as log:
        subprocess.Popen(["sh", "-ec", command], stdout=log, stderr=log)


def as_host(name):
    names = {"control": "192.0.2.254", "node1": "192.0.2.1", "node2": "192.0.2.2"}
    lines = [f"{'127.0.1.1' if host == name else ip} {host}" for host, ip in names.items()]
    Path(f"/run/hosts-{name}").write_text("\n".join(["127.0.0.1 localhost", *lines, ""]))
    return f"hostname {name}; mount --bind /run/hosts-{name} /etc/hosts"


shell("mount -t tmpfs none /run; mkdir /run/state /run/scratch; ip link set lo up")
shell("ip link add lab type bridge; ip addr add 192.0.2.254/24 dev lab; ip link set lab up")
shell(as_host("control"))
Path("/run/slurm.conf").write_text(CONFIG)
Path("/run/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
Path("/run/munge.key").write_bytes(os.urandom(64))
os.environ.update(SLURM_CONF="/run/slurm.conf", RAY_TMPDIR="/run/scratch")
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

files = "--key-file=/run/munge.key --pid-file=/run/munge.pid --seed-file=/run/munge.seed"
daemon("munge", f"munged -fF --socket=/run/munge.socket {files}")
wait_for(Path("/run/munge.socket").exists)
daemon("control", "slurmctld -D")
for number in (1, 2):
    node = f"node{number}"
    shell(f"ip netns add {node}; mkdir scratch-{node} /run/spool-{node}")
    shell(f"ip link add {node} type veth peer name eth0 netns {node}")
    shell(f"ip link set {node} master lab up")
    for step in ("link set lo up", f"addr add 192.0.2.{number}/24 dev eth0", "link set eth0 up"):
        shell(f"ip -n {node} {step}")
    start = f"{as_host(node)}; mount --bind scratch-{node} /run/scratch; slurmd -D -N {node}"
    daemon(node, f"nsenter --net=/run/netns/{node} unshare --uts --mount sh -ec '{start}'")
wait_for(lambda: subprocess.getoutput("sinfo -h -o '%t %D'") == "idle 2", 40)
sys.exit(subprocess.call(sys.argv[1:]))
