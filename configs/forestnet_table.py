"""For `wfjax sweep`: Table 2 of Irvin et al. (2020), beside its published test scores."""

from ml_collections import ConfigDict

# The label, the config, which of its baselines, and the published accuracy and macro F1.
ROWS = (
    ("RF, visible", "forestnet_baselines:rf", "random_forest/region/visible", 0.49, 0.44),
    ("RF, with aux", "forestnet_baselines:rf", "random_forest/region/visible + aux", 0.67, 0.62),
    ("CNN", "forestnet:cnn", "", 0.78, 0.70),
    ("CNN + SDA", "forestnet:sda", "", 0.78, 0.73),
    ("CNN + SDA + PT", "forestnet:pt", "", 0.80, 0.74),
    ("CNN + SDA + PT, with aux", "forestnet:", "", 0.80, 0.75),
)


def get_config(variant: str = "") -> ConfigDict:
    rows = [
        {
            "label": label,
            "config": f"{config},{variant}",
            "baseline": baseline,
            "published": {"macro_f1": macro_f1, "accuracy": accuracy},
        }
        for label, config, baseline, accuracy, macro_f1 in ROWS
    ]
    return ConfigDict({"sweep": {"rows": rows, "seeds": 1 if variant == "demo" else 10}})
