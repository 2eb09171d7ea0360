import csv
import json

import pytest

from tests.support import cli
from tests.support.cli import TINY, refusal, wfjax
from wfjax.experiment import sweep, sweep_table
from wfjax.experiment.run_folder import RunFolder


def test_the_papers_grid_and_tables_have_their_trials():
    assert len(sweep.candidates("seq_unet", {}, {}, None)) == 3 * 4 * 3 * 6
    assert len(sweep.candidates("seq_unet", {"train.batch_size": "8"}, {}, None)) == 3 * 3 * 6
    assert [
        each.published["roc_auc"] for each in sweep.candidates("wildfire_table", {}, {}, None)
    ] == [0.83, 0.72, 0.55, 0.54, 0.58, 0.6]
    assert len(sweep.distinct_trials(sweep.candidates("forestnet_table", {}, {}, None))) == 5 * 10
    assert all(
        each.trials[0].spec.source == "demo"
        for each in sweep.candidates("forestnet_table:demo", {}, {}, None)
    )


def test_only_validation_selects_and_only_the_selected_shows_test_scores(tmp_path):
    candidates = sweep.candidates("forestnet:cnn", {}, {"task.focal_gamma": ["1", "2"]}, 2)
    scores = [(0.6, 0.9), (0.7, 0.9), (0.65, 0.5), (0.75, 0.4)]
    for trial, pair in zip(sweep.distinct_trials(candidates), scores, strict=True):
        validation, test = ({"macro_f1": each, "accuracy": each} for each in pair)
        (tmp_path / trial.name).mkdir()
        results = {"generated": False, "dataset": "=cmd", "validation": validation, "test": test}
        (tmp_path / trial.name / "results.json").write_text(json.dumps(results))
    loser, winner = rows = sweep_table.tabulate(candidates, RunFolder.at(str(tmp_path)).path)
    assert (loser["selected"], loser["test macro_f1"], loser["validation macro_f1"]) == (
        "",
        "",
        0.65,
    )
    assert (winner["selected"], winner["test macro_f1"], winner["validation macro_f1 sd"]) == (
        "yes",
        0.4,
        0.07071,
    )
    assert b"'=cmd" in sweep_table.as_csv(rows)


@pytest.mark.slow
def test_a_sweep_is_shared_out_resumed_and_survives_a_diverging_trial(folder, tmp_path, capsys):
    command = [
        "sweep",
        "--config=daily_unet",
        f"--source={folder}",
        f"--workdir={tmp_path}",
        *TINY,
        "--seeds=2",
    ]
    command += ["--vary", "train.learning_rate", "0.01", "1e30"]

    def table():
        return list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))

    wfjax(*command, "--share=1/2")
    assert [row["runs"] for row in table()] == ["1 of 2", "0 of 2, 1 diverged"]
    capsys.readouterr()
    wfjax(*command)
    assert capsys.readouterr().out.count("Training:") == 2
    assert [(row["runs"], row["selected"]) for row in table()] == [
        ("2 of 2", "yes"),
        ("0 of 2, 2 diverged", ""),
    ]
    first, second = (cli.metrics(path.parent) for path in tmp_path.glob("*/results.json"))
    assert first != second


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--share=4/4"], "I less than N"),
        (["--vary", "train.stpes", "1"], "Did you mean train.steps"),
        (["--seeds=100"], "number of trials"),
    ],
)
def test_mistakes(capsys, flags, message):
    assert message in refusal(capsys, "sweep", "--config=daily_unet", *flags)
