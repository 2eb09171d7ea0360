import json
import os
import subprocess
import sys

import pytest

from tests.support import cli, gcloud
from tests.support.cli import ROOT, TINY
from tests.support.earth_engine.server import wait_until

WHERE = ["--project=p", "--zone=z", "--poll_seconds=0.2"]
# The installer's stand-in makes an environment whose Python is the tests' own, on the CPU.
UV = """#!/bin/bash
[[ "$1" == venv ]] || exit 0
mkdir -p "${@: -1}/bin" && cp "$STAND_IN/python" "${@: -1}/bin/python"
"""
REAL_PYTHON = """#!/bin/bash
[[ "$JAX_PLATFORMS" == tpu* ]] || exit 99
export JAX_PLATFORMS=cpu JAX_COORDINATOR_ADDRESS=127.0.0.1:{port}
export JAX_NUM_PROCESSES=$WORKERS JAX_PROCESS_ID=$WORKER
exec {python} "$@"
"""
RECORDING_PYTHON = """#!/bin/bash
printf '%s\\0' "$@" > "$STAND_IN/arguments$WORKER"
echo "a line of the log"
exit {code}
"""


@pytest.fixture
def cloud(tmp_path):
    folder = tmp_path / "cloud"
    (folder / "bin").mkdir(parents=True)
    install(folder, "bin/gcloud", f'#!/bin/bash\nexec {sys.executable} -I {gcloud.__file__} "$@"\n')
    install(folder, "bin/uv", UV)
    yield folder
    gcloud.end_workers(folder, "")


def install(folder, name, text):
    (folder / name).write_text(text)
    (folder / name).chmod(0o755)


def launch(cloud, *arguments):
    environment = os.environ | {
        "PATH": f"{cloud / 'bin'}:{os.environ['PATH']}",
        "STAND_IN": str(cloud),
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(["bash", ROOT / "launch/tpu.sh", *arguments], env=environment, **pipes)


def changes(cloud):
    calls = map(json.loads, (cloud / "calls").read_text().splitlines())
    return [" ".join(call[2:4]) for call in calls if call[3] in ("create", "delete")]


def test_arguments_arrive_intact_on_every_worker_and_the_slice_is_deleted(cloud):
    install(cloud, "python", RECORDING_PYTHON.format(code=0))
    arguments = ["--workdir=gs://b/my run", "--config.data.crs=+a='b' \"c\" $HOME `id`;\n*", ""]
    out, err = cli.finish(launch(cloud, "train", *WHERE, "--type=v4-16", "--", *arguments))
    for worker in (0, 1):
        assert (cloud / f"arguments{worker}").read_text().split("\0")[:-1] == [
            "-m",
            "wfjax.main",
            *arguments,
        ]
    assert out == "a line of the log\n" and "may still exist" not in err
    assert changes(cloud) == ["tpu-vm create", "tpu-vm delete"]


@pytest.mark.parametrize(("code", "slices"), [(1, 1), (143, 3)])
def test_nothing_is_retried_for_ever(cloud, code, slices):
    install(cloud, "python", RECORDING_PYTHON.format(code=code))
    command = ["train", *WHERE, "--capacity=queued", "--max_restarts=2", "--", "--workdir=gs://b/r"]
    assert "not tried again" in cli.finish(launch(cloud, *command), 1)[1]
    assert changes(cloud) == ["queued-resources create", "queued-resources delete"] * slices


def test_each_step_by_itself_says_what_is_billed(cloud):
    install(cloud, "python", RECORDING_PYTHON.format(code=0))
    for step in ("create", "setup", "run", "logs"):
        assert (
            "billed until you run"
            in cli.finish(launch(cloud, step, *WHERE, "--", "--workdir=gs://b/r"))[1]
        )
    assert "billed" not in cli.finish(launch(cloud, "delete", *WHERE))[1]
    assert changes(cloud) == ["tpu-vm create", "tpu-vm delete"]


@pytest.mark.parametrize(
    ("kind", "runtime"),
    [
        ("v3-8", "tpu-ubuntu2204-base"),
        ("v5litepod-8", "v2-alpha-tpuv5-lite"),
        ("v5p-8", "v2-alpha-tpuv5 "),
        ("v6e-8", "v2-alpha-tpuv6e"),
    ],
)
def test_a_dry_run_calls_nothing(cloud, kind, runtime):
    _, err = cli.finish(
        launch(
            cloud,
            "train",
            *WHERE,
            f"--type={kind}",
            "--capacity=spot",
            "--dry_run",
            "--",
            "--workdir=gs://b/r",
        )
    )
    assert (
        f"--runtime-version={runtime}" in err and "--spot" in err and not (cloud / "calls").exists()
    )


def test_a_workdir_that_would_be_lost_is_refused(cloud):
    assert (
        "lost with the slice"
        in cli.finish(launch(cloud, "train", *WHERE, "--", "--config=seq_unet"), 1)[1]
    )


@pytest.mark.slow
def test_a_preempted_pod_is_recreated_and_its_run_resumed(cloud, folder, tmp_path):
    install(cloud, "python", REAL_PYTHON.format(python=sys.executable, port=cli.free_port()))
    workdir = tmp_path / "a run"
    job = [
        "--config=daily_unet",
        f"--source={folder}",
        f"--workdir={workdir}",
        *TINY,
        "--config.train.steps=30",
    ]
    process = launch(
        cloud,
        "train",
        *WHERE,
        "--poll_seconds=2",
        "--type=v3-16",
        "--capacity=spot",
        "--mounted_workdir",
        "--",
        *job,
    )
    wait_until(lambda: (workdir / "checkpoints/3").exists() or process.poll() is not None, 400)
    gcloud.end_workers(cloud, "PREEMPTED")
    out, _ = cli.finish(process)
    assert "Resuming at step" in out and "2 x cpu" in out
    assert changes(cloud) == ["queued-resources create", "queued-resources delete"] * 2
    assert [row["step"] for row in cli.metrics(workdir)] == list(range(1, 31))
    assert cli.results(workdir)["test"]["pixels"] > 0
