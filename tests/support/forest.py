"""Forest inputs in their real formats: a release, event files, and Landsat for both sources."""

import datetime
import json
import pickle

import numpy as np
import PIL.Image
import shapely

from tests.support.earth_engine.catalogue import stamp
from tests.support.earth_engine.graph import stored_image
from tests.support.rasters import write_raster
from wfjax.geo.grid import LONLAT, Grid
from wfjax.geo.period import Period
from wfjax.settings.assets import resolve_assets

HEADER = "label,merged_label,latitude,longitude,year,example_path"
LABELS = [("Oil palm plantation", "Plantation"), ("Mining", "Other")]
REGION = shapely.box(10, 12, 20, 18)


def write_release(folder, size=40, counts=(8, 4, 2), auxiliary=True, region=REGION):
    """Event n has n % 3 scenes, and is brighter if it is mining."""
    random, numbers = np.random.default_rng(0), iter(range(1000))
    for split, count in zip(("train", "val", "test"), counts, strict=True):
        rows = [HEADER]
        for number in (next(numbers) for _ in range(count)):
            latitude, longitude = -1 - number / 10, 110.5
            example = folder / "examples" / f"{latitude}_{longitude}"
            rows.append(
                ",".join(
                    [
                        *LABELS[number % 2],
                        f"{latitude},{longitude},{2009 + number % 6},examples/{example.name}",
                    ]
                )
            )
            (example / "images/visible").mkdir(parents=True)
            for name in ["composite", "2017_03_09_cloud_2", "2016_05_01_cloud_0"][: 1 + number % 3]:
                pixels = random.integers(0, 30, (size, size, 3), np.uint8) + np.uint8(
                    40 * (number % 2)
                )
                PIL.Image.fromarray(pixels).save(example / f"images/visible/{name}.png")
            if region:
                (example / "forest_loss_region.pkl").write_bytes(pickle.dumps(region))
            if auxiliary and number != 1:
                _write_auxiliary(example, size, number, latitude, longitude)
        if count:
            (folder / f"{split}.csv").write_text("\n".join(rows) + "\n")
    return folder


def _write_auxiliary(example, size, number, latitude, longitude):
    for name in ("auxiliary", "images/infrared"):
        (example / name).mkdir()
    columns = np.broadcast_to(np.arange(size), (size, size))
    np.save(
        example / "images/infrared/composite.npy", np.full((size, size, 3), (90, 50, 20), np.uint8)
    )
    np.save(
        example / "auxiliary/srtm.npy", np.stack([columns, 0 * columns + 9000, 0 * columns + 250])
    )
    np.save(example / "auxiliary/ncep.npy", np.arange(84.0) + number)
    place = {"lat": str(latitude), "lon": str(longitude + 0.1)}
    (example / "auxiliary/osm.json").write_text(
        json.dumps({"closest_street": place, "closest_city": place})
    )
    (example / "auxiliary/peat.json").write_text('{"peat": true}')


# On Landsat's own pixel edges, south of the equator in a northern zone.
GRID_30M = Grid.north_up("EPSG:32649", 499_995, -109_995, 30, 200, 200)
GRID_15M = Grid.north_up("EPSG:32649", 499_987.5, -109_987.5, 15, 401, 401)
DEGREES = Grid.north_up(LONLAT, 110.99 + 1 / 7200, -0.98 + 1 / 7200, 1 / 3600, 300, 300)
CLIMATE_GRID = Grid.north_up(LONLAT, 110.8, -0.8, 0.2, 3, 3)
CLEAR, CLOUD, CIRRUS, FILL = 21824, 22280, 54596, 1
# Date: the columns under cloud, and whether there is cirrus.
SCENES = {
    datetime.date(2014, 6, 1): (0, False),
    datetime.date(2015, 2, 1): (0, False),
    datetime.date(2015, 9, 1): (100, False),
    datetime.date(2016, 4, 1): (0, True),
    datetime.date(2017, 7, 1): (200, False),
    datetime.date(2018, 1, 1): (0, False),
    datetime.date(2018, 8, 1): (200, True),
    datetime.date(2019, 3, 1): (0, False),
}
CLIMATE_DAYS = list(Period(datetime.date(2012, 1, 1), datetime.date(2014, 12, 31)))[::40]
ROAD = shapely.LineString([(111.0, -2), (111.0, 0)])


def red_reflectance(date):
    return 0.02 + 0.01 * list(SCENES).index(date)


def shortwave(date):
    return 100.0 + 20 * (date.year - 2012) + 2 * date.month


