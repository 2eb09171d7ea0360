"""`predict` with a wildfire model."""

import argparse

from wfjax import files
from wfjax.commands.predict.arguments import range_ends, source_for
from wfjax.commands.results import GENERATED
from wfjax.errors import UserError, require
from wfjax.geo.period import Period, parse_date
from wfjax.geo.region import Box
from wfjax.inference.fire_model import FireModel
from wfjax.maps.fire_map import MapFiles, write_map
from wfjax.maps.fire_mapper import FireMapper
from wfjax.progress import say


def map_fire(model: FireModel, args: argparse.Namespace, box: Box | None) -> None:
    out = MapFiles.named(files.absolute(args.out))
    mapper = FireMapper.over(
        model, source_for(model.settings, args), box.as_grid() if box else None
    )
    if args.date is None:
        raise UserError(f"Give --date. The latest that works is {mapper.latest_date()}.")
    dates = [
        mapper.latest_date() if text == "latest" else parse_date(text, "--date")
        for text in range_ends(args.date)
    ]
    require(period := Period(dates[0], dates[-1]), f"--date runs backwards, from {period}.")
    write_map(mapper, period, out, args.window, calibrated=not args.uncalibrated)
    if not args.uncalibrated and model.calibration.fitted_on != "maps":
        say(f"This model is calibrated on {model.calibration.fitted_on}; see docs/prediction.md.")
    if model.generated or mapper.source.generated:
        say(GENERATED)
    say(f"Map: {out.geotiff}\nPreview: {out.preview}\nHighest risk: {out.top_areas}")
