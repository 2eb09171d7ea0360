"""Which dates a collection has. Asking first means that no request meets an empty day."""

import threading

from etils import epath

from wfjax import files
from wfjax.geo.period import Date, Period
from wfjax.settings.assets import Asset
from wfjax.sources.earth_engine import cache, client
from wfjax.sources.earth_engine.connection import Connection
from wfjax.threads import map_ahead

# Layers of one collection share a listing.
_listing: dict[str, threading.Lock] = {}


def image_dates(
    connection: Connection, folder: epath.Path, asset: Asset, period: Period
) -> list[Date]:
    """Lists whole years, and keeps them in `folder`, so that other periods can reuse them."""

    def of_year(year: int) -> list[Date]:
        whole = Period(Date(year, 1, 1), Date(year, 12, 31))
        path = folder / f"{files.digest(asset.id)}_{year}.txt"
        with _listing.setdefault(path.name, threading.Lock()):
            dates = _kept(path, min(whole.last, period.last))
            if dates is None:
                dates = sorted(
                    {each.date() for each in client.time_stamps(connection, asset, whole)}
                )
                lines = [str(date) for date in (cache.today(), *dates)]
                files.write_whole(path, "\n".join([files.digest(lines), *lines]).encode())
        return dates

    years = map_ahead(
        of_year, range(period.first.year, period.last.year + 1), client.CONCURRENT_REQUESTS
    )
    return [date for dates in years for date in dates if date in period]


def _kept(path: epath.Path, last_needed: Date) -> list[Date] | None:
    """The file holds a checksum, the day of fetching, then the dates."""
    checksum, *lines = (
        path.read_bytes().decode(errors="replace").split("\n") if path.exists() else [""]
    )
    if checksum != files.digest(lines):
        return None
    fetched_on, *dates = map(Date.fromisoformat, lines)
    return dates if cache.is_current(last_needed, fetched_on) else None
