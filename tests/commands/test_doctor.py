import re

import numpy as np
import pytest

from tests.support.cli import refusal, wfjax
from tests.support.earth_engine.catalogue import Catalogue, stamp
from tests.support.earth_engine.graph import stored_image
from tests.support.earth_engine.server import PROJECT
from tests.support.rasters import day

DOCTOR = ["doctor", f"--source=ee:{PROJECT}", "--config.data.end=2020-07-26"]


def test_a_sound_source_passes_in_a_few_requests(server, capsys):
    wfjax(*DOCTOR)
    out = capsys.readouterr().out
    assert out.count("\nok  ") == 11 and "jax 0." in out and "latest 2020-07-26 06:00 UTC" in out
    assert len(server.requests) <= 26


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        ({"NDVI": 5000.0}, "only -1 to 1 NDVI is possible"),
        ({"NDVI": 0.00005}, "Values are only"),
        ({"NDVI": np.nan}, "has no values"),
        ({"ndvi_v3": 0.5}, "has no band NDVI"),
    ],
)
def test_a_changed_asset_is_named(server, capsys, bands, message):
    bands = {name: np.full(Catalogue.fine.shape, value) for name, value in bands.items()}
    server.assets["NASA/VIIRS/002/VNP13A1"] = [stored_image(Catalogue.fine, bands, stamp(day(0)))]
    error = refusal(capsys, *DOCTOR)
    assert error.startswith("wfjax: ndvi: ") and message in error


def test_an_unregistered_project_gets_its_commands_once(server, capsys):
    error = refusal(capsys, "doctor", "--source=ee:new-project")
    assert (
        error.count("gcloud services enable earthengine.googleapis.com --project=new-project") == 1
    )


def test_other_sources_are_checked_too(folder, capsys):
    for source in (folder, "demo"):
        wfjax("doctor", f"--source={source}")
        assert "is ready" in capsys.readouterr().out


def test_a_config_gets_its_steps_memory_and_arithmetic(capsys):
    figures = []
    for parts in (1, 4):
        wfjax(
            "doctor",
            "--config=daily_unet",
            "--config.model.widths=8",
            f"--config.train.micro_batches={parts}",
        )
        memory, flops = re.search(
            r"([\d.]+)MB of memory, ([\d.]+) GFLOP", capsys.readouterr().out
        ).groups()
        figures.append((float(memory), float(flops)))
    assert figures[1][0] < 0.6 * figures[0][0] and figures[1][1] == pytest.approx(
        figures[0][1], rel=0.15
    )
