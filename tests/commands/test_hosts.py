"""Real processes, joined over the loopback address."""

import json
import random
import shutil
import signal
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

from tests.commands.test_forest import TINY as TINY_FOREST
from tests.commands.test_train import RANDOMNESS
from tests.support import cli, forest
from tests.support.cli import TINY, wfjax
from tests.support.earth_engine.server import wait_until

pytestmark = pytest.mark.slow

LONG = [
    "--config.train.steps=240",
    "--config.train.evaluate_every_steps=24",
    "--config.train.checkpoint_every_steps=4",
]


@pytest.fixture(scope="module")
def wildfire(folder, tmp_path_factory):
    return [
        "--config=daily_unet",
        f"--source={folder}",
        f"--data_dir={tmp_path_factory.mktemp('data')}",
        *TINY,
        *RANDOMNESS,
    ]


@pytest.fixture(scope="module")
def uninterrupted(wildfire, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("whole")
    cli.finish(cli.start(*wildfire, *LONG, f"--workdir={workdir}"))
    return workdir


def losses(workdir):
    return [row["loss"] for row in cli.metrics(workdir)]


def saved_step(workdir):
    return max(
        (int(path.name) for path in workdir.glob("checkpoints/*") if path.name.isdigit()), default=0
    )


def assert_same_run(ours, theirs, step):
    assert (cli.metrics(ours), cli.results(ours)) == (cli.metrics(theirs), cli.results(theirs))
    for which in (step, None):
        np.testing.assert_equal(cli.state(ours, which), cli.state(theirs, which))


def test_two_hosts_build_once_give_the_losses_of_one_device_and_resume_on_it(wildfire, tmp_path):
    common = [*wildfire, f"--data_dir={tmp_path}"]
    (first, _), (second, _) = cli.finish_all(
        cli.start_hosts(*common, f"--workdir={tmp_path / 'pod'}")
    )
    assert "Building" in first and "8 x cpu" in first and "Step" not in second
    assert len(list(tmp_path.glob("pod/events.*"))) == 1
    wfjax(*common, f"--workdir={tmp_path / 'one'}")
    np.testing.assert_allclose(losses(tmp_path / "pod"), losses(tmp_path / "one"), rtol=1e-4)
    for split in ("validation", "test"):
        assert (
            cli.results(tmp_path / "pod")[split]["pixels"]
            == cli.results(tmp_path / "one")[split]["pixels"]
        )

    for name in ("pod", "one"):
        wfjax(*common, f"--workdir={tmp_path / name}", "--config.train.steps=9")
    np.testing.assert_allclose(losses(tmp_path / "pod"), losses(tmp_path / "one"), rtol=1e-3)


def test_forestnet_is_the_same_on_one_device_eight_and_two_hosts(tmp_path):
    # With 3 validation events in batches of 8, the second host has none.
    release = forest.write_release(tmp_path / "release", counts=(12, 3, 9))
    common = [
        "--config=forestnet:sda",
        f"--source={release}",
        *TINY_FOREST,
        "--config.train.batch_size=8",
        "--config.train.learning_rate=1e-5",
    ]
    wfjax(*common, f"--workdir={tmp_path / 'one'}")
    cli.finish(cli.start(*common, f"--workdir={tmp_path / 'eight'}", devices=8))
    cli.finish_all(cli.start_hosts(*common, f"--workdir={tmp_path / 'pod'}"))
    for name in ("eight", "pod"):
        np.testing.assert_allclose(losses(tmp_path / name), losses(tmp_path / "one"), rtol=2e-3)
        assert [
            cli.results(tmp_path / name)[split]["events"] for split in ("validation", "test")
        ] == [3, 9]
        stats = (
            jax.tree.leaves(cli.state(tmp_path / each, 4)["variables"]["batch_stats"])
            for each in (name, "one")
        )
        np.testing.assert_allclose(*map(np.concatenate, stats), atol=2e-3)


def test_sigterm_to_one_host_saves_on_both_and_the_same_command_resumes(
    wildfire, uninterrupted, tmp_path
):
    command = [
        *wildfire,
        *LONG,
        "--config.train.steps=48",
        "--config.train.checkpoint_every_steps=1000",
        f"--workdir={tmp_path}",
    ]
    processes = cli.start_hosts(*command, devices=1)
    # The first step is compiling by then.
    wait_until(lambda: list(tmp_path.glob("events.*")) or processes[0].poll() is not None)
    time.sleep(0.5)
    processes[1].send_signal(signal.SIGTERM)
    messages = {err.splitlines()[-1] for _, err in cli.finish_all(processes, 143)}
    assert messages == {
        f"wfjax: Stopped and saved at step {saved_step(tmp_path)}. Run the same command to go on."
    }
    assert "Resuming" in cli.finish_all(cli.start_hosts(*command, devices=1))[0][0]
    np.testing.assert_allclose(losses(tmp_path), losses(uninterrupted)[:48], rtol=0.02)


def test_twenty_kills_leave_the_run_bit_identical(wildfire, uninterrupted, tmp_path):
    command, dice = [*wildfire, *LONG, f"--workdir={tmp_path}"], random.Random(0)
    # Saves follow one another without a pause, so most of these moments are within one.
    for target in sorted(dice.sample(range(0, 200, 4), 20)):
        process = cli.start(*command)
        next(line for line in process.stdout if line.startswith(("Training", "Resuming")))
        goal = max(target, saved_step(tmp_path) + 4 * dice.randrange(2))
        wait_until(lambda goal=goal: saved_step(tmp_path) >= goal)
        time.sleep(dice.uniform(0, 0.3))
        process.kill()
        cli.finish(process, -signal.SIGKILL)
    cli.finish(cli.start(*command))
    assert_same_run(tmp_path, uninterrupted, 240)


def run_after(preamble, *arguments):
    script = f"{preamble}\nfrom wfjax.main import main\nraise SystemExit(main())"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=cli.ROOT, capture_output=True, text=True
    )


