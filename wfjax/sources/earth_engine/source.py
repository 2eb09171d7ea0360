"""The source for Earth Engine: each layer is fetched once, and tiles are cut from the cache."""

import dataclasses
import functools
import itertools
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from etils import epath

from wfjax import files
from wfjax.errors import require, suggest
from wfjax.geo.grid import LONLAT, Grid, Window, window_over
from wfjax.geo.layers import Kind, layer_named
from wfjax.geo.period import Date, Period
from wfjax.geo.region import CONTIGUOUS_US, Box, landsat_crs
from wfjax.geo.resample import Raster
from wfjax.progress import progress
from wfjax.settings.assets import Asset, resolve_assets
from wfjax.sources.base import FetchCost, Images, LayerInfo, RasterSource
from wfjax.sources.earth_engine import client
from wfjax.sources.earth_engine.batching import CHUNK_SIZE, Request, chunks_under, plan_requests
from wfjax.sources.earth_engine.cache import DamagedEntryError, LayerCache
from wfjax.sources.earth_engine.calendar import image_dates
from wfjax.sources.earth_engine.connection import Connection, TooLargeError
from wfjax.sources.earth_engine.packing import Packing
from wfjax.sources.reader import checked
from wfjax.threads import map_ahead

PAPER_PERIOD = Period(Date(2012, 1, 1), Date(2020, 12, 31))

# Cautious guesses at what compression leaves. Fire masks are a few classes in large patches.
_COMPRESSED_SHARE = dict.fromkeys(Kind, 0.7) | {Kind.FIRE: 0.15, Kind.CLASSES: 0.15}
# A changed unit shows in any sample of pixels.
_CHECKED_PIXELS = 1 << 18

# A packing works out its grid once.
_shared_packing = functools.cache(Packing)


