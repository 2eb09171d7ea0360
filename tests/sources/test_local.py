import datetime

import numpy as np
import pytest
import rasterio
import scipy.io
from affine import Affine

from tests.support.rasters import FIRST_DAY, GRID, day, write_raster
from wfjax.errors import UserError
from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.period import Period
from wfjax.sources import open_source
from wfjax.sources.reader import LayerReader

CELSIUS = np.random.default_rng(0).integers(50, 350, GRID.shape).astype(np.float32) / 10
CELSIUS[:4] = np.nan
TENTHS_K = np.round(np.nan_to_num(CELSIUS, nan=-30) * 10 + 300).astype(np.uint16)


def read(folder, manifest, layer="max_temperature", date=FIRST_DAY, area=GRID):
    (folder / "layers.toml").write_bytes(manifest.encode())
    return LayerReader(open_source(str(folder)), [layer], Period(date, date)).read(
        layer, date, area
    )


def table(*lines, files="{date:%Y-%m-%d}.tif", layer="max_temperature"):
    return "\n".join([f"[{layer}]", f"files = '{files}'", *lines])


@pytest.mark.parametrize(
    ("stored", "options", "lines"),
    [
        (CELSIUS, {}, []),
        (CELSIUS + 273.15, {}, ['unit = "K"']),
        (CELSIUS * 1.8 + 32, {}, ['unit = "°F"']),
        (np.nan_to_num(CELSIUS, nan=-9999), {"nodata": -9999}, []),
        (np.nan_to_num(CELSIUS, nan=-3.4e38), {"nodata": -3.4e38}, []),
        (np.nan_to_num(CELSIUS, nan=-9999), {}, ["nodata = -9999"]),
        (TENTHS_K, {"nodata": 0}, ["scale = 0.1", "offset = 243.15", 'unit = "kelvin"']),
        (np.stack([CELSIUS + 5, CELSIUS]), {}, ["band = 2"]),
        (np.stack([CELSIUS + 5, CELSIUS]), {"descriptions": ("a", "T Max")}, ['band = "t max"']),
        (CELSIUS, {"crs": None}, ['crs = "EPSG:32610"']),
    ],
)
def test_every_way_of_storing_gives_the_same_values(tmp_path, stored, options, lines):
    write_raster(tmp_path / "2020-07-01.tif", stored, **options)
    np.testing.assert_allclose(read(tmp_path, table(*lines)), CELSIUS, atol=1e-3)


def test_a_files_own_packing_unit_and_mask_are_used(tmp_path):
    with rasterio.open(write_raster(tmp_path / "2020-07-01.tif", TENTHS_K), "r+") as file:
        file.scales, file.offsets, file.units = (0.1,), (243.15,), ("K",)
        file.write_mask(~np.isnan(CELSIUS))
    np.testing.assert_allclose(read(tmp_path, table()), CELSIUS, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("2020-07-01.TIF", "{date}.tif"),
        ("día [1]/t_doy2020183_aid1.tif", "día [1]/t_doy{date:%Y%j}_*.tif"),
        ("2020/01Jul2020.tif", "{date:%Y}/{date:%d%b%Y}.tif"),
        ("t/1.7.2020.tif", "t\\{date:%d.%m.%Y}.tif"),
    ],
)
def test_dates_come_from_file_names(tmp_path, name, pattern):
    write_raster(tmp_path / name, CELSIUS)
    np.testing.assert_array_equal(read(tmp_path, table(files=pattern)), CELSIUS)


def test_a_manifest_saved_on_windows_reads_the_same(tmp_path):
    write_raster(tmp_path / "2020-07-01.tif", CELSIUS)
    manifest = '\ufeff[Max_Temperature]\r\n\r\nFiles = "{date:%Y-%m-%d}.tif"\r\n'
    np.testing.assert_array_equal(read(tmp_path, manifest), CELSIUS)


def test_a_netcdf_time_axis_gives_the_dates(tmp_path):
    values = np.arange(3 * 4 * 5, dtype=np.int16).reshape(3, 4, 5)
    with scipy.io.netcdf_file(tmp_path / "weather_2020.nc", "w") as file:
        axes = {
            "time": ([12.0, 36, 84], "hours since 2020-07-01"),
            "lat": (40.5 + np.arange(4), "degrees_north"),
            "lon": (240.5 + np.arange(5), "degrees_east"),
        }
        for name, (steps, units) in axes.items():
            file.createDimension(name, len(steps))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = steps, units
        for name in ("tmin", "tmax"):
            variable = file.createVariable(name, "h", tuple(axes))
            variable[:] = values * (name == "tmax")
            variable.scale_factor, variable.add_offset, variable.units = 0.5, 273.15, "K"
    manifest = table('band = "tmax"', files="weather_*.nc")
    area = Grid.north_up(LONLAT, -120, 44, 1, 4, 5)
    np.testing.assert_allclose(
        read(tmp_path, manifest, date=day(3), area=area), values[2, ::-1] / 2, atol=1e-3
    )
    dates = open_source(str(tmp_path)).dates("max_temperature", Period(day(-9), day(9)))
    assert dates == [day(0), day(1), day(3)]


