"""For `wfjax sweep`: Table 1 of Huot et al. (2020), beside its published test scores."""

from ml_collections import ConfigDict

SCORES = ("roc_auc", "precision", "recall", "iou")
PUBLISHED = {
    "daily_autoencoder": (0.83, 0.53, 0.12, 0.52),
    "daily_unet": (0.72, 0.29, 0.08, 0.52),
    "weekly_autoencoder": (0.55, 0.30, 0.05, 0.50),
    "weekly_unet": (0.54, 0.29, 0.05, 0.50),
    "seq_autoencoder": (0.58, 0.49, 0.05, 0.51),
    "seq_unet": (0.60, 0.48, 0.03, 0.50),
}


def get_config(variant: str = "") -> ConfigDict:
    rows = [
        {"config": f"{name}:{variant}", "published": dict(zip(SCORES, scores, strict=True))}
        for name, scores in PUBLISHED.items()
    ]
    return ConfigDict({"sweep": {"rows": rows}})
