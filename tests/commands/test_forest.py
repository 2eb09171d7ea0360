import json

import numpy as np
import pytest
import safetensors.numpy
import shapely

import wfjax as library
from tests.support import cli, forest
from tests.support.cli import refusal, state, wfjax
from tests.support.earth_engine.server import PROJECT
from wfjax.experiment.config import ConfigFile, resolve

TINY = [
    "--config.model.backbone=resnet_tiny",
    "--config.model.decoder_width=8",
    "--config.task.crop_size=32",
    "--config.train.batch_size=4",
    "--config.train.steps=4",
    "--config.train.evaluate_every_steps=2",
    "--config.train.log_every_steps=1",
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return forest.write_release(tmp_path_factory.mktemp("release"), counts=(12, 5, 2))


@pytest.mark.parametrize(
    ("variant", "scenes", "weights", "fusion"),
    [
        (":cnn", False, "", False),
        (":sda", True, "", False),
        (":pt", True, "runs/landcover", False),
        ("", True, "runs/landcover", True),
    ],
)
def test_variants_are_the_rows_of_table_2(variant, scenes, weights, fusion):
    spec = resolve(ConfigFile.find(f"forestnet{variant}").load(), {})
    assert (spec.task.scene_augmentation, spec.model.initial_weights, spec.model.fusion) == (
        scenes,
        weights,
        fusion,
    )
    assert (spec.model.backbone, spec.model.decoder, spec.task.crop_size) == (
        "efficientnet_b2",
        "fpn",
        160,
    )


def test_a_resumed_run_repeats_its_augmentation_statistics_and_average(release, tmp_path):
    common = [
        "--config=forestnet:sda",
        f"--source={release}",
        *TINY,
        "--config.train.schedule=constant",
        "--config.train.average_decay=0.9",
    ]
    wfjax(*common, f"--workdir={tmp_path / 'whole'}")
    wfjax(*common, f"--workdir={tmp_path / 'parts'}", "--config.train.steps=2")
    wfjax(*common, f"--workdir={tmp_path / 'parts'}")
    assert cli.metrics(tmp_path / "parts") == cli.metrics(tmp_path / "whole")
    np.testing.assert_equal(state(tmp_path / "parts", 4), last := state(tmp_path / "whole", 4))
    heads = [
        last[name]["params"]["segmenter"]["head"]["kernel"] for name in ("variables", "averaged")
    ]
    assert 0 < np.abs(heads[0] - heads[1]).max() < 0.01
    results = cli.results(tmp_path / "whole")
    assert (results["validation"]["events"], np.sum(results["test"]["confusion"])) == (5, 2)


@pytest.mark.slow
def test_a_local_timm_file_starts_the_backbone_and_frozen_parts_stay(release, tmp_path):
    from wfjax.models.backbones import timm_weights

    weights = timm_weights.download("resnet18")
    flags = [
        "--config.model.backbone=resnet18",
        f"--config.model.initial_weights={weights}",
        "--config.train.frozen=segmenter/backbone/conv1",
    ]
    wfjax("--config=forestnet:cnn", f"--source={release}", f"--workdir={tmp_path}", *TINY, *flags)
    backbone, stored = (
        state(tmp_path)["variables"]["params"]["segmenter"]["backbone"],
        safetensors.numpy.load_file(weights),
    )
    np.testing.assert_array_equal(
        backbone["conv1"]["kernel"], stored["conv1.weight"].transpose(2, 3, 1, 0)
    )
    assert (
        0
        < np.abs(backbone["layer1.0"]["bn1"]["scale"] - stored["layer1.0.bn1.weight"]).max()
        < 0.01
    )


@pytest.mark.slow
def test_the_laptop_recipe_fine_tunes_pretrained_weights_slowly_and_predicts(release, tmp_path):
    from wfjax.models.backbones import timm_weights

    flags = [*TINY[1:], "--config.model.test_transpose=false", "--config.train.slowdown=10,10000"]
    wfjax("--config=forestnet:imagenet", f"--source={release}", f"--workdir={tmp_path}", *flags)
    stored = safetensors.numpy.load_file(timm_weights.download("dinov2_small"))
    segmenter = state(tmp_path)["variables"]["params"]["segmenter"]

    def moved(block):
        found = segmenter["backbone"][block]["mlp.fc1"]["kernel"][0, 0]
        return np.abs(found.T - stored[f"{block}.mlp.fc1.weight"]).max()

    np.testing.assert_array_equal(segmenter["backbone"]["pos_embed"], stored["pos_embed"])
    assert np.abs(segmenter["head"]["kernel"]).max() < 0.1
    assert 0 < moved("blocks.1") < 1e-5 < moved("blocks.10") < 3e-4
    probabilities = library.load(tmp_path).predict(
        np.full((40, 40, 3), 60, np.uint8), np.ones((40, 40), bool)
    )
    assert probabilities.sum() == pytest.approx(1)


@pytest.mark.slow
def test_the_whole_chain_through_earth_engine(server, release, tmp_path, capsys):
    server.assets = forest.assets()
    rows = [
        (label, 2014, 20 + 12 * n, 30 + 9 * i)
        for i, label in enumerate(("Mining", "Timber plantation"))
        for n in range(6)
    ]
    events = forest.write_events(tmp_path / "events.csv", rows)
    common = [
        f"--source=ee:{PROJECT}",
        f"--events={events}",
        f"--data_dir={tmp_path}",
        "--config.data.image_size=40",
        *TINY,
    ]
    cover = [
        "--config.data.year=2016",
        "--config.data.event_size=40",
        "--config.data.max_tiles=10",
        "--config.data.region=111.02,-1.04,111.05,-1.0",
    ]
    wfjax("--config=landcover", f"--workdir={tmp_path / 'cover'}", *common, *cover)
    drivers = [
        "--config=forestnet",
        *common,
        f"--config.model.initial_weights={tmp_path / 'cover'}",
        "--config.data.region_radius_m=90",
        "--config.data.climate_layers=shortwave_down,shortwave_up",
        "--config.train.frozen=segmenter/backbone,segmenter/decoder",
    ]
    assert "model.decoder fpn, not unet" in refusal(
        capsys, *drivers, f"--workdir={tmp_path / 'no'}", "--config.model.decoder=unet"
    )
    wfjax(*drivers, f"--workdir={tmp_path / 'run'}")

    before, after = (
        state(tmp_path / "cover")["variables"]["params"],
        state(tmp_path / "run")["variables"]["params"],
    )
    for part in ("backbone", "decoder"):
        np.testing.assert_equal(after["segmenter"][part], before[part])
    record = json.loads((tmp_path / "run/config.json").read_text())
    assert after["fusion0"]["kernel"].shape[0] == 2 + len(
        record["dataset"]["metadata"]["predictors"]
    )
    results = cli.results(tmp_path / "run")
    assert results["dataset"].startswith("forest_loss_drivers/events_ee_")

    place = shapely.Point(forest.place(140, 150)).buffer(0.002)
    feature = {
        "type": "Feature",
        "geometry": shapely.geometry.mapping(place),
        "properties": {"year": 2014},
    }
    (tmp_path / "new.geojson").write_text(json.dumps(feature))
    files = [f"--regions={tmp_path / 'new.geojson'}", f"--out={tmp_path / 'found.geojson'}"]
    wfjax("predict", f"--workdir={tmp_path / 'run'}", common[0], common[2], *files)
    (found,) = json.loads((tmp_path / "found.geojson").read_text())["features"]
    assert (
        found["properties"]["driver"] in ("Plantation", "Other") and not found["properties"]["note"]
    )
    covers = library.load(tmp_path / "cover").predict(np.zeros((40, 36, 3), np.uint8))
    np.testing.assert_allclose(covers.sum(-1), np.ones((40, 36)), rtol=1e-5)

    wfjax("evaluate", f"--workdir={tmp_path / 'run'}")
    assert cli.results(tmp_path / "run") == results
    assert "image_scale is surface reflectance" in refusal(
        capsys, "evaluate", f"--workdir={tmp_path / 'run'}", f"--source={release}"
    )


def test_baselines_by_region_and_pixel_with_and_without_predictors(release, tmp_path, capsys):
    wfjax(
        "--config=forestnet_baselines",
        f"--source={release}",
        f"--workdir={tmp_path}",
        "--config.model.classifiers=ridge,decision_tree",
    )
    results = cli.results(tmp_path)
    assert len(results["test"]["baselines"]) == 8 and "visible + aux" in capsys.readouterr().out
    assert (
        results["validation"]["baselines"]["ridge/pixel/visible"]["accuracy"]
        == results["validation"]["macro_f1"]
        == 1
    )


@pytest.mark.slow
def test_the_random_forest_on_real_images_is_near_the_known_score(real_data, tmp_path):
    flags = [f"--source={real_data / 'forestnet-176'}", "--config.data.region_radius_m=300"]
    wfjax("--config=forestnet_baselines:rf", *flags, f"--workdir={tmp_path}")
    assert cli.results(tmp_path)["validation"]["macro_f1"] == pytest.approx(0.636, abs=0.06)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config=forestnet"], "ForestNetDataset.zip"),
        (["--config=forestnet", "--source=RELEASE"], "Train configs/landcover.py there first"),
        (
            ["--config=forestnet:cnn", "--source=RELEASE", "--config.model.backbone=resnet19"],
            "Did you mean resnet18",
        ),
        (["--config=forestnet:cnn", "--source=RELEASE"], "Lower task.crop_size"),
        (["--config=forestnet:cnn", "--source=ee:a-project"], "Give --events"),
        (["--config=daily_unet", "--source=demo", "--events=a.csv"], "takes no --events"),
    ],
)
def test_mistakes(release, arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = [each.replace("RELEASE", str(release)) for each in arguments]
    assert message in refusal(capsys, *arguments, f"--data_dir={tmp_path}")
