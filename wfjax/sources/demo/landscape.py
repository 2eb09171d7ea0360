"""A made-up coast with mountains, seasons, weather and fires.

Every image is a pure function of the seed and the day. Nothing here is fitted to real data.
"""

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wfjax.geo import fire
from wfjax.geo.period import Date, Period
from wfjax.geo.resample import Pixels
from wfjax.sources.demo import noise

SIZE_KM = 384
WEATHER_PIXEL_KM = 4
NDVI_WINDOW_DAYS = 16
_WEATHER_SIZE = SIZE_KM // WEATHER_PIXEL_KM
_LONGEST_FIRE_DAYS = 7
_SCAR_DAYS = 40
_IGNITIONS_PER_DAY = 1.5


class _Fire(NamedTuple):
    """The pixels that one fire burns, and the day on which it reaches each."""

    rows: np.ndarray
    cols: np.ndarray
    arrival: np.ndarray


def _coarse(values: Pixels) -> Pixels:
    return values.reshape(_WEATHER_SIZE, WEATHER_PIXEL_KM, -1, WEATHER_PIXEL_KM).mean((1, 3))


def _fine(values: Pixels) -> Pixels:
    return values.repeat(WEATHER_PIXEL_KM, 0).repeat(WEATHER_PIXEL_KM, 1)


def _summer(day: int) -> float:
    """1 in early August, -1 half a year away."""
    return math.cos(2 * math.pi * (Date.fromordinal(day).timetuple().tm_yday - 215) / 365)


