"""The release's pickled regions, read without running anything that the file names."""

import io
import pickle
from typing import Any

import shapely

from wfjax.errors import UserError
from wfjax.geo.shapes import polygons_of

_MAX_BYTES = 50_000_000


class _Wkb:
    """Stands in for a geometry. Shapely 1 passes its WKB as state, and Shapely 2 as an argument."""

    def __init__(self, wkb: bytes = b"") -> None:
        self.wkb = wkb

    def __setstate__(self, wkb: bytes) -> None:
        self.wkb = wkb


_STAND_INS = {
    ("shapely.geometry.polygon", "Polygon"): _Wkb,
    ("shapely.geometry.multipolygon", "MultiPolygon"): _Wkb,
    ("shapely.geometry.collection", "GeometryCollection"): _Wkb,
    ("shapely.io", "from_wkb"): _Wkb,
    # How protocol 2 and older spell bytes.
    ("_codecs", "encode"): lambda text, encoding: text.encode("latin-1"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
        # A fresh function, since a pickle can set attributes on whatever it is handed.
        return lambda *arguments: _STAND_INS[module, name](*arguments)  # type: ignore[operator]


def read_region(content: bytes, name: str) -> shapely.Geometry:
    try:
        loaded = _Unpickler(io.BytesIO(content[:_MAX_BYTES]), encoding="bytes").load()
        if not isinstance(loaded, _Wkb) or not isinstance(loaded.wkb, bytes):
            raise pickle.UnpicklingError(f"it holds a {type(loaded).__name__}")
        shape = shapely.from_wkb(loaded.wkb)
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise UserError(
            f"{name} is not a pickled Shapely polygon ({str(error)[:100]}). Replace it."
        ) from None
    return polygons_of(shape, name)
