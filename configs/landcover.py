"""Land cover from Landsat 8 composites: the pre-training of Irvin et al. (2020)."""

from ml_collections import ConfigDict

from wfjax.presets import forest
from wfjax.presets.base import with_variant

DEMO = (
    forest.DEMO_DATA
    | forest.DEMO_NETWORK
    | {
        "data.year": 2017,
        "data.event_size": 80,
        "data.max_tiles": 120,
        "model.dropout_rate": 0.0,
        "train.learning_rate": 0.01,
        "train.steps": 320,
        "train.evaluate_every_steps": 80,
    }
)


def get_config(variant: str = "") -> ConfigDict:
    config = forest.network_config("land_cover")
    config.task.loss = "cross_entropy"
    config.train.epochs = 20
    return with_variant(config, variant, {"demo": DEMO})