class EarthEngineSource(RasterSource):
    """The default region and period are the wildfire paper's."""

    kind = "ee"
    threads = client.CONCURRENT_REQUESTS
    range_advice = "The asset's unit may have changed. Set its scale or unit in data.assets."

    def __init__(
        self, connection: Connection, assets: Mapping[str, Asset], cache_dir: epath.Path
    ) -> None:
        self._connection, self._cache_dir = connection, cache_dir
        self._assets = assets
        self._caches: dict[Packing, LayerCache] = {}
        self._opening, self._filling = threading.Lock(), threading.Lock()

    @classmethod
    def open(cls, project: str, assets: Mapping[str, Any], data_dir: str | None) -> Self:
        """Contacts no one."""
        default = files.downloads_dir(data_dir) / "earth_engine"
        cache_dir = files.absolute(os.environ.get("WFJAX_EE_CACHE") or default)
        return cls(Connection.from_environment(project), resolve_assets(assets), cache_dir)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._connection, self._assets, self._cache_dir)

    def for_checkup(self, scratch: epath.Path) -> Self:
        impatient = dataclasses.replace(self._connection, deadline_s=12, attempts=2)
        return type(self)(impatient, self._assets, scratch)

    def identity(self, layers: Sequence[str]) -> Any:
        assets = {layer: dataclasses.asdict(self._asset(layer)) for layer in layers}
        return {"provider": self._connection.provider, "assets": assets}

    def footprint(self) -> Grid:
        return CONTIGUOUS_US

    def period(self) -> Period:
        return PAPER_PERIOD

    def info(self, layer: str) -> LayerInfo:
        asset = self._asset(layer)
        unit = layer_named(layer).unit or asset.unit
        return LayerInfo(
            f"{asset.id}, band {asset.band}", unit, asset.type != "collection", asset.window_days
        )

    def dates(self, layer: str, period: Period, area: Grid | None = None) -> list[Date]:
        if self.info(layer).static:
            return []
        folder = self._cache_dir / self._connection.provider / "dates"
        box = Box.around(area) if area and layer_named(layer).in_scenes else None
        return image_dates(self._connection, folder, self._asset(layer), period, box)

    def read(self, layer: str, date: Date | None, area: Grid) -> Raster | None:
        packing = self._packing(layer, area)
        window = window_over(packing.grid, area)
        if window is None:
            return None
        inner = Window(window.row % CHUNK_SIZE, window.col % CHUNK_SIZE, *window[2:])
        packed = self._chunks(packing, date, chunks_under(window))[inner.slices]
        return Raster(packing.unpack(packed), packing.grid.crop(window))

    def fetch_cost(self, images: Images, area: Grid) -> FetchCost:
        requests = self._requests(images, area)
        return FetchCost(
            len(requests),
            download_bytes=sum(each.size_bytes for each in requests),
            disk_bytes=round(
                sum(r.size_bytes * _COMPRESSED_SHARE[r.packing.layer.kind] for r in requests)
            ),
            folder=self._cache_dir,
        )

    def fetch(self, images: Images, area: Grid) -> None:
        requests = self._requests(images, area)
        done = map_ahead(self._download, requests, client.CONCURRENT_REQUESTS)
        brief = len(requests) <= client.CONCURRENT_REQUESTS
        for _ in progress(done, "Fetching", "requests", total=len(requests), disable=brief):
            pass

    def inspect(self, layer: str, date: Date | None) -> list[str]:
        asset = self._asset(layer)
        found = client.describe(self._connection, asset, date)
        require(
            asset.band in found.bands,
            f"{asset.id} has no band {asset.band}. Set data.assets.{layer}. "
            f"{suggest(asset.band, found.bands)}",
        )
        return [found.crs, *([f"latest {found.latest:%Y-%m-%d %H:%M} UTC"] if found.latest else [])]

    def _asset(self, layer: str) -> Asset:
        key = f"--config.data.assets.{layer}"
        require(
            layer in self._assets,
            f"No asset is set for layer {layer}. Give {key}.id and {key}.band.",
        )
        return self._assets[layer]

    def _packing(self, layer: str, area: Grid) -> Packing:
        asset = self._asset(layer)
        crs = landsat_crs(float(area.centre(LONLAT)[0])) if asset.utm_pixel_m else LONLAT
        return _shared_packing(layer_named(layer), asset, crs)

    def _cache(self, packing: Packing) -> LayerCache:
        with self._opening:
            if packing not in self._caches:
                recipe = files.digest(
                    [dataclasses.asdict(packing.asset), packing.layer.step, packing.crs]
                )
                folder = (
                    self._cache_dir / self._connection.provider / f"{packing.layer.name}_{recipe}"
                )
                self._caches[packing] = LayerCache(folder, packing)
            return self._caches[packing]

    def _missing(
        self, packing: Packing, dates: Sequence[Date | None], chunks: Window
    ) -> list[Request]:
        cache = self._cache(packing)
        return plan_requests(packing, chunks, {date: cache.held(date) for date in dates})

    def _requests(self, images: Images, area: Grid) -> list[Request]:
        """Layers take turns, so that a fault in any of them shows within the first few requests."""
        by_layer = [
            self._missing(packing, dates, chunks_under(window))
            for layer, dates in images.items()
            if (window := window_over((packing := self._packing(layer, area)).grid, area))
        ]
        return [request for turn in itertools.zip_longest(*by_layer) for request in turn if request]

    def _chunks(self, packing: Packing, date: Date | None, chunks: Window) -> np.ndarray:
        """Reads from the cache, first fetching whatever it lacks or has lost."""
        cache, repaired = self._cache(packing), set()
        while True:
            try:
                if (packed := cache.read(date, chunks)) is not None:
                    return packed
                needed = chunks
            except DamagedEntryError as damage:
                path, needed = damage.entry.path, damage.entry.chunks
                require(path not in repaired, f"{path} does not read back. Check that disk.")
                repaired.add(path)
                cache.discard(damage.entry)
            with self._filling:
                for request in self._missing(packing, [date], needed):
                    self._download(request)

    def _download(self, request: Request) -> None:
        packing, grid = request.packing, request.grid
        try:
            images = client.pixels(self._connection, packing, request.dates, grid)
        except TooLargeError:
            if not (halves := request.halves()):
                raise
            for half in halves:
                self._download(half)
            return
        stride = 1 + int(np.sqrt(grid.height * grid.width / _CHECKED_PIXELS))
        for date, packed in zip(request.dates, images, strict=True):
            checked(packing.unpack(packed[::stride, ::stride]), packing.layer, date, self)
            self._cache(packing).write(date, request.chunks, packed)
