"""The wheel, used from outside the checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.cli import ROOT, TINY

pytestmark = pytest.mark.slow


def test_the_wheel_trains_both_demos_by_name_and_predicts(tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", f"--wheel-dir={tmp_path}", source], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", f"--target={site}", *tmp_path.glob("*.whl")], check=True
    )
    modules = {path.relative_to(ROOT) for path in (ROOT / "wfjax").rglob("*.py")}
    assert [each for each in modules if not (site / each).exists()] == []
    work.mkdir()

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run(sys.executable, "-c", "import wfjax; print(wfjax.__file__)").startswith(str(site))
    wfjax = site / "bin/wfjax"
    out = run(wfjax, "--config=daily_unet:demo", *TINY, "--config.data.start=2020-10-01")
    assert [line.partition(":")[0] for line in out.splitlines()[-2:]] == ["Report", "Map"]
    predict = [wfjax, "predict", "--source=demo"]
    run(*predict, "--workdir=runs/daily_unet_demo", "--date=2021-08-01", "--out=fire.tif")
    run(wfjax, "--config=forestnet:demo,sda", "--config.train.steps=2")
    run(*predict, "--workdir=runs/forestnet_demo_sda", "--out=drivers.csv")
    assert (work / "fire.png").exists() and len(
        (work / "drivers.csv").read_text().splitlines()
    ) == 201
