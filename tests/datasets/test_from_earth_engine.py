import datetime
import pathlib
import pickle
import random
import re
import shutil
import threading
import types

import numpy as np
import pytest
import tensorflow_datasets as tfds

from tests.support import cli
from tests.support.cli import refusal, wfjax
from tests.support.datasets import examples
from tests.support.earth_engine.catalogue import REGION, Catalogue, stamp
from tests.support.earth_engine.graph import RefusedError, stored_image
from tests.support.earth_engine.server import PROJECT, serving, wait_until
from tests.support.rasters import day
from wfjax.datasets.stored import Dataset
from wfjax.geo.layers import LAYERS
from wfjax.geo.period import Period

SOURCE = f"ee:{PROJECT}"
SETTINGS = {
    "region": REGION,
    "start": "2020-07-01",
    "end": "2020-07-26",
    "tile_size": 32,
    "input_days": 3,
    "label_days": 3,
}
FLAGS = ["--config=seq_unet", *(f"--config.data.{key}={value}" for key, value in SETTINGS.items())]


def built(data_dir):
    (path,) = data_dir.glob("wildfire_likelihood/*/1.0.0")
    return Dataset.at(str(path))


def build(data_dir, *flags, source=SOURCE):
    wfjax("build", *FLAGS, f"--source={source}", f"--data_dir={data_dir}", *flags)
    return built(data_dir)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """What an undisturbed build fetches and gives."""
    with serving(Catalogue().assets()) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("WFJAX_EE_ENDPOINT", server.url)
        dataset = build(tmp_path_factory.mktemp("reference"))
    return types.SimpleNamespace(dataset=dataset, examples=examples(dataset), server=server)


def test_the_local_source_gives_the_same_dataset(reference, catalogue_folder, tmp_path):
    local = build(tmp_path, source=catalogue_folder)
    assert local.metadata["splits"] == reference.dataset.metadata["splits"]
    assert (
        local.metadata["missing_days"]
        == reference.dataset.metadata["missing_days"]
        == {"fire": ["2020-07-12"]}
    )
    for ours, theirs in zip(reference.examples, examples(local), strict=True):
        np.testing.assert_equal(ours | {"inputs": 0}, theirs | {"inputs": 0})
        for name, values in theirs["inputs"].items():
            np.testing.assert_allclose(
                ours["inputs"][name], values, rtol=1e-3, atol=LAYERS[name].step
            )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ee", "local"])
def test_beam_gives_the_same_dataset_as_threads(server, catalogue_folder, tmp_path, kind):
    source = SOURCE if kind == "ee" else catalogue_folder
    threads, beam = (
        build(tmp_path / "threads", source=source),
        build(tmp_path / "beam", "--beam", source=source),
    )
    assert beam.metadata == threads.metadata
    np.testing.assert_equal(examples(beam), examples(threads))


def test_a_third_of_requests_failing_changes_nothing(reference, server, tmp_path):
    dice = random.Random(0)
    failures = [
        RefusedError("Too many requests.", 429),
        RefusedError("Oops.", 500),
        RefusedError("Later.", 503),
        ConnectionAbortedError(),
    ]

    def fault(method, body):
        if dice.random() < 1 / 3:
            raise dice.choice(failures)

    server.fault = fault
    np.testing.assert_equal(examples(build(tmp_path)), reference.examples)
    assert len(server.requests) > len(reference.server.requests)
    assert server.bytes_served == reference.server.bytes_served


@pytest.mark.slow
def test_a_killed_build_goes_on_without_fetching_anything_twice(reference, server, tmp_path):
    command = ["build", *FLAGS, f"--source={SOURCE}", f"--data_dir={tmp_path}"]
    killed = threading.Event()

    def hold_back_three_layers(method, body):
        if method == "image:computePixels" and re.search("'(FireMask|erc|NDVI)'", str(body)):
            killed.wait(120)
            raise ConnectionAbortedError

    server.fault = hold_back_three_layers
    process = cli.start(*command)
    whole = [
        p
        for p in pathlib.Path(reference.dataset.path).parents[2].rglob("*.zip")
        if not re.match("fire|erc|ndvi", p.parent.name)
    ]
    wait_until(lambda: len(list(tmp_path.rglob("*.zip"))) == len(whole))
    process.kill()
    process.communicate()
    killed.set()
    assert list(tmp_path.rglob("incomplete.*"))

    server.fault = lambda method, body: None
    cli.finish(cli.start(*command))
    np.testing.assert_equal(examples(built(tmp_path)), reference.examples)
    assert server.bytes_served == reference.server.bytes_served
    assert not list(tmp_path.rglob("incomplete.*"))


