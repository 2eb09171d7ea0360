"""Every call to Earth Engine. The server only selects, averages and packs; the rest is local."""

import dataclasses
import datetime
import random
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import ee
import google.auth.exceptions
import googleapiclient.errors
import numpy as np
import requests

from wfjax.errors import UserError, require
from wfjax.geo.grid import Grid
from wfjax.geo.period import Date, Period, days
from wfjax.geo.region import Box
from wfjax.settings.assets import Asset
from wfjax.sources.earth_engine.connection import Connection, TooLargeError
from wfjax.sources.earth_engine.packing import Packing

# A project may have 40 requests in flight. This leaves room for the three tasks to build at once.
CONCURRENT_REQUESTS = 12
_TIME = "system:time_start"
# A pixel farther than this from any of a table's features is missing.
_SEARCH_RADIUS_M = 100_000
_FIRST_BACKOFF_S = 0.5
_LONGEST_BACKOFF_S = 60.0

_in_flight = threading.BoundedSemaphore(CONCURRENT_REQUESTS)
# The `ee` library has one connection a process.
_connecting = threading.Lock()
_connected: Connection | None = None


@dataclasses.dataclass(frozen=True)
class Description:
    """The first image's bands and projection, and the time stamp of the collection's last."""

    bands: list[str]
    crs: str
    latest: datetime.datetime | None


def time_stamps(
    connection: Connection, asset: Asset, period: Period, box: Box | None
) -> list[datetime.datetime]:
    stamps: Any = _call(
        connection, lambda: _during(asset, period, box).aggregate_array(_TIME).getInfo()
    )
    return sorted(map(_as_time, stamps))


def describe(connection: Connection, asset: Asset, date: Date | None) -> Description:
    def ask() -> Any:
        image = ee.Image(_pieces(asset, date, None).first())
        latest = ee.ImageCollection(asset.id).aggregate_max(_TIME) if date else 0
        return ee.List([image.bandNames(), image.select(0).projection().crs(), latest]).getInfo()

    bands, crs, latest = _call(connection, ask)
    return Description(bands, crs, _as_time(latest) if latest else None)


def pixels(
    connection: Connection, packing: Packing, dates: Sequence[Date | None], grid: Grid
) -> list[np.ndarray]:
    """One request for a layer's packed images. Raises TooLargeError if it should be split."""
    names = tuple(f"b{index}" for index in range(len(dates)))
    t, box = grid.transform, Box.around(grid) if packing.layer.in_scenes else None
    request = {
        "fileFormat": "NUMPY_NDARRAY",
        "grid": {
            "crsCode": grid.crs,
            "dimensions": {"width": grid.width, "height": grid.height},
            "affineTransform": {
                "scaleX": t.a, "shearX": t.b, "translateX": t.c,
                "shearY": t.d, "scaleY": t.e, "translateY": t.f,
            },
        },
    }  # fmt: skip

    def ask() -> Any:
        stack = ee.ImageCollection([_image(packing.asset, date, box) for date in dates]).toBands()
        return ee.data.computePixels(
            request | {"expression": _packed(stack.rename(names), packing)}
        )

    bands = _call(connection, ask)
    require(
        bands.dtype.names == names and bands.shape == grid.shape,
        f"Earth Engine sent other pixels of {packing.asset.id} than were asked for. Run again.",
    )
    return [bands[name].astype(packing.dtype, copy=False) for name in names]


def _as_time(milliseconds: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC)


def _during(asset: Asset, period: Period, box: Box | None) -> ee.ImageCollection:
    """By a range of days, because products stamp their images at different hours."""
    images = ee.ImageCollection(asset.id).filterDate(str(period.first), str(period.last + days(1)))
    return images.filterBounds(ee.Geometry.Rectangle(dataclasses.astuple(box))) if box else images


