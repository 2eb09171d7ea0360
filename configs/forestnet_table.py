"""For `wfjax sweep`: Table 2 of Irvin et al. (2020), beside its published test scores."""

from ml_collections import ConfigDict

from wfjax.reports.published import FORESTNET

# The paper's label, the config, and which of its baselines.
ROWS = (
    ("RF, visible", "forestnet_baselines:rf", "random_forest/region/visible"),
    ("RF, with aux", "forestnet_baselines:rf", "random_forest/region/visible + aux"),
    ("CNN", "forestnet:cnn", ""),
    ("CNN + SDA", "forestnet:sda", ""),
    ("CNN + SDA + PT", "forestnet:pt", ""),
    ("CNN + SDA + PT, with aux", "forestnet:", ""),
)


def get_config(variant: str = "") -> ConfigDict:
    rows = [
        {
            "label": label,
            "config": f"{config},{variant}",
            "baseline": baseline,
            "published": FORESTNET[label],
        }
        for label, config, baseline in ROWS
    ]
    return ConfigDict({"sweep": {"rows": rows, "seeds": 1 if variant == "demo" else 10}})
