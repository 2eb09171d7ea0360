import shlex

from tests.support import cli
from tests.support.cli import TINY, refusal, wfjax


def test_a_built_dataset_is_found_without_a_source_unless_several_match(
    world, folder, tmp_path, capsys
):
    common = [
        "--config=daily_unet",
        f"--data_dir={tmp_path / 'data'}",
        *TINY,
        "--config.model.widths=4",
    ]
    wfjax("build", *common, f"--source={folder}")
    assert "prevalence" in capsys.readouterr().out
    wfjax(*common, f"--workdir={tmp_path / 'run'}")
    assert "daily_local_" in cli.results(tmp_path / "run")["dataset"]

    wfjax("build", *common, f"--source={world.write(tmp_path / 'other rasters')}")
    problem, *commands = refusal(capsys, "build", *common).splitlines()
    assert "Several" in problem and len(commands) == 2
    wfjax(*shlex.split(commands[1])[1:])
    assert commands[1].split("--source=")[1] in capsys.readouterr().out


def test_generated_data_is_used_only_when_asked_for(tmp_path, capsys):
    period = ["--config.data.start=2020-07-01", "--config.data.end=2020-07-23"]
    common = ["build", "--config=weekly_unet", f"--data_dir={tmp_path}", *TINY, *period]
    wfjax(*common, "--source=demo")
    assert "has no dataset" in refusal(capsys, *common)
