import datetime
import os
import socket
import time

import ee
import numpy as np
import pyproj
import pytest
from etils import epath

from tests.support.earth_engine.catalogue import REGION, Catalogue, stamp
from tests.support.earth_engine.graph import RefusedError, stored_image
from tests.support.earth_engine.server import PROJECT
from tests.support.rasters import day
from wfjax.errors import UserError
from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.layers import LAYERS
from wfjax.geo.period import Period
from wfjax.geo.region import Box, metric_grid
from wfjax.main import main
from wfjax.settings.assets import resolve_assets
from wfjax.sources import open_source
from wfjax.sources.earth_engine import cache, client
from wfjax.sources.earth_engine.batching import plan_requests
from wfjax.sources.earth_engine.connection import HIGH_VOLUME_ENDPOINT, Connection
from wfjax.sources.earth_engine.packing import Packing
from wfjax.sources.earth_engine.source import EarthEngineSource
from wfjax.sources.reader import LayerReader

AREA = metric_grid(Box(*REGION).as_grid(), 1000)
WEEK = Period(day(0), day(6))


def opened(folder, project=PROJECT, **assets):
    return open_source(f"ee:{project}", assets=assets, data_dir=str(folder))


def read(source, layer="ndvi", date=day(3), area=AREA):  # noqa: B008
    return LayerReader(source, [layer], WEEK).read(layer, date, area)


def entries(folder):
    return sorted(folder.rglob("*.zip"))


def test_no_sinusoidal_fire_pixel_is_lost_even_where_shear_is_worst(server, tmp_path):
    radius_m = 6371007.181
    size_m, crs = np.pi * radius_m / 21600, f"+proj=sinu +R={radius_m}"
    modis = Grid.north_up(
        crs, -10050 * size_m, 5850 * size_m, size_m, 100, 300
    )  # Near 124 W, 48 N.
    codes = np.full(modis.shape, 5, np.uint8)
    codes[3::7, 5::11] = 9
    server.assets["MODIS/061/MOD14A1"] = [stored_image(modis, {"FireMask": codes}, stamp(day(3)))]
    area = metric_grid(modis, 1000)
    burning = np.argwhere(read(opened(tmp_path), "fire", area=area) == 1) + 0.5

    rows, cols = np.nonzero(codes == 9)
    to_area = pyproj.Transformer.from_crs(crs, area.crs, always_xy=True)
    x, y = to_area.transform(*(modis.transform @ (cols + 0.5, rows + 0.5)))
    distances = np.linalg.norm(
        np.column_stack((~area.transform @ (x, y))[::-1])[:, None] - burning, axis=-1
    )
    assert distances.min(axis=1).max() < 1.2 and distances.min(axis=0).max() < 2
    assert len(burning) < 1.5 * len(rows)


def test_the_server_averages_fine_layers(server, tmp_path):
    fine = Grid.north_up(LONLAT, -123, 40, 1 / 1200, 200, 200)
    metres = np.random.default_rng(0).uniform(0, 3000, fine.shape)
    server.assets["USGS/SRTMGL1_003"] = stored_image(fine, {"elevation": metres})
    area = Grid.north_up(LONLAT, -123, 40, 1 / 120, 20, 20)
    expected = metres.reshape(20, 10, 20, 10).mean(axis=(1, 3))
    np.testing.assert_allclose(read(opened(tmp_path), "elevation", area=area), expected, atol=0.26)


def test_a_small_region_fetches_little_and_a_larger_one_only_the_rest(server, tmp_path):
    source, images = opened(tmp_path), {"fire": list(WEEK)}
    source.fetch(images, AREA.crop(Window(100, 100, 20, 20)))
    assert len(server.served) == 1 and server.bytes_served <= 7 * 4 * 128**2
    source.fetch(images, AREA)
    assert server.bytes_served == opened(tmp_path / "empty").fetch_cost(images, AREA).download_bytes
    assert opened(tmp_path).fetch_cost(images, AREA).requests == 0
    assert sum(path.stat().st_size for path in entries(tmp_path)) < server.bytes_served / 4