# The caches hold on to instances, which are only a seed.
# ruff: noqa: B019
@dataclasses.dataclass(frozen=True)
class Landscape:
    """Days are proleptic Gregorian ordinals."""

    seed: int

    def _noise(self, name: str, scale_km: float) -> Pixels:
        return noise.field(self.seed, name, SIZE_KM, scale_km)

    def _drift(self, name: str, scale_km: float, day: int, memory_days: int) -> Pixels:
        scale_px = scale_km / WEATHER_PIXEL_KM
        return noise.drifting_field(self.seed, name, _WEATHER_SIZE, scale_px, day, memory_days)

    @functools.lru_cache(maxsize=4)
    def elevation(self) -> Pixels:
        east_km = np.arange(SIZE_KM, dtype=np.float32)
        inland_km = east_km - 40 + 14 * self._noise("coast", 90) + 3 * self._noise("bays", 18)
        relief = 2.2 + self._noise("ranges", 110) + 0.4 * self._noise("ridges", 22)
        relief += 0.12 * self._noise("hills", 6)
        metres = 170 * np.clip(relief, 0.2, 4.8) ** 1.8 * np.tanh(inland_km / 60)
        return np.where(inland_km > 0, metres, np.nan)

    @functools.lru_cache(maxsize=4)
    def _fuel(self) -> Pixels:
        """Patches of scrub and forest, from 0 to 1; none at sea or above the tree line."""
        patches = expit(3 * self._noise("fuel", 16) + 1.2 * self._noise("stands", 5) - 2.5)
        return np.nan_to_num(patches * expit((2400 - self.elevation()) / 150))

    @functools.lru_cache(maxsize=128)
    def weather(self, day: int) -> dict[str, Pixels]:
        height_km = _coarse(np.nan_to_num(self.elevation())) / 1000
        sea = np.where(_coarse(~np.isnan(self.elevation())) > 0, 0, np.nan).astype(np.float32)
        summer = _summer(day)
        drought = 2.2 * self._drift("drought", 220, day, 120) - 0.5
        heat = self._drift("heat", 140, day, 24)
        front = self._drift("fronts", 160, day, 3)
        rain = 7 * np.maximum(front - 0.35 * heat - 0.7 * summer - 0.9, 0) * (1 + height_km)
        warmest = 22 + 9 * summer + 3.5 * heat - 1.5 * front - 6 * height_km
        wind_east = 1.8 + 2.2 * self._drift("wind east", 260, day, 4)
        wind_north = 2.2 * self._drift("wind north", 260, day, 4)
        layers = {
            "drought": drought,
            "precipitation": rain,
            "humidity": 0.006 * np.exp(0.2 * (summer + front - heat) - 0.25 * height_km),
            "wind_direction": np.rad2deg(np.arctan2(wind_east, wind_north)) + 180,
            "wind_speed": 0.3 + np.hypot(wind_east, wind_north),
            "min_temperature": warmest - 12 - 1.5 * heat + front,
            "max_temperature": warmest,
            "erc": np.clip(46 + 12 * summer + 13 * heat - 3.5 * drought - 1.5 * rain, 0, 130),
        }
        return {name: (values + sea).astype(np.float32) for name, values in layers.items()}

    @functools.lru_cache(maxsize=256)
    def _ignitions(self, day: int) -> list[_Fire]:
        """The fires that start on a day, mostly in dry fuel."""
        random = noise.generator(self.seed, "ignitions", day)
        erc = np.nan_to_num(self.weather(day)["erc"])
        hazard = (_fine(expit((erc - 74) / 5)) * self._fuel() ** 3).ravel().astype(np.float64)
        count = random.poisson(_IGNITIONS_PER_DAY * math.tanh(hazard.sum() / 400) + 0.15)
        starts = np.searchsorted(hazard.cumsum(), random.random(count) * hazard.sum())
        return [self._spread(*divmod(int(start), SIZE_KM), day, random) for start in starts]

    def _spread(self, row: int, col: int, day: int, random: np.random.Generator) -> _Fire:
        """Grows an egg downwind, quickly through fuel and hardly at all without."""
        cell = (row // WEATHER_PIXEL_KM, col // WEATHER_PIXEL_KM)
        upwind = math.radians(self.weather(day)["wind_direction"][cell])
        rows, cols = np.mgrid[
            max(row - 20, 0) : min(row + 21, SIZE_KM), max(col - 20, 0) : min(col + 21, SIZE_KM)
        ]
        south_km, east_km = rows - row, cols - col
        downwind_km = south_km * math.cos(upwind) - east_km * math.sin(upwind)
        km_per_day = random.uniform(0.5, 1.1) * self._fuel()[rows, cols] ** 2 + 1e-6
        elapsed = (np.hypot(south_km, east_km) - 0.45 * downwind_km) / km_per_day
        burnt = elapsed < random.integers(2, _LONGEST_FIRE_DAYS)
        return _Fire(rows[burnt], cols[burnt], day + elapsed[burnt].astype(int))

    def _fires_since(self, first_day: int, last_day: int) -> list[_Fire]:
        return [each for day in range(first_day, last_day + 1) for each in self._ignitions(day)]

    @functools.lru_cache(maxsize=64)
    def fire_mask(self, day: int) -> Pixels:
        mask = np.where(np.isnan(self.elevation()), fire.WATER, fire.CLEAR_LAND).astype(np.float32)
        for rows, cols, arrival in self._fires_since(day - _LONGEST_FIRE_DAYS, day):
            burning = (arrival == day) | (arrival == day - 1)
            mask[rows[burning], cols[burning]] = fire.FIRE
        cloud = 0.7 * self._drift("fronts", 160, day, 3) + 0.7 * self._drift("cloud", 30, day, 1)
        mask[_fine(cloud) + 0.2 * self._noise("wisps", 5) > 1.1 + 0.4 * _summer(day)] = np.nan
        return mask

    @functools.lru_cache(maxsize=32)
    def ndvi(self, first_day: int) -> Pixels:
        """A composite that, like the real ones, shows scars from all of its window."""
        last_day = Period.starting(Date.fromordinal(first_day), NDVI_WINDOW_DAYS).last.toordinal()
        moisture = _fine(self._drift("drought", 220, last_day, 120))
        greenness = 0.2 + 0.55 * self._fuel() - 0.06 * _summer(last_day) + 0.03 * moisture
        for rows, cols, arrival in self._fires_since(last_day - _SCAR_DAYS, last_day):
            burnt = arrival <= last_day
            greenness[rows[burnt], cols[burnt]] = 0.12
        return np.where(np.isnan(self.elevation()), np.nan, greenness).astype(np.float32)
