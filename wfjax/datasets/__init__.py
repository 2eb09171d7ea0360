"""TFDS builders. Importing this package registers them with `tfds.builder` and `tfds.load`."""

from wfjax.datasets.builder import Builder
from wfjax.datasets.forest.land_cover import LandCover
from wfjax.datasets.forest.rebuilt import ForestLossDrivers
from wfjax.datasets.forest.release import Forestnet
from wfjax.datasets.ndws import NextDayWildfireSpread
from wfjax.datasets.wildfire.builder import WildfireLikelihood

BUILDERS: dict[str, type[Builder]] = {
    builder.name: builder
    for builder in (
        WildfireLikelihood,
        NextDayWildfireSpread,
        Forestnet,
        ForestLossDrivers,
        LandCover,
    )
}
