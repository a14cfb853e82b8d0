"""Places the boxes of a network so that linked ones are near and none overlap."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, shortest_path

Points = NDArray[np.float64]

_STEP = np.array([140.0, 75.0])  # the length of a link across and down, as labels are wide
_MARGIN = np.array([30.0, 26.0])
_ROUNDS, _PASSES = 300, 4
_MOVES = np.array([(x, y) for x in range(-6, 7) for y in range(-6, 7)]) * np.array([35.0, 22.0])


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
        points = _untangled(
            points, boxes[part], np.argwhere(np.triu(hops[np.ix_(part, part)] == 1))
        )
        points -= (points - boxes[part] / 2).min(axis=0)
        across, down = (points + boxes[part] / 2).max(axis=0)
        if left and left + across > width:
            left, top = 0, bottom + _MARGIN[1]
        centres[part] = points + np.array([left, top])
        left, bottom = left + across + _MARGIN[0], max(bottom, top + down)
    return np.asarray(centres)


def label_places(lines: Points) -> Points:
    """For each line, given by its two ends, a point near its middle that is clear of the others."""
    along = np.linspace(0, 1, 21)
    points = lines[:, :1] + along[:, None] * (lines[:, 1:] - lines[:, :1])
    places = np.full((len(lines), 2), np.inf)
    for line, own in enumerate(points):
        others = np.vstack([*np.delete(points, line, axis=0), places])
        clearance = np.linalg.norm(own[:, None] - others, axis=2).min(axis=1)
        from_labels = np.linalg.norm(own[:, None] - places, axis=2).min(axis=1)
        merit = clearance.clip(0, 14) + from_labels.clip(0, 26) - 10 * abs(along - 0.5)
        places[line] = own[4:-4][merit[4:-4].argmax()]
    return places


def _by_stress(hops: Points) -> Points:
    """Stress majorization (Gansner, Koren and North, 2004), from classical scaling."""
    if len(hops) <= 2:
        return np.array([[0.0, 0.0], [0.0, 0.9]])[: len(hops)]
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


def _untangled(points: Points, boxes: Points, links: NDArray[np.intp]) -> Points:
    """Nudges boxes off the lines of others, where they would look linked."""

    def faults(points: Points) -> Points:
        """For each box, how many lines it is crossed by or draws through another box."""
        start, end = points[links[:, 0], None], points[links[:, 1], None]
        run = np.where(end == start, 1e-9, end - start)
        reach = (boxes - _MARGIN / 2) / 2
        one, other = (points - reach - start) / run, (points + reach - start) / run
        enters = np.minimum(one, other).max(axis=2).clip(0, None)
        crosses = enters < np.maximum(one, other).min(axis=2).clip(None, 1)
        crosses[np.arange(len(links))[:, None], links] = False
        drawn = np.bincount(links.ravel(), np.repeat(crosses.sum(axis=1), 2), len(points))
        return np.asarray(crosses.sum(axis=0) + drawn)

    for _ in range(_PASSES):
        for box in np.flatnonzero(faults(points)):
            tries = np.repeat(points[None], len(_MOVES), axis=0)
            tries[:, box] += _MOVES
            overlaps = (abs(tries - tries[:, [box]]) < (boxes + boxes[box]) / 2 - 1e-6).all(axis=2)
            is_free = overlaps.sum(axis=1) == 1  # each box overlaps itself
            lengths = np.linalg.norm(_MOVES[is_free], axis=1)
            costs = 1000 * np.array([faults(each).sum() for each in tries[is_free]]) + lengths
            points = tries[is_free][costs.argmin()]
    return points
