"""Saved models with random weights, which take no training to make."""

import jax
import jax.numpy as jnp
import numpy as np

from wfjax.geo.channels import PAPER_CHANNELS, layer_of
from wfjax.inference.calibration import Calibration
from wfjax.inference.saved import SavedModel
from wfjax.settings.spec import Spec
from wfjax.tasks.assembly import assemble

# The mean and deviation of each layer of `rasters.World`.
STATISTICS = dict(
    zip(
        PAPER_CHANNELS,
        [
            (1000, 600),
            (0, 2),
            (0.45, 0.3),
            (10, 6),
            (0.006, 0.002),
            (180, 90),
            (5, 2),
            (10, 3),
            (29, 5),
            (50, 25),
        ],
        strict=True,
    )
)


def fire_model(channels=PAPER_CHANNELS, days=1, widths=(4, 4), skips=True, **data):
    config = {
        "data": {"name": "wildfire_likelihood", "channels": channels, "input_days": days} | data,
        "model": {"widths": widths, "recurrent": days > 1, "skips": skips},
    }
    metadata = {
        "channels": [
            {"name": name, "unit": layer_of(name).unit}
            | dict(zip(("mean", "std"), STATISTICS.get(name, (0, 1)), strict=True))
            for name in channels
        ],
        "layers": {name: {"static": name == "elevation"} for name in channels},
        "splits": {"train": {"fire_pixels": 1, "labelled_pixels": 9}},
        "source": {"generated": False},
    }
    spec = Spec.from_dict(config)
    module, _ = assemble(spec, metadata, jnp.float32)
    features = 2 * len(channels) + ("wind_direction" in channels)
    sample = jnp.zeros((1, *[days] * (days > 1), 8, 8, features))
    random = np.random.default_rng(0)
    variables = jax.tree.map(
        lambda each: random.normal(0, np.prod(each.shape[:-1]) ** -0.5, each.shape).astype("f"),
        jax.eval_shape(module.init, jax.random.key(0), sample),
    )
    return SavedModel(spec, "made up", metadata, 0, variables, Calibration(1, 0, 0.5, "maps"))
