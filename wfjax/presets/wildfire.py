"""The rows of Table 1 in Huot et al. (2020)."""

from ml_collections import ConfigDict

from wfjax.presets.base import default_config, with_variant
from wfjax.settings.wildfire import WIDTH_SCHEMES

# Section 3.3.
PAPER_GRID = (
    ("model.widths", WIDTH_SCHEMES),
    ("train.batch_size", (32, 64, 128, 256)),
    ("train.learning_rate", (1e-2, 1e-3, 1e-4)),
    ("task.fire_weight", (1, 1.5, 2, 3, 5, 10)),
)
_DEMO_GRID = (("task.fire_weight", (1, 3)),)
_DEMO = {
    "source": "demo",
    "data.tile_size": 32,
    "model.widths": (16, 32, 32),
    "task.flips": True,
    "task.rotations": True,
    "train.batch_size": 16,
    "train.steps": 200,
    "train.learning_rate": 2e-3,
    "train.schedule": "cosine",
    "train.evaluate_every_steps": 50,
    "train.log_every_steps": 10,
}


def paper_config(variant: str, *, input_days: int, label_days: int, skips: bool) -> ConfigDict:
    config = default_config("wildfire_likelihood")
    config.data.input_days = input_days
    config.data.label_days = label_days
    config.model.skips = skips
    config.model.recurrent = input_days > 1
    # Daily labels give several times the tiles, so the fire season is enough for them.
    first, last = ("05-01", "10-31") if label_days == 1 else ("01-01", "12-31")
    season = {"data.start": f"2020-{first}", "data.end": f"2020-{last}"}
    with config.unlocked():
        config.sweep = {"grid": _DEMO_GRID if "demo" in variant else PAPER_GRID}
    return with_variant(config, variant, {"demo": _DEMO | season})
