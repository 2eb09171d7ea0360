"""The papers' own test scores."""

from typing import Any

Rows = dict[str, dict[str, float]]

# Table 1 of Huot et al. (2020), by config. Its IoU is near our `mean_iou`.
WILDFIRE: Rows = {
    name: dict(zip(("roc_auc", "precision", "recall", "mean_iou"), scores, strict=True))
    for name, scores in {
        "daily_autoencoder": (0.83, 0.53, 0.12, 0.52),
        "daily_unet": (0.72, 0.29, 0.08, 0.52),
        "weekly_autoencoder": (0.55, 0.30, 0.05, 0.50),
        "weekly_unet": (0.54, 0.29, 0.05, 0.50),
        "seq_autoencoder": (0.58, 0.49, 0.05, 0.51),
        "seq_unet": (0.60, 0.48, 0.03, 0.50),
    }.items()
}
# Table 2 of Irvin et al. (2020).
FORESTNET: Rows = {
    name: {"macro_f1": macro_f1, "accuracy": accuracy}
    for name, (macro_f1, accuracy) in {
        "RF, visible": (0.44, 0.49),
        "RF, with aux": (0.62, 0.67),
        "CNN": (0.70, 0.78),
        "CNN + SDA": (0.73, 0.78),
        "CNN + SDA + PT": (0.74, 0.80),
        "CNN + SDA + PT, with aux": (0.75, 0.80),
    }.items()
}
# Huot et al. (2022), as later papers quote it.
_FIRE_SPREAD: Rows = {
    "persistence": {"average_precision": 0.115},
    "the authors' network": {"average_precision": 0.284},
}
_FORESTNET_TEST_EVENTS = 668
# Samples of the fire spread release are about, and are far smaller than this.
_FIRE_SPREAD_TILES = 10_000


def for_dataset(name: str, metadata: dict[str, Any]) -> Rows:
    """Nothing for any other data, on which the scores would not compare."""
    builder, _, config = name.partition("/")
    splits = metadata["splits"]
    if builder == "wildfire_likelihood" and config in ("daily", "weekly", "sequence"):
        return {row: scores for row, scores in WILDFIRE.items() if row[:3] == config[:3]}
    if builder == "next_day_wildfire_spread" and splits["train"]["tiles"] > _FIRE_SPREAD_TILES:
        return _FIRE_SPREAD
    is_drivers = builder in ("forestnet", "forest_loss_drivers")
    if is_drivers and sum(splits.get("test", {}).values()) == _FORESTNET_TEST_EVENTS:
        return FORESTNET
    return {}