def test_a_save_that_runs_out_of_space_loses_no_earlier_checkpoint(wildfire, tmp_path):
    wfjax(*wildfire, f"--workdir={tmp_path}")
    before = cli.snapshot(tmp_path / "checkpoints")
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))"
    done = run_after(limit, *wildfire, f"--workdir={tmp_path}", "--config.train.steps=9")
    assert done.returncode == 1 and "Could not save a checkpoint" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr
    assert cli.snapshot(tmp_path / "checkpoints").items() >= before.items()
    wfjax(*wildfire, f"--workdir={tmp_path}", "--config.train.steps=9")
    assert len(losses(tmp_path)) == 9


def test_a_run_resumes_on_cloud_storage(wildfire, uninterrupted, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("This needs a network namespace.")
    common = [
        *wildfire,
        *LONG,
        "--workdir=gs://bucket/run",
        "--config.train.checkpoint_every_steps=8",
    ]
    commands = [[*common, f"--config.train.steps={steps}"] for steps in (24, 48)]
    isolated = ["unshare", "-rn", sys.executable, "-m", "tests.support.cloud_storage"]
    done = subprocess.run(
        [*isolated, tmp_path, json.dumps(commands)],
        cwd=cli.ROOT,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "Resuming at step 24" in done.stdout, done.stdout + done.stderr
    assert cli.metrics(tmp_path / "run") == cli.metrics(uninterrupted)[:48]
    assert (
        cli.results(tmp_path / "run")["test"]["pixels"]
        == cli.results(uninterrupted)["test"]["pixels"]
    )
    assert not (tmp_path / "run/checkpoints/8").exists() and list(tmp_path.glob("run/events.*"))


def test_hosts_that_do_not_share_the_workdir_are_refused(wildfire, tmp_path):
    common = [*wildfire, f"--coordinator=127.0.0.1:{cli.free_port()}", "--hosts=2"]
    processes = [
        cli.start(*common, f"--host_id={i}", f"--workdir={tmp_path / str(i)}") for i in (0, 1)
    ]
    assert all("Not every host sees" in err for _, err in cli.finish_all(processes, 1))