@pytest.mark.parametrize("seed", range(10))
def test_requests_cover_each_lacking_chunk_once_within_the_limits(seed):
    random = np.random.default_rng(seed)
    layer = ["fire", "ndvi"][seed % 2]
    packing = Packing(LAYERS[layer], resolve_assets({})[layer])

    def window():
        return Window(*random.integers((0, 0, 1, 1), (40, 40, 60, 290)).tolist())

    wanted, cached = window(), {day(n): [window() for _ in range(n % 3)] for n in range(6)}
    counts = {date: np.zeros((100, 330), int) for date in cached}
    for request in plan_requests(packing, wanted, cached):
        assert (
            request.size_bytes * (1 + 1 / packing.dtype.itemsize) <= 48e6
            and max(request.grid.shape) <= 32768
        )
        for part in request.halves() or [request]:
            for date in part.dates:
                counts[date][part.chunks.slices] += 1
    for date, held in cached.items():
        expected = np.zeros((100, 330), int)
        expected[wanted.slices] = 1
        for each in held:
            expected[each.slices] = 0
        np.testing.assert_array_equal(counts[date], expected)


@pytest.mark.parametrize(
    "failure", ["User memory limit exceeded.", "Computation timed out.", "silence"]
)
def test_requests_that_are_too_much_are_split(server, tmp_path, failure):
    expected = read(opened(tmp_path / "whole"))

    def fault(method, body):
        if body and "grid" in body and body["grid"]["dimensions"]["width"] > 256:
            time.sleep(2 * (failure == "silence"))
            raise RefusedError(failure)

    server.fault = fault
    connection = Connection(PROJECT, server.url, deadline_s=1)
    np.testing.assert_array_equal(
        read(EarthEngineSource(connection, resolve_assets({}), epath.Path(tmp_path))), expected
    )
    assert len(server.served) > 2


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (RefusedError("Service unavailable.", 503), "failed 12 times"),
        (RefusedError("User memory limit exceeded."), "even a small request"),
        (
            RefusedError("Request had invalid authentication credentials.", 401),
            "earthengine authenticate",
        ),
        (
            RefusedError("Caller does not have required permission.", 403),
            "add-iam-policy-binding test-project",
        ),
    ],
)
def test_a_lasting_failure_stops_the_work_and_caches_nothing(server, tmp_path, error, message):
    def fault(method, body):
        if method == "image:computePixels":
            raise error

    server.fault = fault
    with pytest.raises(UserError, match=message):
        read(opened(tmp_path))
    assert not entries(tmp_path)


def test_requests_in_flight_stay_within_the_quota(server, tmp_path, monkeypatch):
    monkeypatch.setattr("wfjax.sources.earth_engine.batching._MAX_BANDS", 1)
    server.fault = lambda method, body: time.sleep(0.1)
    opened(tmp_path).fetch(dict.fromkeys(["erc", "humidity"], Catalogue().dates["weather"]), AREA)
    assert len(server.served) == 52 and 1 < server.most_active <= client.CONCURRENT_REQUESTS < 40


@pytest.mark.parametrize("damage", ["truncated", "flipped", "empty", "deleted"])
def test_a_damaged_entry_is_fetched_again_in_one_request(server, tmp_path, damage):
    expected = read(opened(tmp_path))
    source = opened(tmp_path)
    source.fetch_cost({"ndvi": []}, AREA)
    (path,) = entries(tmp_path)
    content, middle = path.read_bytes(), path.stat().st_size // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    path.write_bytes({"truncated": content[:middle], "flipped": flipped}.get(damage, b""))
    if damage == "deleted":
        path.unlink()
    for listing in tmp_path.rglob("*.txt"):
        listing.write_bytes(listing.read_bytes()[:-11])
    np.testing.assert_array_equal(read(source), expected)
    assert len(server.served) == 2 and entries(tmp_path) == [path]


def test_recent_values_are_fetched_again_until_they_have_settled(server, tmp_path, monkeypatch):
    def requests_on(number):
        monkeypatch.setattr(cache, "today", lambda: day(number))
        before = len(server.requests)
        read(opened(tmp_path), "erc")
        return len(server.requests) - before

    assert [requests_on(number) for number in (10, 11, 30, 100, 5000)] == [2, 0, 2, 2, 0]
    assert len(entries(tmp_path)) == 1


def test_a_changed_unit_stops_before_anything_is_cached(server, tmp_path):
    scaled = {"NDVI": np.full(Catalogue.fine.shape, 5000.0)}
    server.assets["NASA/VIIRS/002/VNP13A1"] = [
        stored_image(Catalogue.fine, scaled, stamp(day(-15)))
    ]
    with pytest.raises(UserError, match=r"VNP13A1.*only -1 to 1 NDVI is possible.*data\.assets"):
        read(opened(tmp_path))
    assert not entries(tmp_path)
    server.assets["MODIS/061/MOD13A1"] = server.assets["NASA/VIIRS/002/VNP13A1"]
    np.testing.assert_allclose(read(opened(tmp_path, ndvi="terra")), 0.5, rtol=1e-5)


