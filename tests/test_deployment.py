"""The files in cluster/, and installing the package as users do."""

import os
import shutil
import sys
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml
from commands import ROOT, flags, run
from helpers import games, results
from processes import ISOLATE, needs_namespaces
from ray.autoscaler._private.util import prepare_config, validate_config

import rayagents

CLUSTER = ROOT / "cluster"

# Stand-ins that put both nodes here. tests/test_slurm.py has the real thing.
SRUN = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift; done
exec "$@"
"""
SCONTROL = """#!/bin/sh
if [ "$2" = node ]; then echo " NodeAddr=192.0.2.2 Port=1"; else echo node2; echo node3; fi
"""


@needs_namespaces
def test_the_slurm_script_runs_to_the_end_on_real_nodes(tmp_path):
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "scontrol").write_text(SCONTROL)
    for stand_in in ("srun", "scontrol"):
        (tmp_path / stand_in).chmod(0o755)
    job = {
        "PATH": os.pathsep.join(
            [str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]
        ),
        "SLURM_JOB_ID": str(os.getpid()),
        "SLURM_JOB_NODELIST": "node[2-3]",
        "SLURM_CPUS_PER_TASK": "1",
        "SLURM_MEM_PER_NODE": "2000",
    }
    grid = {"players": 2, "arms": 4, "runs": 1500}
    script = [CLUSTER / "slurm.sh", *flags(out=tmp_path / "out", no_report=True, **grid)]
    watcher = [*ISOLATE, sys.executable, Path(__file__).with_name("watch_network.py")]
    report = run([*watcher, *script], job).stdout.splitlines()[-1]
    assert '"status": 0' in report
    assert '"packets": 0' in report
    table = rayagents.load(tmp_path / "out")
    assert len(set(table["node"].to_pylist())) == 2
    assert results(table) == results(games(**grid))
    assert '"left": []' in report
    assert not list(Path(os.environ["RAY_TMPDIR"]).glob("ray-*"))


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_the_shell_scripts_pass_shellcheck():
    assert run(["shellcheck", CLUSTER / "slurm.sh", ROOT / ".ci" / "run"]).stdout == ""


def test_the_launcher_file_passes_rays_validator():
    config = prepare_config(yaml.safe_load((CLUSTER / "hosts.yaml").read_text()))
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert config["auth"]["ssh_private_key"]
    assert "ray stop" not in str(config)


def ray_job():
    return yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())


def test_the_job_and_the_pod_that_fetches_share_a_volume_that_outlives_both():
    volume, pod = (
        yaml.safe_load((CLUSTER / f"{n}.yaml").read_text()) for n in ("results", "fetch")
    )
    head = ray_job()["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]
    for user in (head, pod):
        (claim,) = (entry["persistentVolumeClaim"] for entry in user["spec"]["volumes"])
        assert claim["claimName"] == volume["metadata"]["name"]


def test_the_ray_job_has_a_token_a_valid_command_and_our_ray(cli):
    spec = ray_job()["spec"]
    assert spec["rayClusterSpec"]["authOptions"] == {"mode": "token"}
    assert cli(*spec["entrypoint"].split()[1:], "--dry-run")[0] == 0
    version = spec["rayClusterSpec"]["rayVersion"]
    assert f"ray[default]=={version}" in (CLUSTER / "Dockerfile").read_text()
    assert version.split(".")[:2] == ray.__version__.split(".")[:2]


def test_every_way_to_install_names_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert f'requires-python = ">={version},' in (ROOT / "pyproject.toml").read_text()
    assert f"FROM python:{version}-slim" in (CLUSTER / "Dockerfile").read_text()
    assert f"python{version} -m venv" in (CLUSTER / "hosts.yaml").read_text()


@pytest.mark.parametrize(
    ("old_environment", "complaint"), [(False, "needs Python"), (True, "Remove")]
)
def test_make_names_a_wrong_python_and_removes_nothing(old_environment, complaint, tmp_path):
    for name in ("Makefile", ".python-version", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    if old_environment:
        (tmp_path / ".venv").mkdir()
    assert complaint in run(["make", "sweep", "PYTHON=false"], status=2, cwd=tmp_path).stderr
    assert (tmp_path / ".venv").exists() == old_environment


@pytest.mark.skipif("RAYJOB_CRD" not in os.environ, reason="set RAYJOB_CRD to ray.io_rayjobs.yaml")
def test_the_ray_job_passes_kuberays_schema():
    def strict(schema):  # Kubernetes refuses unknown fields, where JSON Schema would allow them
        if isinstance(schema, dict):
            closed = (
                {"additionalProperties": False}
                if schema.get("type") == "object" and "properties" in schema
                else {}
            )
            return closed | {key: strict(value) for key, value in schema.items()}
        return schema

    versions = yaml.safe_load(Path(os.environ["RAYJOB_CRD"]).read_text())["spec"]["versions"]
    (schema,) = (v["schema"]["openAPIV3Schema"] for v in versions if v["name"] == "v1")
    assert list(jsonschema.Draft7Validator(strict(schema)).iter_errors(ray_job())) == []


@pytest.mark.parametrize(("source", "engine"), [("wheel", "packed"), ("git", "local")])
def test_it_runs_when_installed_outside_the_checkout(source, engine, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(
        ROOT / "rayagents", project / "rayagents", ignore=shutil.ignore_patterns("*.pyc")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, project)
    pip, offline = (
        [sys.executable, "-m", "pip"],
        ["--no-deps", "--no-index", "--no-build-isolation"],
    )
    if source == "wheel":
        run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, project])
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            run([*git, *step])
        requirement = f"git+{project.as_uri()}"
    run([*pip, "install", *offline, "--target", site, requirement])

    elsewhere = {"env": {"PYTHONPATH": str(site)}, "cwd": tmp_path}
    where = run([sys.executable, "-c", "import rayagents; print(rayagents.__file__)"], **elsewhere)
    assert where.stdout.startswith(str(site))
    run(
        [site / "bin" / "rayagents", "sweep", "-M", 1, "-K", 3, "--runs", 2, "--engine", engine],
        **elsewhere,
    )
    assert len(rayagents.load(tmp_path / "results")) == 2
    assert (tmp_path / "results" / "report.html").exists()
    assert not list(site.rglob("*.nbi")), "compiled code must not need the package's folder"
