"""Which dates a collection has. Asking first means that no request meets an empty day."""

import threading

from etils import epath

from wfjax import files
from wfjax.geo.period import Date, Period
from wfjax.geo.region import Box
from wfjax.settings.assets import Asset
from wfjax.sources.earth_engine import cache, client
from wfjax.sources.earth_engine.connection import Connection
from wfjax.threads import map_ahead

# Layers of one collection share a listing.
_listing: dict[str, threading.Lock] = {}


def image_dates(
    connection: Connection, folder: epath.Path, asset: Asset, period: Period, box: Box | None
) -> list[Date]:
    """Keeps listings in `folder`: with no `box`, of whole years, which other periods reuse."""

    def listed(span: Period) -> list[Date]:
        path = folder / f"{span.first.year}_{files.digest([asset.id, span, repr(box)])}.txt"
        with _listing.setdefault(path.name, threading.Lock()):
            dates = _kept(path, min(span.last, period.last))
            if dates is None:
                dates = sorted(
                    {each.date() for each in client.time_stamps(connection, asset, span, box)}
                )
                lines = [str(date) for date in (cache.today(), *dates)]
                files.write_whole(path, "\n".join([files.digest(lines), *lines]).encode())
        return dates

    years = range(period.first.year, period.last.year + 1)
    spans = [period] if box else [Period(Date(year, 1, 1), Date(year, 12, 31)) for year in years]
    return [
        date
        for dates in map_ahead(listed, spans, client.CONCURRENT_REQUESTS)
        for date in dates
        if date in period
    ]


def _kept(path: epath.Path, last_needed: Date) -> list[Date] | None:
    """The file holds a checksum, the day of fetching, then the dates."""
    text = path.read_bytes().decode(errors="replace") if path.exists() else ""
    checksum, *lines = text.split("\n")
    if checksum != files.digest(lines):
        return None
    fetched_on, *dates = map(Date.fromisoformat, lines)
    return dates if cache.is_current(last_needed, fetched_on) else None
