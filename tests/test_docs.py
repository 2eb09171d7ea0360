import inspect
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.cli import ROOT, results, state, wfjax
from tests.support.datasets import build
from wfjax import load
from wfjax.experiment.config import ConfigFile, flatten, resolve
from wfjax.main import COMMANDS, parse
from wfjax.sources.local.manifest import read_manifest

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_loading_example_runs_where_wfjax_cannot_be_imported(folder, tmp_path):
    dataset = build(folder, tmp_path)
    code = blocks("datasets.md", "python")[-1].replace("wildfire_likelihood/daily", dataset.name)
    setting = f"os.environ['TFDS_DATA_DIR'] = {str(tmp_path)!r}"
    script = f"import os, sys\nsys.modules['wfjax'] = None\n{setting}\n{code}"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert re.fullmatch(r"(2020-\d\d-\d\d 3\d\.\d+ degC \d+ fire pixels\n){3}", done.stdout), (
        done.stderr
    )


def test_the_example_config_and_manifests_load(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("configs.md", "python")[0])
    assert resolve(ConfigFile.find(str(tmp_path / "mine.py")).load(), {}).task.flips
    for page in ("sources.md", "forestnet.md"):
        (tmp_path / "layers.toml").write_text(blocks(page, "toml")[0])
        assert read_manifest(tmp_path / "layers.toml")


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(ROOT.glob("configs/*.py")) if "table" not in path.stem],
    ids=lambda path: path.stem,
)
def test_every_setting_is_documented(path):
    text = "".join(page.read_text() for page in PAGES)
    keys = flatten(resolve(ConfigFile.find(str(path)).load(), {}).as_dict())
    assert [key for key in keys if f"`{key}`" not in text and not key.endswith(".name")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_command_that_is_shown_parses_and_its_config_resolves(page):
    for arguments in commands(page):
        args = parse(arguments)
        if getattr(args, "config", None) and args.command != "sweep":
            resolve(ConfigFile.find(args.config).load(), args.overrides)
        assert args.command in COMMANDS


def commands(page):
    text = "".join(re.findall("```sh\n(.*?)```", page.read_text(), re.DOTALL)).replace("\\\n", "")
    return [
        shlex.split(line, comments=True)[1:]
        for line in text.splitlines()
        if line.startswith("wfjax ")
    ]


@pytest.mark.slow
def test_the_prediction_page_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for arguments in commands(ROOT / "docs/prediction.md"):
        wfjax(*arguments)
    exec(blocks("prediction.md", "python")[0], {})
    assert "(100, 150)" in capsys.readouterr().out
    assert {"fire.png", "days.tif", "drivers.gpkg", "drivers.tif"} <= {
        path.name for path in tmp_path.iterdir()
    }

    # The demo's pre-training and its full model both learn.
    forest = tmp_path / "runs/forestnet_demo"
    assert results(forest / "pretraining")["test"]["macro_f1"] > 0.6
    assert results(forest)["generated"] and results(forest)["test"]["macro_f1"] > 0.7
    assert "fusion2" in state(forest)["variables"]["params"]


def test_the_signature_of_load_can_be_read_though_its_result_is_imported_late():
    assert list(inspect.signature(load).parameters) == ["path"]
