"""A wildfire model's inputs and labels, for any date and area.

Tiles for training and windows for maps must both come from here.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float16, Int8

from wfjax.geo import fire
from wfjax.geo.channels import PREVIOUS_FIRE, layer_of
from wfjax.geo.grid import Grid
from wfjax.geo.period import Date, Period
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources.base import Images, RasterSource
from wfjax.sources.reader import LayerReader

Inputs = dict[str, Float16[np.ndarray, "*days height width"]]
Label = Int8[np.ndarray, "height width"]


class WildfireReader:
    """Reads for labels within `period`. A date is always the first day of a label."""

    def __init__(
        self, source: RasterSource, settings: WildfireSettings, period: Period, labels: bool = True
    ) -> None:
        self.settings, self._labels = settings, labels
        self.days = Period(settings.input_period(period.first).first, period.last)
        self.layers = LayerReader(
            source, settings.layers if labels else settings.input_layers, self.days
        )

    def images(self, dates: Sequence[Date]) -> Images:
        """The source's images that the inputs and labels of these dates are made from."""
        days: dict[str, set[Date]] = {layer: set() for layer in self.layers.infos}
        for date in dates:
            for layer in self.settings.input_layers:
                days[layer].update(self.settings.input_period(date))
            if self._labels:
                days["fire"].update(self.settings.label_period(date))
        return {layer: self.layers.images(layer, days[layer]) for layer in days}

    def lacking(self, date: Date) -> list[tuple[str, Date]]:
        """The input layers with no image for the first or the last input day, with that day."""
        period = self.settings.input_period(date)
        return [
            (layer, day)
            for day in (period.last, period.first)
            for layer in self.settings.input_layers
            if not self.layers.has(layer, day)
        ]

    def inputs(self, date: Date, area: Grid) -> Inputs:
        """Each channel in physical units. Those that vary have a leading day axis in sequences."""
        period, inputs = self.settings.input_period(date), {}
        for channel in self.settings.channels:
            layer = layer_of(channel).name
            if len(period) == 1 or self.layers.infos[layer].static:
                values = self.layers.read(layer, period.last, area).astype(np.float16)
            else:
                values = np.stack(self.layers.read_days(layer, period, area), dtype=np.float16)
            inputs[channel] = np.maximum(values, 0) if channel == PREVIOUS_FIRE else values
        return inputs

    def label(self, date: Date, area: Grid) -> Label:
        return self.label_and_land(date, area)[0]

    def label_and_land(self, date: Date, area: Grid) -> tuple[Label, np.ndarray]:
        """The label, and where land was seen clear of cloud and fire on any of its days.

        Fire on any day is fire. Otherwise enough clear days are no fire, and fewer are uncertain.
        """
        burning, land = np.zeros((2, *area.shape), bool)
        seen_days = np.zeros(area.shape, np.int8)
        for day in self.settings.label_period(date):
            mask = self.layers.read("fire", day, area)
            burning |= mask == fire.FIRE
            land |= mask == fire.CLEAR_LAND
            seen_days += ~np.isnan(mask)
        label = np.full(area.shape, fire.UNCERTAIN, np.int8)
        label[seen_days >= self.settings.min_clear_days] = fire.NO_FIRE
        label[burning] = fire.FIRE
        return label, land
