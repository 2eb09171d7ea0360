"""A trained wildfire network."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike
from scipy.special import expit

from wfjax.errors import require_between
from wfjax.geo.channels import Channel, layer_of
from wfjax.geo.grid import Window
from wfjax.inference import arrays
from wfjax.inference.calibration import Calibration
from wfjax.inference.network import Network
from wfjax.inference.panes import Pane, panes
from wfjax.inference.saved import SavedModel
from wfjax.models.encoder_decoder import Part
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources.wildfire import Inputs
from wfjax.tasks import encoding
from wfjax.threads import map_ahead

MAX_WINDOW = 8192
# The default window's first features, which are its largest, hold about this many numbers.
_WINDOW_FEATURES = 40_000_000


class FireModel(Network):
    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self.channels: tuple[Channel, ...] = self._task.channels
        self.calibration = saved.calibration or Calibration(1, 0, 0.5, "tiles")
        # Next Day Wildfire Spread has no settings, and is the daily task on other channels.
        self.settings: WildfireSettings = saved.spec.data
        if not isinstance(self.settings, WildfireSettings):
            self.settings = WildfireSettings(channels=tuple(each.name for each in self.channels))
        self.stride: int = self._module.stride
        self.halo: int = self._module.halo(self.settings.input_days)

    @property
    def threshold(self) -> float:
        """The calibrated probability with the best F1 on validation."""
        return self.calibration.threshold

    def predict(
        self, inputs: Mapping[str, ArrayLike], *, calibrated: bool = True
    ) -> Float[np.ndarray, "*batch height width"]:
        """The chance of fire in each pixel; NaN where there is no weather.

        Args:
            inputs: Each of `channels` in its unit, north up, at `settings.resolution_m`, with NaN
                or a mask where missing. Shapes are `(*batch, height, width)` of any size, and
                `(*batch, days, height, width)` for the channels of a sequence that vary.
            calibrated: False gives the network's own probabilities, as tile scores use.
        """
        given = arrays.by_name(inputs, [channel.name for channel in self.channels])
        batch, shape, given = self._broadcast(given)
        logits = np.empty((*batch, *shape), np.float32)

        def read(index: tuple[int, ...], window: Window) -> Inputs:
            return {name: each[index][(..., *window.slices)] for name, each in given.items()}

        whole = self.panes(shape, Window(0, 0, *shape))
        jobs = ((index, pane) for index in np.ndindex(batch) for pane in whole)
        for index, kept, values in self.logits(jobs, shape, read):
            logits[index][kept.slices] = values
        return self.probabilities(logits, calibrated)

    def probabilities(self, logits: np.ndarray, calibrated: bool = True) -> np.ndarray:
        return self.calibration.probabilities(logits) if calibrated else expit(logits)

    def panes(self, canvas: tuple[int, int], area: Window, size: int | None = None) -> list[Pane]:
        if size is None:
            pixels = _WINDOW_FEATURES // (self._module.widths[0] * self.settings.input_days)
            size = min(max(math.isqrt(pixels) - 2 * self.halo, self.halo), 1024)
        require_between("--window", size, 1, MAX_WINDOW)
        return panes(canvas, area, size, self.stride, self.halo)

    def logits[Key](
        self,
        jobs: Iterable[tuple[Key, Pane]],
        canvas: tuple[int, int],
        read: Callable[[Key, Window], Inputs],
    ) -> Iterator[tuple[Key, Window, np.ndarray]]:
        """Each pane's kept window and its logits, in order. All panes must have one shape."""

        def prepare(job: tuple[Key, Pane]) -> tuple[tuple[Key, Pane], Any]:
            key, pane = job
            inside = pane.read.within(canvas)
            ends = ((0, pane.read.height - inside.height), (0, pane.read.width - inside.width))
            inputs = {
                name: np.pad(each, ((0, 0),) * (each.ndim - 2) + ends, constant_values=np.nan)
                for name, each in read(key, inside).items()
            }
            part = pane.decoded.seen_from(pane.read)
            corner: Any = np.array(part[:2], np.int32)
            return job, (inputs, Part(corner, part[2:]))

        for (key, pane), logits in self._stream(self._logits, map_ahead(prepare, jobs)):
            yield key, pane.kept, logits[pane.kept.seen_from(pane.decoded).slices]

    @functools.cached_property
    def _logits(self) -> Callable[[Any], Array]:
        def logits(variables: Any, example: tuple[encoding.Inputs, Part]) -> Array:
            inputs, parts = example
            part = Part(parts.corner[0], parts.shape)
            found = self._module.apply(variables, encoding.encode(inputs, self.channels), part)
            mapped = part.of(encoding.has_weather(inputs, self.channels)[..., None])[..., 0]
            return jnp.where(mapped, found, jnp.nan)

        return self._compile(logits)

    def _broadcast(
        self, given: dict[str, np.ndarray]
    ) -> tuple[tuple[int, ...], tuple[int, int], Inputs]:
        """The batch's shape, the image's, and checked channels that all have that batch shape."""
        layers, days = self.saved.metadata.get("layers", {}), self.settings.input_days
        largest = max((each.shape for each in given.values()), key=len)
        day_axis = (days,) * (days > 1)
        batch, shape = largest[: -2 - len(day_axis)], largest[-2:]
        arrays.check(len(shape) == 2 and all(largest), "Give arrays with rows and columns.")
        checked = {}
        for channel in self.channels:
            values = given[channel.name]
            is_static = layers.get(layer_of(channel.name).name, {}).get("static", not day_axis)
            full = (*batch, *day_axis, *shape)
            allowed = [full, *[(*batch, *shape), shape] * is_static]
            arrays.check(
                values.shape in allowed,
                f"The shape of {channel.name} is {values.shape}; give {full}"
                + f", with the {days} days oldest first." * (days > 1)
                + "." * (days == 1),
            )
            own = full if values.shape == full else (*batch, *shape)
            # The network learnt from 16-bit values.
            stored = arrays.physical(values, channel).astype(np.float16)
            checked[channel.name] = np.broadcast_to(stored, own)
        return batch, (shape[0], shape[1]), checked
