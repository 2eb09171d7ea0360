import datetime
import json
import pathlib
import shutil
import signal
import time

import filelock
import numpy as np
import pytest
import rasterio
from sklearn.metrics import roc_auc_score

import wfjax as library
from tests.support import cli
from tests.support.cli import TINY, refusal, wfjax
from tests.support.datasets import examples
from wfjax.datasets.stored import Dataset
from wfjax.experiment.config import resolve
from wfjax.experiment.run_folder import RunFolder

SCORES = {
    "roc_auc",
    "average_precision",
    "precision",
    "recall",
    "f1",
    "iou",
    "mean_iou",
    "prevalence",
    "pixels",
}
RANDOMNESS = [
    "--config.task.flips=true",
    "--config.task.rotations=true",
    "--config.task.noise_std=0.1",
    "--config.model.dropout_rate=0.1",
]


@pytest.fixture(scope="module")
def arguments(folder, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("data")
    return [
        "--config=daily_unet",
        f"--source={folder}",
        f"--data_dir={data_dir}",
        *TINY,
        *RANDOMNESS,
    ]


@pytest.fixture(scope="module")
def finished(arguments, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    wfjax(*arguments, f"--workdir={workdir}")
    return workdir


def test_a_run_writes_its_folder(finished):
    rows, results = cli.metrics(finished, timings=True), cli.results(finished)
    assert [row["step"] for row in rows] == [1, 2, 3, 4, 5, 6]
    assert all(row["examples_per_second"] > 0 and 0 <= row["input_wait_share"] <= 1 for row in rows)
    best = max(rows[2], rows[5], key=lambda row: row["validation/roc_auc"])
    assert (results["step"], results["validation"]["roc_auc"]) == (
        best["step"],
        best["validation/roc_auc"],
    )
    assert results["generated"] is False
    for scores in (results["test"], *results["test"]["baselines"].values()):
        assert scores.keys() >= SCORES and scores["pixels"] == results["test"]["pixels"]
    events = next(finished.glob("events.out.tfevents.*")).read_bytes()
    assert b"validation/roc_auc" in events and b"\x89PNG" in events


def test_scores_count_every_valid_pixel_once(finished):
    record = json.loads((finished / "config.json").read_text())
    tiles = examples(Dataset.at(record["dataset"]["path"]), "test")
    assert len(tiles) % 8
    label, erc = (
        np.array([each["label"] for each in tiles]),
        np.array([each["inputs"]["erc"] for each in tiles]),
    )
    valid = (label >= 0) & ~np.isnan(erc)
    scores = cli.results(finished)["test"]
    assert scores["pixels"] == valid.sum()
    expected = roc_auc_score(label[valid], erc[valid])
    assert scores["baselines"]["erc"]["roc_auc"] == pytest.approx(expected, abs=1e-3)


def test_a_resumed_run_repeats_an_uninterrupted_one(arguments, finished, tmp_path):
    wfjax(*arguments, f"--workdir={tmp_path}", "--config.train.steps=3")
    wfjax(*arguments, f"--workdir={tmp_path}")
    assert cli.metrics(tmp_path) == cli.metrics(finished)
    assert cli.results(tmp_path) == cli.results(finished)
    np.testing.assert_equal(cli.state(tmp_path, 6), cli.state(finished, 6))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_same_command_goes_on(arguments, tmp_path, number):
    longer = [*arguments, "--config.train.steps=400", "--config.train.evaluate_every_steps=50"]
    stopped, whole = tmp_path / "stopped", tmp_path / "whole"
    process = cli.start(*longer, f"--workdir={stopped}")
    while process.poll() is None and not (stopped / "metrics.jsonl").exists():
        time.sleep(0.02)
    process.send_signal(number)
    assert "Stopped and saved" in cli.finish(process, 128 + number)[1]
    assert "Resuming" in cli.finish(cli.start(*longer, f"--workdir={stopped}"))[0]
    cli.finish(cli.start(*longer, f"--workdir={whole}"))
    assert cli.metrics(stopped) == cli.metrics(whole)
    assert cli.results(stopped) == cli.results(whole)
    np.testing.assert_equal(cli.state(stopped, 400), cli.state(whole, 400))


def test_eight_devices_give_the_losses_of_one_and_print_no_noise(arguments, finished, tmp_path):
    _, errors = cli.finish(cli.start(*arguments, f"--workdir={tmp_path}", devices=8))
    assert [
        line for line in errors.splitlines() if not line.startswith(("Training", "Scoring"))
    ] == []
    losses = [[row["loss"] for row in cli.metrics(each)] for each in (tmp_path, finished)]
    np.testing.assert_allclose(*losses, rtol=1e-4)
    assert cli.results(tmp_path)["test"]["pixels"] == cli.results(finished)["test"]["pixels"]


def test_a_diverging_run_stops_and_keeps_its_last_good_checkpoint(
    arguments, finished, tmp_path, capsys
):
    workdir = shutil.copytree(finished, tmp_path / "run")
    record = json.loads((workdir / "config.json").read_text())
    record["config"]["train"]["learning_rate"] = 1e30
    (workdir / "config.json").write_text(json.dumps(record))
    before = cli.snapshot(workdir / "checkpoints")
    wild = ["--config.train.learning_rate=1e30", "--config.train.steps=20"]
    message = refusal(capsys, *arguments, f"--workdir={workdir}", *wild)
    assert "stopped being finite at step 8" in message and "step 6 is kept" in message
    assert cli.snapshot(workdir / "checkpoints") == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--config.model.widths=4,4", "model.widths: (4, 8) there, (4, 4) now"),
        ("--config.data.tile_size=24", "data.tile_size: 16 there, 24 now"),
        ("--source=demo", "daily_demo_"),
        ("--config.train.steps=2", "already trained for 6 steps"),
    ],
)
def test_a_workdir_with_a_different_run_is_left_alone(arguments, finished, capsys, change, message):
    before = cli.snapshot(finished)
    assert message in refusal(capsys, *arguments, f"--workdir={finished}", change)
    assert cli.snapshot(finished) == before


