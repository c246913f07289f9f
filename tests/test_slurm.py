"""cluster/slurm.sh and a job array, under real Slurm. Run with `make test-slurm`."""

import sys
from pathlib import Path

import pytest
from commands import ROOT, run
from helpers import games, results

import rayagents

pytestmark = pytest.mark.slurm

# With no user namespace, in which Slurm could not set a job's groups.
ISOLATE = [
    "unshare",
    "--net",
    "--mount",
    "--uts",
    "--pid",
    "--fork",
    "--mount-proc",
    "--kill-child",
]
SLOW = """
import os, time
from rayagents.protocols.sic_mmab import sic_mmab
def slow(arms, horizon, rng):
    time.sleep(0.2 * os.path.exists({gate!r}))
    return sic_mmab(arms, horizon, rng)
"""
# Slurm may send its signal up to a minute early, so one minute can be over before Ray has started.
REQUEUED = """
touch gate
job=$(sbatch --parsable --nodes=2 --cpus-per-task=1 --mem=1500 --time=2 --signal=B:TERM@10 \\
  --output=job.log --open-mode=append "$SCRIPT" \\
  --protocol slow.py:slow -M 2 -K 4 -T 99 --runs 3000 --no-report)
finish() {
  sleep 2
  while [ -n "$(squeue -h)" ]; do sleep 1; done
  scontrol show job "$job" >"$1.txt"
}
finish stopped
cp -r results stopped; mv job.log stopped.log; rm gate
scontrol requeue "$job"
finish requeued
"""
ARRAY = """
sbatch --wait --array=1-4 --mem=1500 --wrap \\
  'rayagents sweep -M 2,3 -K 4 --runs 25 --shard $SLURM_ARRAY_TASK_ID/4'
rayagents merge results
"""


def under_slurm(script, folder):
    lab = [sys.executable, Path(__file__).with_name("slurm_lab.py"), "bash", "-ec", script]
    run([*ISOLATE, *lab], {"SCRIPT": str(ROOT / "cluster" / "slurm.sh")}, cwd=folder)


def test_a_job_uses_every_node_stops_at_its_limit_and_resumes_when_requeued(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW.format(gate=str(tmp_path / "gate")))
    under_slurm(REQUEUED, tmp_path)
    saved, log = rayagents.load(tmp_path / "stopped"), (tmp_path / "job.log").read_text()
    print(f"{len(saved)} games were saved at the time limit. Then:\n{log}")
    assert 0 < len(saved) < 3000
    assert len(saved["node"].unique()) == 2
    assert "ExitCode=130:0" in (tmp_path / "stopped.txt").read_text()

    assert "JobState=COMPLETED" in (tmp_path / "requeued.txt").read_text()
    assert f"Found {len(saved):,} of the 3,000 games" in log
    assert not [word for word in ("error", "CANCELLED", "Killed") if word in log]
    assert not list(tmp_path.glob("scratch-*/*"))
    expected = games(f"{tmp_path}/slow.py:slow", 3000, players=2, arms=4, horizon=99)
    assert results(rayagents.load(tmp_path / "results")) == results(expected)


def test_a_job_array_gives_the_rows_of_one_sweep(tmp_path):
    under_slurm(ARRAY, tmp_path)
    assert results(rayagents.load(tmp_path / "results")) == results(
        games(runs=25, players="2,3", arms=4)
    )