def _pieces(asset: Asset, date: Date | None, box: Box | None) -> ee.ImageCollection:
    """The images that together make one of a layer's."""
    if asset.type == "image":
        return ee.ImageCollection([ee.Image(asset.id)])
    if asset.type == "table":
        return ee.ImageCollection([ee.FeatureCollection(asset.id).distance(_SEARCH_RADIUS_M)])
    return _during(asset, Period(date, date), box) if date else ee.ImageCollection(asset.id)


def _image(asset: Asset, date: Date | None, box: Box | None) -> ee.Image:
    pieces = _pieces(asset, date, box)
    image = (pieces.mean() if asset.daily == "mean" else pieces.mosaic()).select(asset.band)
    if not asset.average:
        return image
    # Joining forgets the projection whose pixels are to be averaged.
    image = image.setDefaultProjection(pieces.first().select(asset.band).projection())
    # Past 64 pixels each, `bestEffort` starts from the asset's pyramid instead of failing.
    return image.reduceResolution(ee.Reducer.mean(), bestEffort=True)


def _packed(image: ee.Image, packing: Packing) -> ee.Image:
    scale, offset = packing.from_stored
    if (scale, offset) != (1, 0):
        image = image.toDouble().multiply(scale).add(offset)
    if packing.limits:
        image = image.round().clamp(*packing.limits)
    image = image.unmask(packing.missing, sameFootprint=False)
    return {
        "uint8": image.toUint8,
        "uint16": image.toUint16,
        "int16": image.toInt16,
        "float32": image.toFloat,
    }[packing.dtype.name]()


def _call[T](connection: Connection, ask: Callable[[], T]) -> T:
    """Connects if need be, and tries again after failures that may pass."""
    for attempt in range(connection.attempts):
        if attempt:
            time.sleep(random.uniform(0, min(_FIRST_BACKOFF_S * 2**attempt, _LONGEST_BACKOFF_S)))
        connected = False
        try:
            _connect(connection)
            connected = True
            with _in_flight:
                return ask()
        except (ee.EEException, googleapiclient.errors.HttpError) as error:
            # The library keeps the status only on the error that it translated.
            response = getattr(error, "resp", None) or getattr(error.__context__, "resp", None)
            status, failure = getattr(response, "status", None), str(error)
            refusal = connection.refusal(status, failure)
            if isinstance(refusal, TooLargeError) or not status or (status < 500 and status != 429):
                raise refusal from error
        except google.auth.exceptions.RefreshError as error:
            raise connection.refusal(401, str(error)) from error
        except TimeoutError as error:
            failure = f"no answer within {connection.deadline_s:g} s"
            if connected and attempt:
                raise TooLargeError(
                    f"Earth Engine gave {failure}, even to a small request."
                ) from error
        except (OSError, google.auth.exceptions.TransportError) as error:
            failure = f"the connection failed with {type(error).__name__}"
    raise UserError(
        f"{connection.endpoint} failed {connection.attempts} times ({failure[:200].rstrip('.')}). "
        "Check the network and the project's quota, then run again: what was fetched is kept."
    )


def _connect(connection: Connection) -> None:
    global _connected
    with _connecting:
        if connection == _connected and ee.data.is_initialized():
            return
        _connected = None
        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=CONCURRENT_REQUESTS))
        # A stand-in gets no credentials and is reached through no proxy.
        session.trust_env = not connection.is_loopback
        # `Initialize` would fetch this list from another host, with no timeout and no switch.
        ee.deprecation._FetchDataCatalogStac = dict
        ee.Reset()
        # Retries are ours, so that a request that times out is split rather than repeated.
        ee.data.setMaxRetries(0)
        ee.Initialize(
            credentials=None if connection.is_loopback else "persistent",
            url=connection.endpoint,
            project=connection.project or None,
            # Unlike `setDeadline`, this also covers the requests of `Initialize` itself.
            http_transport=ee._cloud_api_utils._Http(session, connection.deadline_s),
        )
        _connected = connection
