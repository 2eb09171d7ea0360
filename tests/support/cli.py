"""Running wfjax as users do."""

import json
import os
import pathlib
import socket
import subprocess
import sys

from etils import epath

from wfjax.main import main
from wfjax.training.checkpoints import Checkpoints

ROOT = pathlib.Path(__file__).parents[2]
TINY = [
    "--config.data.tile_size=16",
    "--config.model.widths=4,8",
    "--config.train.batch_size=8",
    "--config.train.steps=6",
    "--config.train.learning_rate=0.01",
    "--config.train.log_every_steps=1",
    "--config.train.evaluate_every_steps=3",
]


def wfjax(*arguments):
    """Runs in this process, and insists on success."""
    assert main([str(each) for each in arguments]) == 0


def refusal(capsys, *arguments):
    """Runs in this process, and returns the error message."""
    capsys.readouterr()
    assert main([str(each) for each in arguments]) == 1
    return capsys.readouterr().err


def start(*arguments, devices=1, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "wfjax.main", *map(str, arguments)],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)} | environment,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, exit_code=0):
    try:
        out, err = process.communicate(timeout=900)
    finally:
        process.kill()
    assert process.returncode == exit_code, out + err
    return out, err


def metrics(workdir, timings=False):
    rows = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
    dropped = () if timings else ("examples_per_second", "input_wait_share")
    return [{key: value for key, value in row.items() if key not in dropped} for row in rows]


def results(workdir):
    return json.loads((workdir / "results.json").read_text())


def snapshot(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start_hosts(*arguments, hosts=2, devices=4):
    common = [*arguments, f"--coordinator=127.0.0.1:{free_port()}", f"--hosts={hosts}"]
    return [start(*common, f"--host_id={index}", devices=devices) for index in range(hosts)]


def finish_all(processes, exit_code=0):
    try:
        return [finish(process, exit_code) for process in processes]
    finally:
        for process in processes:
            process.kill()


def state(workdir, step=None):
    with Checkpoints(epath.Path(workdir) / "checkpoints") as checkpoints:
        return checkpoints.load_as_arrays(step or checkpoints.best_step)