@pytest.mark.parametrize("name", ["config.json", "results.json"])
def test_another_programs_files_are_left_alone(arguments, tmp_path, capsys, name):
    (tmp_path / name).write_text("{}")
    assert "another --workdir" in refusal(capsys, *arguments, f"--workdir={tmp_path}")
    assert cli.snapshot(tmp_path) == {tmp_path / name: b"{}"}


def test_evaluate_repeats_the_scores_and_keeps_another_datasets_apart(finished, tmp_path, capsys):
    workdir = shutil.copytree(finished, tmp_path / "run")
    (workdir / "results.json").unlink()
    wfjax("evaluate", f"--workdir={workdir}")
    assert cli.results(workdir) == cli.results(finished)

    elsewhere = ["evaluate", f"--workdir={workdir}", f"--data_dir={tmp_path}"]
    wfjax(*elsewhere, "--config.data.tile_size=20")
    assert cli.results(workdir) == cli.results(finished)
    other = json.loads(next(workdir.glob("results_daily_local_*.json")).read_text())
    assert other["test"]["pixels"] > cli.results(finished)["test"]["pixels"]
    assert "lacks drought" in refusal(capsys, *elsewhere, "--config.data.channels=erc")
    assert "fixed by training" in refusal(capsys, *elsewhere, "--config.model.widths=2")


@pytest.mark.slow
def test_real_ndws_persistence_has_the_known_average_precision(real_data, tmp_path):
    wfjax("--config=ndws", f"--source={real_data / 'ndws'}", f"--workdir={tmp_path}", *TINY[1:])
    validation = cli.results(tmp_path)["validation"]
    assert validation["pixels"] == 24_544
    assert round(validation["baselines"]["persistence"]["average_precision"], 4) == 0.0924


@pytest.mark.slow
def test_the_demo_learns(tmp_path):
    wfjax("--config=configs/seq_unet.py:demo", f"--workdir={tmp_path}")
    results = cli.results(tmp_path)
    assert (
        results["generated"]
        and results["test"]["average_precision"] > 5 * results["test"]["prevalence"]
    )


@pytest.mark.parametrize("damage", ["truncated", "emptied"])
def test_a_damaged_latest_checkpoint_falls_back_on_the_one_before(
    arguments, finished, tmp_path, capsys, damage
):
    workdir = shutil.copytree(finished, tmp_path / "run")
    for path in filter(pathlib.Path.is_file, list((workdir / "checkpoints/6").rglob("*"))):
        path.write_bytes(path.read_bytes()[:20]) if damage == "truncated" else path.unlink()
    wfjax(*arguments, f"--workdir={workdir}")
    assert "Resuming at step 3" in capsys.readouterr().out
    assert (cli.metrics(workdir), cli.results(workdir)) == (
        cli.metrics(finished),
        cli.results(finished),
    )


def test_scoring_an_interrupted_run_does_not_make_it_finished(finished, tmp_path):
    folder = RunFolder.at(shutil.copytree(finished, tmp_path / "run"))
    spec = resolve(folder.read_record()["config"], {})
    assert folder.is_finished(spec, 100)
    log = folder.path / "metrics.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:3]))
    assert not folder.is_finished(spec, 100)


def test_without_its_log_a_run_is_as_long_as_its_record_says(finished, tmp_path):
    folder = RunFolder.at(shutil.copytree(finished, tmp_path / "run"))
    (folder.path / "metrics.jsonl").unlink()
    config = folder.read_record()["config"]
    assert folder.is_finished(resolve(config, {}), 100)
    assert not folder.is_finished(resolve(config, {"train.steps": "12"}), 100)


def test_a_folder_in_use_is_refused(arguments, finished, capsys):
    with filelock.FileLock(finished / ".lock"):
        assert "Another run is using" in refusal(capsys, *arguments, f"--workdir={finished}")