def place(row, col):
    """The longitude and latitude of a position on the 30 m grid."""
    return tuple(map(float, GRID_30M.coordinates(np.array(row), np.array(col), LONLAT)))


def layers():
    """Stored numbers: for each layer, its grid and each date's array."""

    def flat(reflectance):
        return np.full(GRID_30M.shape, round((reflectance + 0.2) / 2.75e-5), np.uint16)

    def qa(cloudy_columns, cirrus):
        values = np.full(GRID_30M.shape, CIRRUS if cirrus else CLEAR, np.uint16)
        values[:, :cloudy_columns] |= 1 << 3
        return values

    texture = np.random.default_rng(0).uniform(0.05, 0.07, GRID_15M.shape).astype(np.float32)
    constant = {"green": 0.06, "blue": 0.03, "nir": 0.3, "swir1": 0.15, "swir2": 0.06}
    rows, cols = np.indices(DEGREES.shape)
    return {
        name: (GRID_30M, dict.fromkeys(SCENES, flat(value))) for name, value in constant.items()
    } | {
        "red": (GRID_30M, {date: flat(red_reflectance(date)) for date in SCENES}),
        "qa": (GRID_30M, {date: qa(*cover) for date, cover in SCENES.items()}),
        "pan": (GRID_15M, dict.fromkeys(SCENES, texture)),
        # Rising by 3 m for each 30.9 m to the east.
        "elevation": (DEGREES, {None: (3 * cols).astype(np.int16)}),
        "land_cover": (DEGREES, {None: np.where(rows // 10 % 2, 10, 40).astype(np.uint8)}),
        "shortwave_down": (
            CLIMATE_GRID,
            {d: np.full((3, 3), shortwave(d), "f") for d in CLIMATE_DAYS},
        ),
        "shortwave_up": (
            CLIMATE_GRID,
            {d: np.full((3, 3), 0.2 * shortwave(d), "f") for d in CLIMATE_DAYS},
        ),
    }


def write_landsat(folder):
    manifest = []
    for name, (grid, images) in layers().items():
        pattern = f"{name}.tif" if None in images else f"LC08_{{date:%Y%m%d}}_{name}.TIF"
        for date, values in images.items():
            write_raster(folder / pattern.format(date=date), values, grid)
        is_reflectance = grid == GRID_30M and name != "qa"
        manifest += [
            f"[{name}]",
            f'files = "{pattern}"',
            "scale = 2.75e-5\noffset = -0.2" * is_reflectance,
        ]
    (folder / "layers.toml").write_text("\n".join(manifest))
    return folder


def assets():
    """The same layers, and a few more, under Earth Engine's ids and band names."""
    own, named = layers(), resolve_assets({})

    def collection(names, hour=3, gain=1):
        grid, images = own[names[0]]
        return [
            stored_image(
                grid,
                {named[name].band: gain * own[name][1][date] for name in names},
                stamp(date, hour),
            )
            for date in images
        ]

    fluxes = ["shortwave_down", "shortwave_up"]
    elsewhere = Grid.north_up("EPSG:32633", 500_000, 5e6, 30, 10, 10)
    reflectance = ["qa", "red", "green", "blue", "nir", "swir1", "swir2"]
    far_scene = {named[name].band: np.ones((10, 10)) for name in reflectance}
    return {
        named["red"].id: [
            *collection(reflectance),
            stored_image(elsewhere, far_scene, stamp(datetime.date(2016, 1, 1))),
        ],
        named["pan"].id: collection(["pan"]),
        named["elevation"].id: stored_image(DEGREES, {"elevation": own["elevation"][1][None]}),
        named["land_cover"].id: [stored_image(DEGREES, {"Map": own["land_cover"][1][None]})],
        # Four images a day, whose mean is the local files' value.
        named["shortwave_up"].id: [
            image
            for hour, gain in ((0, 2), (6, 2), (12, 0), (18, 0))
            for image in collection(fluxes, hour, gain)
        ],
        named["peat"].id: stored_image(
            DEGREES, {"classification": np.where(np.indices(DEGREES.shape)[1] < 130, 9, 2)}
        ),
        named["road_distance"].id: ROAD,
        named["city_travel_time"].id: stored_image(
            CLIMATE_GRID, {"accessibility": np.full((3, 3), 75)}
        ),
    }


def write_events(path, rows):
    """Rows are a label, a year, and a row and column of the 30 m grid, then perhaps a split."""
    lines = ["label,year,longitude,latitude,split"]
    lines += [
        ",".join(map(str, (label, year, *place(row, col), *split)))
        for label, year, row, col, *split in rows
    ]
    path.write_text("\n".join(lines))
    return path