def test_images_of_one_day_are_joined(server, tmp_path):
    halves = (Catalogue.fine.crop(Window(row, 0, 180, 400)) for row in (0, 180))
    server.assets["a/b"] = [
        stored_image(grid, {"snow": np.full(grid.shape, 0.25)}, stamp(day(3), 20))
        for grid in halves
    ]
    np.testing.assert_allclose(
        read(opened(tmp_path, snow={"id": "a/b", "band": "snow"}), "snow"), 0.25, rtol=1e-5
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ndvi": {"id": "no/such", "band": "NDVI"}}, "'no/such' not found.*data.assets"),
        (
            {"ndvi": {"id": "NASA/VIIRS/002/VNP13A1", "band": "EVI9", "window_days": 16}},
            "'EVI9' did not match",
        ),
        ({"ndvi": {"band": "NDVI"}}, "Set data.assets.ndvi.id"),
        ({"ndvi": "tera"}, "Did you mean terra"),
        ({"project": "new"}, "gcloud services enable earthengine.googleapis.com --project=new"),
        ({"project": "My Project"}, "not a Cloud project ID"),
        ({"project": ""}, "--source=ee:PROJECT"),
    ],
)
def test_mistakes_are_named(server, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        read(opened(tmp_path, **options))


def test_missing_credentials_get_the_command_to_run(monkeypatch, tmp_path):
    def no_network(*arguments):
        pytest.fail("A host was looked up.")

    def no_default_credentials():
        raise client.google.auth.exceptions.DefaultCredentialsError

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr("google.auth.default", no_default_credentials)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WFJAX_EE_ENDPOINT", "https://earth-engine.invalid")
    with pytest.raises(UserError, match="Run:\n  earthengine authenticate"):
        read(opened(tmp_path))


def test_a_loopback_endpoint_gets_no_credentials_and_no_other_host_is_contacted(
    server, tmp_path, monkeypatch
):
    looked_up, look_up = set(), socket.getaddrinfo

    def spy(host, port, *arguments):
        looked_up.add((host, port))
        assert host == "127.0.0.1"
        return look_up(host, port, *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", spy)
    monkeypatch.setenv("http_proxy", "http://proxy.invalid:1")
    read(opened(tmp_path))
    assert looked_up == {("127.0.0.1", server.server_port)} and not server.saw_credentials


def test_credentials_are_never_sent_in_the_clear(monkeypatch, tmp_path):
    monkeypatch.setenv("WFJAX_EE_ENDPOINT", "http://earth-engine.invalid")
    with pytest.raises(UserError, match="must be https"):
        opened(tmp_path)


def test_the_stand_in_is_as_strict_as_the_service(server, tmp_path):
    read(opened(tmp_path))
    srtm = ee.Image("USGS/SRTMGL1_003")
    empty = ee.ImageCollection("GRIDMET/DROUGHT").filterDate("1900-01-01", "1900-01-02")
    for image, side, message in [
        (srtm.sqrt(), 8, "Unknown algorithm"),
        (srtm, 3000, "Total request size"),
        (empty.mosaic(), 8, "Number of bands"),
        (empty.first().select("pdsi"), 8, "'input' is required"),
    ]:
        grid = {
            "crsCode": LONLAT,
            "dimensions": {"width": side, "height": side},
            "affineTransform": {},
        }
        with pytest.raises(ee.EEException, match=message):
            ee.data.computePixels({"expression": image, "fileFormat": "NPY", "grid": grid})


@pytest.mark.skipif(
    not os.environ.get("WFJAX_LIVE_EE_PROJECT"), reason="WFJAX_LIVE_EE_PROJECT is not set"
)
def test_the_live_service_shows_the_august_complex_fire(monkeypatch, tmp_path):
    project, date = os.environ["WFJAX_LIVE_EE_PROJECT"], datetime.date(2020, 9, 9)
    monkeypatch.setenv("WFJAX_EE_ENDPOINT", HIGH_VOLUME_ENDPOINT)
    assert main(["doctor", f"--source=ee:{project}"]) == 0
    reader = LayerReader(opened(tmp_path, project), ["fire", "erc", "ndvi"], Period(date, date))
    assert (reader.read("fire", date, AREA) == 1).sum() > 20
    assert 0.3 < np.nanmean(reader.read("ndvi", date, AREA)) < 0.9
    assert 0.02 < np.isnan(reader.read("erc", date, AREA)).mean() < 0.5
