"""The seam between where pixels come from and what is made of them."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from etils import epath

from wfjax import files
from wfjax.geo.grid import Grid
from wfjax.geo.period import Date, Period
from wfjax.geo.resample import Raster
from wfjax.threads import CPU_THREADS

# For each layer, the dates of some of its images. A static layer's only date is None.
Images = Mapping[str, Sequence[Date | None]]


@dataclasses.dataclass(frozen=True)
class LayerInfo:
    """How a source provides a layer.

    Attributes:
        origin: The files or asset, for provenance and error messages.
        unit: The unit of the values that `read` returns.
        static: Whether one image serves every date.
        window_days: The days that an image covers, starting at its date.
    """

    origin: str
    unit: str
    static: bool = False
    window_days: int = 1


@dataclasses.dataclass(frozen=True)
class FetchCost:
    """What a source still has to download, and about how much of `folder`'s disk that takes."""

    requests: int = 0
    download_bytes: int = 0
    disk_bytes: int = 0
    folder: epath.Path | None = None

    def __add__(self, other: FetchCost) -> FetchCost:
        return FetchCost(
            self.requests + other.requests,
            self.download_bytes + other.download_bytes,
            self.disk_bytes + other.disk_bytes,
            self.folder,
        )

    def __mul__(self, times: int) -> FetchCost:
        return FetchCost(
            times * self.requests, times * self.download_bytes, times * self.disk_bytes, self.folder
        )


def require_room_to_fetch(cost: FetchCost) -> None:
    if cost.folder:
        remedy = "Set WFJAX_EE_CACHE to a larger disk, or ask for less."
        files.require_space(cost.folder, cost.disk_bytes, "The download", remedy)


class RasterSource(abc.ABC):
    """Layers of dated rasters. Implementations are thread-safe and can be pickled."""

    kind: ClassVar[str]
    generated: ClassVar[bool] = False
    # What a user should check when a layer's values are impossible.
    range_advice: ClassVar[str] = ""
    # How many areas are worth fetching at once.
    threads: ClassVar[int] = CPU_THREADS

    @abc.abstractmethod
    def identity(self, layers: Sequence[str]) -> Any:
        """A JSON-like value that changes whenever the pixels of these layers may have."""

    @abc.abstractmethod
    def footprint(self) -> Grid:
        """The region to use when none is asked for."""

    @abc.abstractmethod
    def period(self) -> Period:
        """The period to use when none is asked for."""

    @abc.abstractmethod
    def info(self, layer: str) -> LayerInfo:
        """Describes a layer; raises UserError if the source has none of that name."""

    @abc.abstractmethod
    def dates(self, layer: str, period: Period, area: Grid | None = None) -> list[Date]:
        """The dates of a layer's images within `period`, in order; none for a static layer.

        Given an `area`, scenes that do not reach it may be left out.
        """

    @abc.abstractmethod
    def read(self, layer: str, date: Date | None, area: Grid) -> Raster | None:
        """An image's pixels over `area` and a little beyond, on a grid of the source's own.

        `date` is one of `dates`, or None for a static layer. Returns None if the image does not
        reach `area`.
        """

    def extent(self, layer: str) -> Grid | None:
        """The area that a layer covers; None if it is about the whole world."""
        return None

    def fetch_cost(self, images: Images, area: Grid) -> FetchCost:
        return FetchCost()

    def fetch(self, images: Images, area: Grid) -> None:  # noqa: B027
        """Lets a remote source download in bulk what `read` is about to be asked for."""

    def inspect(self, layer: str, date: Date | None) -> list[str]:
        """Facts about an image for `doctor`, beyond its pixels. Raises UserError for a fault."""
        return []

    def for_checkup(self, scratch: epath.Path) -> Self:
        """This source as `doctor` needs it: remembering nothing, and quick to give up."""
        return self
