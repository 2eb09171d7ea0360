import pytest

from tests.support import cli
from tests.support.cli import TINY, refusal, wfjax
from wfjax.experiment.config import ConfigFile, resolve

PAPER = [
    f"{task}_{model}" for task in ("daily", "weekly", "seq") for model in ("autoencoder", "unet")
]


@pytest.mark.parametrize("name", PAPER)
def test_configs_hold_the_papers_settings(name):
    spec = resolve(ConfigFile.find(name).load(), {})
    assert (spec.train.learning_rate, spec.train.batch_size, spec.train.epochs) == (1e-4, 64, 100)
    assert (spec.task.fire_weight, spec.data.tile_size, spec.data.resolution_m) == (3, 128, 1000)
    assert (len(spec.data.channels), spec.source) == (10, "")
    assert spec.data.task[:3] == name[:3]
    assert (spec.model.skips, spec.model.recurrent) == ("unet" in name, "seq" in name)


@pytest.mark.parametrize("name", [*PAPER, "ndws"])
def test_every_demo_config_runs(name, tmp_path, capsys):
    short = [
        "--config.data.start=2020-07-01",
        "--config.data.end=2020-07-23",
        "--config.data.max_fire_tiles_per_date=2",
    ]
    small = [
        "--config.train.steps=2",
        "--config.model.widths=4",
        f"--config.task.map_megapixels={int(name == 'ndws')}",
    ]
    wfjax(f"--config=configs/{name}.py:demo", f"--workdir={tmp_path}", *TINY, *short, *small)
    results = cli.results(tmp_path)
    assert (
        results["generated"]
        and "_demo_" in results["dataset"]
        and 0 < results["test"]["roc_auc"] <= 1
    )
    assert ("persistence" in results["test"]["baselines"]) == (name == "ndws")
    assert "generated data" in capsys.readouterr().out


@pytest.mark.parametrize("text", ["8,16", "(8, 16)", "[8,16,]"])
def test_lists_can_be_typed_in_several_ways(text):
    spec = resolve(
        ConfigFile.find("daily_unet").load(), {"model.widths": text, "train.steps": "1e3"}
    )
    assert (spec.model.widths, spec.train.steps) == ((8, 16), 1000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config=daily_unte"], "Did you mean daily_unet?"),
        (["--config=elsewhere/daily_unet.py"], "There is no config"),
        (["--config=daily_unet:dmeo"], "Did you mean demo?"),
        (["--config=daily_unet", "--config.train.stpes=3"], "Did you mean train.steps?"),
        (["--config=daily_unet", "--config.train.steps=many"], "give a whole number"),
        (["--config=daily_unet", "--config.train.steps"], "Give a value"),
        (["--config=daily_unet", "--config.train.batch_size", "0"], "between 1 and"),
        (["--config=daily_unet", "--config.train.learning_rate=nan"], "between 0 and"),
        (
            ["--config=daily_unet", "--config.train.schedule=linear"],
            "Choose from: constant, cosine",
        ),
        (["--config=daily_unet", "--config.data.start=01/02/2020"], "YYYY-MM-DD"),
        (["--config=daily_unet", "--config.data.lead_days=0"], "between 1 and"),
        (["--config=daily_unet", "--config.data.input_days=3"], "model.recurrent"),
        (["--config=daily_unet", "--source=nowhere"], "does not exist"),
        (["--config=daily_unet", "--sorce=demo"], "Unrecognized arguments: --sorce"),
        (["--config=ndws", "--source=demo"], "next-day-wildfire-spread"),
        (["--config=daily_unet"], "wfjax train --config=daily_unet --source=demo"),
        (["trian"], "Did you mean train?"),
        (["evaluate", "--workdir=nowhere"], "holds no run"),
        ([], "--config"),
    ],
)
def test_mistakes_get_a_short_error_and_write_nothing(
    arguments, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    error = refusal(capsys, *arguments)
    assert message in error and len(error) < 500
    assert not list(tmp_path.iterdir())


def test_a_mistyped_key_in_a_config_file_is_named_with_its_line(tmp_path, capsys):
    path = tmp_path / "mine.py"
    path.write_text(
        "from wfjax.presets.base import default_config\n"
        "def get_config():\n"
        "    config = default_config('wildfire_likelihood')\n"
        "    config.train.stpes = 3\n"
        "    return config\n"
    )
    error = refusal(capsys, f"--config={path}")
    assert "mine.py, line 4" in error and "stpes" in error
