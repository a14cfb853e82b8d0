"""Places the boxes of a network so that linked ones are near and none overlap."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, shortest_path

Points = NDArray[np.float64]

_STEP = np.array([150.0, 75.0])  # the length of a link across and down, as labels are wide
_MARGIN = np.array([26.0, 18.0])
_ROUNDS = 300


def layout(
    sizes: Sequence[tuple[float, float]], links: Sequence[tuple[int, int]], width: int
) -> Points:
    """The centre of each box. Connected parts are laid out alone, and set in rows that wide."""
    boxes = np.array(sizes) + _MARGIN
    adjacent = np.zeros((len(boxes), len(boxes)))
    adjacent[tuple(zip(*links, strict=True))] = 1
    hops = shortest_path(adjacent, directed=False, unweighted=True)
    count, part_of = connected_components(adjacent, directed=False)
    parts = sorted(
        (np.flatnonzero(part_of == part) for part in range(count)), key=len, reverse=True
    )
    centres = np.zeros_like(boxes)
    left = top = bottom = 0.0
    for part in parts:
        points = _apart(_by_stress(hops[np.ix_(part, part)]) * _STEP, boxes[part])
        points -= (points - boxes[part] / 2).min(axis=0)
        across, down = (points + boxes[part] / 2).max(axis=0)
        if left and left + across > width:
            left, top = 0, bottom + _MARGIN[1]
        centres[part] = points + np.array([left, top])
        left, bottom = left + across + _MARGIN[0], max(bottom, top + down)
    return centres


def _by_stress(hops: Points) -> Points:
    """Stress majorization (Gansner, Koren and North, 2004), from classical scaling."""
    if len(hops) <= 2:
        return np.array([[0.0, 0.0], [0.0, 0.8]])[: len(hops)]
    centring = np.eye(len(hops)) - 1 / len(hops)
    values, vectors = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    points = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)  # parts the leaves of a star
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(_ROUNDS):
        distances = np.linalg.norm(points[:, None] - points, axis=2)
        pulls = weights * hops / np.maximum(distances, 1e-9)
        points = inverse @ (np.diag(pulls.sum(axis=1)) - pulls) @ points
    # The longer side runs down the page, where there is room.
    return np.asarray(points @ np.linalg.svd(points, full_matrices=False)[2][::-1].T)


def _apart(points: Points, boxes: Points) -> Points:
    """Moves each box down until it clears those above it."""
    placed: list[int] = []
    for box in np.argsort(points[:, 1]):
        for above in placed:
            room = (boxes[box] + boxes[above]) / 2
            if abs(points[box, 0] - points[above, 0]) < room[0]:
                points[box, 1] = max(points[box, 1], points[above, 1] + room[1])
        placed.append(box)
    return points