def test_fire_codings(tmp_path):
    row = GRID.crop(Window(0, 0, 1, 11))
    write_raster(
        tmp_path / "2020-07-01.tif", np.array([*range(10), -999], np.int16), row, nodata=-999
    )
    classes = read(tmp_path, table(layer="fire"), "fire", area=row)[0]
    nan = np.nan
    np.testing.assert_array_equal(classes, [nan, nan, nan, -1, nan, 0, nan, 1, 1, 1, nan])
    detections = read(tmp_path, table('coding = "detections"', layer="fire"), "fire", area=row)[0]
    np.testing.assert_array_equal(detections, [0, *[1] * 9, 0])


def test_slightly_negative_rain_is_zero_and_a_stray_value_is_missing(tmp_path):
    rain = np.full(GRID.shape, -0.3, np.float32)
    rain[0, 0] = 1e6
    write_raster(tmp_path / "2020-07-01.tif", rain)
    values = read(tmp_path, table(layer="precipitation"), "precipitation")
    assert np.isnan(values[0, 0]) and (values.ravel()[1:] == 0).all()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (table(layer="erc"), r"no \[max_temperature\] table"),
        (table(files="{date:%Y%m%d}.tif"), "No file in .* matches"),
        (table(files="{date:%Y-%Q}.tif"), "Unknown date code"),
        (table("scael = 2"), "Did you mean scale"),
        (table('scale = "0,1"'), "give a number"),
        (table("band = 3"), "has bands 1 to 1"),
        (table('band = "tmax"'), "no band named"),
        (table('unit = "mm"'), "does not convert to degC"),
        (table('unit = "K"'), "only -90 to 65 degC is possible. Set its unit"),
        (table('crs = "here"'), "give a code"),
        (table("window_days = 0"), "between 1 and 366"),
        (table(files="*.tif"), "two images"),
        ("[max_temperature]\nband = 1", "needs a line"),
        ("files = 'a.tif'", "must be a table"),
        ("[max_temperature", "not valid TOML"),
    ],
)
def test_manifest_mistakes_are_named(tmp_path, manifest, message):
    for name in ("2020-07-01.tif", "2020-07-02.tif"):
        write_raster(tmp_path / name, CELSIUS)
    with pytest.raises(UserError, match=message):
        read(tmp_path, manifest)


@pytest.mark.parametrize("kept_share", [0, 0.6])
def test_a_corrupt_raster_is_named(tmp_path, kept_share):
    path = write_raster(tmp_path / "2020-07-01.tif", CELSIUS, compress="deflate")
    path.write_bytes(path.read_bytes()[: int(kept_share * path.stat().st_size)])
    with pytest.raises(UserError, match=r"Cannot read .*2020-07-01\.tif"):
        read(tmp_path, table())


def test_a_raster_without_a_projection_is_refused(tmp_path):
    write_raster(tmp_path / "2020-07-01.tif", CELSIUS, crs=None)
    with pytest.raises(UserError, match="names no projection"):
        read(tmp_path, table())


def test_detections_read_as_firemask_are_refused(tmp_path):
    write_raster(tmp_path / "2020-07-01.tif", np.where(CELSIUS > 30, 2118, np.nan))
    with pytest.raises(UserError, match=r"not FireMask classes.*coding"):
        read(tmp_path, table(layer="fire"), "fire")


def test_real_gridmet_is_unpacked_into_celsius(real_data, tmp_path):
    files = real_data / "gridmet" / "daily_maximum_temperature_*.nc"
    with rasterio.open(next(files.parent.glob(files.name))) as file:
        expected = (file.read(1, masked=True) * 0.1 + 220 - 273.15).filled(np.nan)
        grid = Grid(LONLAT, file.transform, *file.shape)
    values = read(tmp_path, table(files=files), date=datetime.date(2010, 5, 22), area=grid)
    np.testing.assert_allclose(values, expected, atol=1e-3)
    assert 0.3 < np.isnan(values).mean() < 0.5


def test_real_viirs_masks_keep_their_seven_fire_pixels(real_data, tmp_path):
    files = real_data / "vnp14a1" / "VNP14A1.001_FireMask_doy{date:%Y%j}_aid0001.tif"
    (tmp_path / "layers.toml").write_text(table(files=files, layer="fire"))
    source = open_source(str(tmp_path))
    assert source.period() == Period.starting(datetime.date(2013, 1, 1), 6)
    masks = LayerReader(source, ["fire"], source.period()).read_days(
        "fire", source.period(), source.footprint()
    )
    assert np.sum(np.equal(masks, 1)) == 7
    assert np.isnan(masks[0][-1, 0])


@pytest.mark.parametrize(
    "grid",
    [
        Grid.north_up("+proj=sinu +R=6371007.181", -10_750_000, 4_400_000, 926.6, 240, 400),
        Grid(LONLAT, Affine(0.01, 0, 237.5, 0, 0.01, 38), 120, 200),
    ],
    ids=["sinusoidal", "south up from 0 to 360"],
)
def test_a_file_on_an_odd_grid_lands_in_the_right_place(tmp_path, grid):
    def field(grid):
        longitude, latitude = grid.coordinates(*(np.indices(grid.shape) + 0.5), LONLAT)
        return (10 * (longitude % 360 - 238) + 20 * (latitude - 38.5)).astype("f")

    write_raster(tmp_path / "2020-07-01.tif", field(grid), grid)
    np.testing.assert_allclose(read(tmp_path, table()), field(GRID), atol=0.02)
