"""One day's layers predict the next week's fire, with a residual U-Net."""

from ml_collections import ConfigDict

from wfjax.presets import wildfire


def get_config(variant: str = "") -> ConfigDict:
    return wildfire.paper_config(variant, input_days=1, label_days=7, skips=True)
