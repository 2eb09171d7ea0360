"""Next Day Wildfire Spread (Huot et al. 2022): today's fire and layers predict tomorrow's fire."""

from ml_collections import ConfigDict

from wfjax.geo.channels import PAPER_CHANNELS, PREVIOUS_FIRE
from wfjax.presets import wildfire
from wfjax.presets.base import default_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    if "demo" in variant.split(","):
        # The release cannot be generated, but its task can.
        config = wildfire.paper_config(variant, input_days=1, label_days=1, skips=True)
        config.data.channels = (*PAPER_CHANNELS, PREVIOUS_FIRE)
        return config
    config = default_config("next_day_wildfire_spread")
    config.model.widths = (32, 64, 128)
    config.task.flips = True
    config.task.rotations = True
    config.train.batch_size = 32
    config.train.epochs = 50
    config.train.learning_rate = 1e-3
    config.train.schedule = "cosine"
    return with_variant(config, variant, {"demo": {}})
