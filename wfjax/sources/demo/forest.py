"""A made-up rainforest with clearings of four kinds, as a satellite might see it.

Nothing here is fitted to real data.
"""

import dataclasses
import functools

import numpy as np
import shapely
from scipy.special import expit

from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.resample import Pixels
from wfjax.geo.shapes import moved, projected, region_mask
from wfjax.sources.demo import noise

SIZE = 2048
FINE_GRID = Grid.north_up("EPSG:32649", 480_015, 15_015, 15, SIZE, SIZE)

_CELL = 64
# Labelled losses keep to the west, and far enough inside for a full-sized chip.
_EVENT_CELLS = Window(3, 3, 26, 14)
_EVENTS = 200
_LABELS = ("Oil palm plantation", "Small-scale agriculture", "Grassland shrubland", "Mining")
# For forest, and then for each label.
_REFLECTANCE = {
    "blue": (0.018, 0.024, 0.028, 0.034, 0.06),
    "green": (0.038, 0.052, 0.056, 0.066, 0.085),
    "red": (0.02, 0.032, 0.04, 0.05, 0.095),
    "nir": (0.3, 0.38, 0.32, 0.28, 0.2),
    "swir1": (0.13, 0.17, 0.2, 0.24, 0.27),
    "swir2": (0.05, 0.08, 0.1, 0.13, 0.2),
    "pan": (0.05, 0.062, 0.068, 0.078, 0.11),
}
_CLOUD_REFLECTANCE = 0.35
_CLEAR, _CIRRUS, _CLOUD = 1 << 6, 1 << 2, 1 << 3
CLIMATE = {
    "longwave_down": 420, "longwave_up": 460, "shortwave_down": 200, "shortwave_up": 25,
    "latent_heat": 110, "sensible_heat": 30, "potential_evaporation": 160, "rain_rate": 8,
    "specific_humidity": 0.018, "soil_moisture": 0.35, "surface_pressure": 1000,
    "wind_east": 1, "wind_north": -1,
}  # fmt: skip
SCENE_LAYERS = (*_REFLECTANCE, "qa")
STATIC_LAYERS = ("elevation", "land_cover", "peat", "road_distance", "city_travel_time")


def pixels_across(layer: str) -> int:
    if layer in ("pan", "land_cover"):
        return SIZE
    return 4 if layer in CLIMATE else SIZE // 2


# The caches hold on to instances, which are only a seed.
# ruff: noqa: B019
@dataclasses.dataclass(frozen=True)
class Forest:
    seed: int

    @functools.lru_cache(maxsize=2)
    def _clearings(self) -> list[tuple[Window, shapely.Geometry, int]]:
        """One to a cell: the cell, the outline within it, and the index of its label."""
        random, clearings = noise.generator(self.seed, "clearings"), []
        for cell in FINE_GRID.blocks(_CELL):
            kind = int(random.choice(4, p=(0.35, 0.3, 0.2, 0.15)))
            centres = random.uniform(24, 40, (3, 2))
            cap = "square" if kind == 0 else "round"
            outline = shapely.union_all(
                shapely.buffer(shapely.points(centres), random.uniform(7, 14, 3), cap_style=cap)
            )
            clearings.append((cell, outline, kind))
        return clearings

    def losses(self) -> list[tuple[shapely.Geometry, int, str]]:
        """Labelled events: the region in longitude and latitude, the year and the driver."""
        random = noise.generator(self.seed, "losses")
        known = [
            each
            for each in self._clearings()
            if _EVENT_CELLS.holds(each[0].row // _CELL, each[0].col // _CELL)
        ]
        return [
            (
                projected(moved(outline, FINE_GRID.crop(cell).transform), FINE_GRID.crs, LONLAT),
                int(random.integers(2010, 2017)),
                _LABELS[kind],
            )
            for cell, outline, kind in (
                known[i] for i in random.choice(len(known), _EVENTS, replace=False)
            )
        ]

    @functools.lru_cache(maxsize=2)
    def _cover(self) -> np.ndarray:
        cover = np.zeros(FINE_GRID.shape, np.int8)
        for cell, outline, kind in self._clearings():
            cover[cell.slices] = (kind + 1) * region_mask(outline, (_CELL, _CELL), "a clearing")
        return cover

    @functools.lru_cache(maxsize=16)
    def _ground(self, layer: str) -> Pixels:
        rows, cols = np.ogrid[:SIZE, :SIZE]
        canopy, plots = (
            noise.field(self.seed, name, SIZE, scale)
            for name, scale in (("canopy", 3), ("plots", 7))
        )
        tracks = (rows % 8 == 0) | (cols % 12 == 0)
        texture = np.choose(
            self._cover(),
            [0.1 * canopy, 0.7 * tracks, 0.3 * np.sign(plots), 0.05 * plots, 0.35 * plots],
        )
        fine = np.array(_REFLECTANCE[layer], np.float32)[self._cover()] * (1 + texture).clip(0.2, 2)
        side = pixels_across(layer)
        return fine.reshape(side, SIZE // side, side, -1).mean((1, 3), dtype=np.float32)

    def scene(self, layer: str, day: int, window: Window) -> Pixels:
        random = noise.generator(self.seed, "scenes", day)
        overcast, cirrus, brightness = (
            random.normal(-1, 1.2),
            random.random() < 0.15,
            random.uniform(0.85, 1.15),
        )
        rows, cols = (
            index * (SIZE // pixels_across(layer)) // 4 for index in np.ogrid[window.slices]
        )
        thickness = noise.field(self.seed, "cloud", SIZE // 4, 16, day % 7)[rows, cols] + overcast
        if layer == "qa":
            return (np.where(thickness > 0, _CLOUD, _CLEAR) | _CIRRUS * cirrus).astype(np.float32)
        opacity = np.maximum(expit(6 * thickness), 0.1 * cirrus)
        ground = brightness * self._ground(layer)[window.slices]
        return (ground + opacity * (_CLOUD_REFLECTANCE - ground)).astype(np.float32)

    def climate(self, layer: str, day: int) -> Pixels:
        weather = noise.generator(self.seed, layer, day).uniform(-1, 1, (pixels_across(layer),) * 2)
        return (CLIMATE[layer] * (1 + 0.05 * weather)).astype(np.float32)

    @functools.lru_cache(maxsize=8)
    def static(self, layer: str) -> Pixels:
        if layer == "land_cover":
            return 10 * (self._cover() + 1).astype(np.float32)
        field, kinds = noise.field(self.seed, layer, SIZE // 2, 120), self._cover()[::2, ::2]
        if layer == "peat":
            return (field + (kinds == 1) > 0.7).astype(np.float32)
        return (
            np.exp(0.5 * field)
            * {"elevation": 80, "road_distance": 4, "city_travel_time": 90}[layer]
        )
