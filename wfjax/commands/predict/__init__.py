"""Map the chance of fire, or classify the drivers of forest loss, with a trained model."""

import argparse

from wfjax import process
from wfjax.commands.predict.arguments import refuse
from wfjax.errors import UserError, require
from wfjax.experiment.config import ASSETS_PREFIX
from wfjax.geo.region import Box

EXAMPLE = "wfjax predict --workdir=runs/daily_unet --source=ee:PROJECT --date=latest --out=fire.tif"

_FIRE_FLAGS = ("date", "window", "uncalibrated")
_DRIVER_FLAGS = ("regions", "year", "radius_m", "pixels", "all_forest", "min_area_ha")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workdir", required=True, metavar="DIR", help="a run's folder, or its model/")
    add("--source", required=True, help="ee:CLOUD_PROJECT, a folder, or demo")
    add("--out", required=True, metavar="FILE", help="fire: .tif; drivers: .gpkg, .geojson, .csv")
    add("--bbox", metavar="W,S,E,N", help="degrees; for drivers, where to find patches of loss")
    add("--data_dir", metavar="DIR", help="where Earth Engine's pixels are cached")
    add = parser.add_argument_group("fire").add_argument
    add("--date", help="YYYY-MM-DD, FIRST..LAST or latest")
    add("--window", type=int, metavar="PIXELS", help="a smaller one takes less memory")
    add("--uncalibrated", action="store_true", help="keep the network's own probabilities")
    add = parser.add_argument_group("drivers").add_argument
    add("--regions", metavar="FILE", help="polygons or points: CSV, or any vector format")
    add("--year", help="of the loss, if the file has none; FIRST..LAST with --bbox")
    add("--radius_m", type=float, metavar="M", help="of a disc around each point")
    add("--pixels", metavar="FILE", help="also write each 15 m pixel's driver, as a .tif")
    add("--all_forest", action="store_true", help="take patches outside primary forest too")
    add("--min_area_ha", type=float, metavar="HA", help="leave out smaller patches")


def run(args: argparse.Namespace) -> None:
    require(
        all(key.startswith(ASSETS_PREFIX) for key in args.overrides),
        "A trained model's settings are fixed. Only --config.data.assets... can change.",
    )
    box = None if args.bbox is None else Box.parse(args.bbox, "--bbox")

    from wfjax.commands.predict.drivers import classify_drivers
    from wfjax.commands.predict.fire import map_fire
    from wfjax.inference.driver_model import DriverModel
    from wfjax.inference.fire_model import FireModel
    from wfjax.inference.loading import load
    from wfjax.training.compilation import cache_compilations

    cache_compilations()
    model = load(args.workdir)
    with process.unwinding_on_sigterm():
        if isinstance(model, FireModel):
            refuse(args, _DRIVER_FLAGS, "a wildfire model")
            map_fire(model, args, box)
        elif isinstance(model, DriverModel):
            refuse(args, _FIRE_FLAGS, "a driver model")
            classify_drivers(model, args, box)
        else:
            raise UserError(f"{args.workdir} holds a land cover model. Use it through wfjax.load.")
