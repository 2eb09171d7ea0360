import re
import subprocess
import sys

import pytest

from tests.support.cli import ROOT
from tests.support.datasets import build
from wfjax.experiment.config import ConfigFile, flatten, resolve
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
