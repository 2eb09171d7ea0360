"""For `wfjax sweep`: Table 1 of Huot et al. (2020), beside its published test scores."""

from ml_collections import ConfigDict

from wfjax.reports.published import WILDFIRE


def get_config(variant: str = "") -> ConfigDict:
    rows = [{"config": f"{name}:{variant}", "published": each} for name, each in WILDFIRE.items()]
    return ConfigDict({"sweep": {"rows": rows}})