def dry_run(capsys, *flags):
    capsys.readouterr()
    wfjax("build", "--dry_run", f"--source={SOURCE}", *flags)
    requests, size, prefix = re.search(
        r"requests: ([\d,]+)\s+download: ([\d.]+)(\w?)B", capsys.readouterr().out
    ).groups()
    return int(requests.replace(",", "")), float(size) * 1000 ** " kMG".index(prefix or " ")


def test_the_dry_run_counts_what_the_server_sees_and_a_rebuild_asks_for_nothing(
    server, tmp_path, capsys
):
    requests, size = dry_run(capsys, *FLAGS, f"--data_dir={tmp_path}")
    assert not server.served and not (tmp_path / "wildfire_likelihood").exists()
    server.requests.clear()
    build(tmp_path)
    assert (requests, size) == (len(server.requests), pytest.approx(server.bytes_served, rel=0.01))

    server.requests.clear()
    shutil.rmtree(tmp_path / "wildfire_likelihood")
    build(tmp_path, "--config.data.tile_size=24")
    assert not server.requests


def test_the_three_full_datasets_fit_the_budget(server, tmp_path, capsys):
    server.assets = Catalogue(
        Period(datetime.date(2011, 12, 1), datetime.date(2020, 12, 31))
    ).assets()
    # One day of overlap between windows makes this need every image that any of the three does.
    everything = ["--config=seq_unet", "--config.data.input_days=8"]
    requests, size = dry_run(capsys, *everything, f"--data_dir={tmp_path}")
    assert 5000 < requests + len(server.requests) < 20_000 and 100e9 < size < 250e9


def test_a_full_disk_is_noticed_before_fetching(server, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("wfjax.files.free_bytes", lambda folder: 1000)
    message = refusal(capsys, "build", *FLAGS, f"--source={SOURCE}", f"--data_dir={tmp_path}")
    assert "The download needs about" in message and not server.served


def test_layers_are_swapped_and_added_from_the_command_line(reference, server, tmp_path):
    catalogue = Catalogue()
    server.assets["MODIS/061/MYD14A1"] = [
        stored_image(catalogue.fine, {"FireMask": catalogue.fire_mask(date, "aqua")}, stamp(date))
        for date in catalogue.period
    ]
    snow = {
        "id": "IDAHO_EPSCOR/GRIDMET",
        "band": "erc",
        "scale": 2,
        "unit": "cm",
        "pixels_per_degree": 24,
    }
    dataset = build(
        tmp_path,
        "--config.data.assets.fire=aqua",
        "--config.data.channels=erc,previous_fire,snow",
        *(f"--config.data.assets.snow.{key}={value}" for key, value in snow.items()),
    )
    assert (
        dataset.name != reference.dataset.name
        and "MYD14A1" in dataset.metadata["layers"]["fire"]["origin"]
    )
    erc, previous_fire, snow = dataset.channels
    assert (snow.mean, snow.unit) == (pytest.approx(2 * erc.mean, rel=0.01), "cm")
    assert 0 < previous_fire.mean < 0.01


def test_tfds_builds_it_from_python(reference, server, tmp_path):
    builder = tfds.builder(
        "wildfire_likelihood/sequence", source=SOURCE, settings=SETTINGS, data_dir=tmp_path
    )
    pickle.loads(pickle.dumps(builder)).download_and_prepare()
    assert built(tmp_path).name == reference.dataset.name
    np.testing.assert_equal(examples(built(tmp_path)), reference.examples)


@pytest.mark.parametrize("task", ["daily", "weekly", "sequence"])
def test_only_the_papers_source_and_settings_get_the_papers_name(task, monkeypatch):
    def name(**options):
        return tfds.builder(f"wildfire_likelihood/{task}", **options).builder_config.name

    assert name(source=SOURCE) != task  # A stand-in endpoint.
    monkeypatch.delenv("WFJAX_EE_ENDPOINT")  # Naming a dataset contacts no one.
    assert name() == name(source=SOURCE) == task
    assert name(source="demo").startswith(f"{task}_demo_")
    assert name(settings={"end": str(day(0))}).startswith(f"{task}_ee_")
