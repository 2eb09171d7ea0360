"""What the forest configs share."""

from ml_collections import ConfigDict

from wfjax.presets.base import default_config

DEMO_DATA = {"source": "demo", "events": "demo", "data.image_size": 80}
DEMO_DRIVER_DATA = DEMO_DATA | {
    "data.site_layers": ("peat", "road_distance"),
    "data.climate_layers": ("rain_rate",),
    "data.climate_years": 1,
}
DEMO_NETWORK = {
    "model.backbone": "resnet_tiny",
    "model.decoder_width": 16,
    "task.crop_size": 64,
    "train.steps": 120,
    "train.learning_rate": 3e-3,
    "train.evaluate_every_steps": 40,
    "train.log_every_steps": 10,
}


def network_config(dataset_name: str) -> ConfigDict:
    """The paper gives no final hyperparameters. These are common choices for such networks."""
    config = default_config(dataset_name)
    config.train.batch_size = 16
    config.train.learning_rate = 1e-3
    config.train.schedule = "cosine"
    config.train.weight_decay = 0.05
    return config
