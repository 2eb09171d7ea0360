"""Where one date's tiles go: over every fire, and over land with none."""

import itertools

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import scipy.spatial
from jaxtyping import Bool, Int

Points = Int[np.ndarray, "points 2"]
Mask = Bool[np.ndarray, "height width"]

_ATTEMPTS_PER_TILE = 50


def group_fires(pixels: Points, distance_px: float) -> list[Points]:
    """Groups pixels that a chain of steps no longer than `distance_px` connects."""
    if not len(pixels):
        return []
    if len(pixels) < 5:
        pairs = np.array(list(itertools.product(range(len(pixels)), repeat=2)))
    else:
        # A triangulation holds the minimum spanning tree, in linear memory however large the
        # fire. "QJ" jiggles the points, since pixels often lie on one line.
        triangles = scipy.spatial.Delaunay(pixels - pixels[0], qhull_options="QJ").simplices
        pairs = triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    pairs = pairs[np.hypot(*(pixels[pairs[:, 0]] - pixels[pairs[:, 1]]).T) <= distance_px]
    graph = scipy.sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (len(pixels),) * 2)
    _, groups = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.split(pixels[np.argsort(groups, kind="stable")], np.bincount(groups).cumsum()[:-1])


def fire_tiles(burning: Mask, size: int, distance_px: float, random: np.random.Generator) -> Points:
    """Top left corners of tiles that between them hold every burning pixel.

    A fire that earlier tiles hold gets none of its own, and one too large for a tile gets several.
    """
    fires = group_fires(
        np.column_stack(np.divmod(np.flatnonzero(burning), burning.shape[1])), distance_px
    )
    held = np.zeros(burning.shape, bool)
    corners = []
    for index in random.permutation(len(fires)):
        left = fires[index]
        while len(left := left[~held[left[:, 0], left[:, 1]]]):
            fits = (np.ptp(left, axis=0) < size).all()
            anchor = left if fits else left[random.integers(len(left)), None]
            row, col = _corner_around(anchor, size, burning.shape, random)
            held[row : row + size, col : col + size] = True
            corners.append((row, col))
    return np.array(corners, int).reshape(-1, 2)


def no_fire_tiles(
    burning: Mask, clear_land: Mask, size: int, count: int, random: np.random.Generator
) -> Points:
    """Corners of up to `count` tiles without fire.

    They are placed around clear land just as fire tiles are around fire, so that coast and cloud
    do not tell the two kinds apart.
    """
    per_row = np.count_nonzero(clear_land, axis=1)
    corners: dict[tuple[int, int], None] = {}
    if per_row.any():
        for row in random.choice(
            len(per_row), count * _ATTEMPTS_PER_TILE, p=per_row / per_row.sum()
        ):
            anchor = np.array([[row, random.choice(np.flatnonzero(clear_land[row]))]])
            top, left = _corner_around(anchor, size, burning.shape, random)
            if not burning[top : top + size, left : left + size].any():
                corners[top, left] = None
            if len(corners) == count:
                break
    return np.array(list(corners), int).reshape(-1, 2)


def _corner_around(
    pixels: Points, size: int, shape: tuple[int, ...], random: np.random.Generator
) -> tuple[int, int]:
    """Any tile that holds all of `pixels`, since a centred fire would give the label away."""
    lowest = np.maximum(pixels.max(axis=0) - size + 1, 0)
    highest = np.minimum(pixels.min(axis=0), np.subtract(shape, size))
    row, col = random.integers(lowest, highest, endpoint=True).tolist()
    return row, col
