"""Where pixels come from."""

from wfjax.sources.base import RasterSource

DEMO = "demo"


def open_source(address: str, *, seed: int = 0) -> RasterSource:
    """Opens what `--source` names: `demo`, or a folder with a layers.toml."""
    # Each source is imported on use, so that none needs another's libraries.
    if address == DEMO:
        from wfjax.sources.demo.source import DemoSource

        return DemoSource(seed)
    from wfjax.sources.local.source import LocalSource

    return LocalSource(address)
