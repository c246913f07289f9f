"""The CPUs and memory that this process was granted, which may be less than the machine has."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available_cpus() -> int:
    limits = [os.process_cpu_count() or 1]
    quotas = [text.split() for text in _limits("cpu.max")]
    quotas += map(list, zip(_limits("cpu.cfs_quota_us"), _limits("cpu.cfs_period_us"), strict=True))
    limits += [int(quota) // int(period) for quota, period in quotas if quota.isdigit()]
    return max(1, min(limits))


def available_memory() -> int:
    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(int(text) for text in limits if text.isdigit())])


def _limits(name: str) -> Iterator[str]:
    """A setting in this process's control groups and their parents. Ray reads only the root's,
    and so misses the limits of a Slurm job or a systemd unit."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        for level in (Path(group), *Path(group).parents):
            if (file := CGROUPS / controllers / level.relative_to("/") / name).exists():
                yield file.read_text().strip()
