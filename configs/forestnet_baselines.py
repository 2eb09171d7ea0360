"""The six scikit-learn baselines of Irvin et al. (2020): Table A3, and Table 2's first rows."""

import dataclasses

from ml_collections import ConfigDict

from wfjax.presets import forest
from wfjax.presets.base import default_config, with_variant
from wfjax.settings.forest import BaselineSettings

RANDOM_FOREST = {"model.classifiers": ("random_forest",), "model.units": ("region",)}
DEMO = forest.DEMO_DRIVER_DATA | {"model.pixels_per_event": 2}


def get_config(variant: str = "") -> ConfigDict:
    config = default_config("forestnet")
    config.model = ConfigDict(dataclasses.asdict(BaselineSettings())).lock()
    return with_variant(config, variant, {"demo": DEMO, "rf": RANDOM_FOREST})