@pytest.mark.slow
def test_micro_batches_and_rematerialisation_change_nothing_and_a_profile_is_written(
    arguments, tmp_path
):
    common = [*arguments, "--config.model.dropout_rate=0"]
    wfjax(*common, f"--workdir={tmp_path / 'whole'}")
    frugal = ["--config.train.micro_batches=4", "--config.model.rematerialize=true", "--profile"]
    wfjax(*common, *frugal, f"--workdir={tmp_path / 'parts'}")
    for whole, parts in zip(
        cli.metrics(tmp_path / "whole"), cli.metrics(tmp_path / "parts"), strict=True
    ):
        assert parts["loss"] == pytest.approx(whole["loss"], rel=1e-4)
    assert (
        cli.results(tmp_path / "parts")["test"]["pixels"]
        == cli.results(tmp_path / "whole")["test"]["pixels"]
    )
    assert list((tmp_path / "parts/profile").rglob("*.xplane.pb"))


def test_the_saved_model_gives_the_tile_scores_and_its_maps_the_whole_map_scores(
    finished, folder, world, tmp_path
):
    record, model = json.loads((finished / "config.json").read_text()), library.load(finished)
    tiles, results = examples(Dataset.at(record["dataset"]["path"]), "test"), cli.results(finished)
    found = np.array([model.predict(each["inputs"], calibrated=False) for each in tiles])
    labels = np.array([each["label"] for each in tiles])
    valid = (labels >= 0) & ~np.isnan(found)
    assert roc_auc_score(labels[valid], found[valid]) == pytest.approx(
        results["test"]["roc_auc"], abs=1e-3
    )

    scores = results["validation"]["whole_maps"]
    first, *_, last = dates = list(scores["fire_pixels_by_date"])
    wfjax(
        "predict",
        f"--workdir={finished}",
        f"--source={folder}",
        f"--date={first}..{last}",
        f"--out={tmp_path / 'a.tif'}",
    )
    codes = np.array([world.layers["fire"][datetime.date.fromisoformat(date)] for date in dates])
    with rasterio.open(tmp_path / "a.tif") as file:
        expected = np.nansum(file.read()[codes != 4])
    assert scores["observed_fire_pixels"] == (codes >= 7).sum() == pytest.approx(expected, rel=1e-3)


def test_the_report_is_one_file_with_the_scores_in_it(finished):
    page, scores = (finished / "report.html").read_text(), cli.results(finished)["test"]
    assert f"{scores['roc_auc']:.4f}" in page and f"{scores['intervals']['roc_auc'][0]:.4f}" in page
    assert page.count('src="data:image/png') == page.count("src=") >= 6 and "href" not in page
    assert "Generated data" not in page and "published" not in page


def test_with_no_source_a_model_is_calibrated_on_tiles_until_evaluate_is_given_one(
    arguments, finished, folder, tmp_path
):
    config, source, data_dir, *others = arguments
    wfjax(config, data_dir, *others, f"--workdir={tmp_path}")
    assert library.load(tmp_path).calibration.fitted_on == "reweighted tiles"
    wfjax("evaluate", f"--workdir={tmp_path}", source, data_dir)
    assert library.load(tmp_path).calibration == library.load(finished).calibration

    wfjax("evaluate", f"--workdir={tmp_path}", data_dir, "--config.task.map_megapixels=1")
    assert library.load(tmp_path).calibration == library.load(finished).calibration
    assert (tmp_path / "map.tif").exists() and "whole_maps" in cli.results(tmp_path)["test"]


@pytest.mark.slow
def test_on_generated_test_days_whole_maps_expect_about_the_fire_that_there_is(tmp_path):
    years = ["--config.data.start=2015-01-01", "--config.data.end=2020-12-31"]
    flags = ["--config.data.max_fire_tiles_per_date=1", "--config.data.no_fire_ratio=1"]
    wfjax("--config=daily_unet:demo", f"--workdir={tmp_path}", *years, *flags)
    scores = cli.results(tmp_path)["test"]["whole_maps"]
    assert scores["observed_fire_pixels"] > 2000
    assert scores["expected_fire_pixels"] == pytest.approx(scores["observed_fire_pixels"], rel=0.25)


def test_a_newer_checkpoint_run_or_dataset_is_refused_and_left_alone(
    arguments, finished, tmp_path, capsys, monkeypatch
):
    before = cli.snapshot(finished)
    for module in ("training.checkpoints", "experiment.run_folder"):
        with monkeypatch.context() as older:
            older.setattr(f"wfjax.{module}.FORMAT_VERSION", 0)
            assert "newer wfjax" in refusal(capsys, *arguments, f"--workdir={finished}")
    monkeypatch.setattr("wfjax.datasets.stored.FORMAT_VERSION", 0)
    assert "newer wfjax" in refusal(capsys, "evaluate", f"--workdir={finished}")
    assert cli.snapshot(finished) == before
