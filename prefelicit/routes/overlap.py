"""How much of each route is also a part of each other route."""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints
from prefelicit.routes.geometry import Shape, Traces
from prefelicit.routes.legs import Leg, Route

_CELLS_A_ROUTE = 100
_SMALLEST_CELL = 20.0  # metres, about the width of a street
_PIECES_A_CELL = 3

Pieces = tuple[Ints, Ints, Floats]
"""For each piece of a route: the route, a number that equal pieces share, and its size."""


def route_overlaps(routes: list[Route]) -> Floats:
    """Return shape (n, n): the share of route i's length that route j also travels.

    Two routes share a stretch if they pass the same place in the same mode, and on transit by the
    same line, at whatever time. Without coordinates, whole legs are compared by their lines and
    stops. A route with nothing to compare has a row of NaN.
    """
    lines = [_lines_on_map(route) for route in routes]
    is_mapped = any(lines) and all(
        own or not route.legs for own, route in zip(lines, routes, strict=True)
    )
    owners, places, sizes = _map_pieces(lines) if is_mapped else _leg_pieces(routes)
    shape = len(routes), places.max(initial=0) + 1
    lengths = sparse.csr_array((sizes, (owners, places)), shape=shape)
    shared = (lengths @ lengths.sign().T).toarray()
    whole = shared.diagonal()[:, None]
    return (shared / np.where(whole > 0, whole, np.nan)).round(6)


def largest_overlaps(overlaps: Floats) -> Floats:
    """Return each route's largest overlap with any one other route."""
    return (overlaps * (1 - np.eye(len(overlaps)))).max(axis=1, initial=0)


def _lines_on_map(route: Route) -> list[tuple[Hashable, Shape]]:
    """Return each shape with what travels it, or nothing unless the whole route is on the map."""
    if route.shapes:
        return [(None, shape) for shape in route.shapes]
    if any(leg.shape is None and leg.is_transit is not False for leg in route.legs):
        return []
    return [((leg.mode, leg.line), leg.shape) for leg in route.legs if leg.shape]


def _map_pieces(lines: list[list[tuple[Hashable, Shape]]]) -> Pieces:
    """Place short pieces in a grid, so that one street matches however its line was simplified."""
    routes = np.repeat(np.arange(len(lines)), [len(own) for own in lines])
    services = _numbered([service for own in lines for service, _ in own])
    traces = Traces.of([shape for own in lines for _, shape in own])
    cell = max(np.bincount(routes, traces.lengths).max() / _CELLS_A_ROUTE, _SMALLEST_CELL)
    shapes, sizes, middles = traces.sample(cell / _PIECES_A_CELL)
    # The earth is under 2**21 of the smallest cells round.
    north, east = (middles / cell % 2**21).astype(np.int64)
    places = np.unique(services[shapes] << 42 | north << 21 | east, return_inverse=True)[1]
    return routes[shapes], places, sizes


def _leg_pieces(routes: list[Route]) -> Pieces:
    """Take each leg as one piece, sized by its distance or else by its duration."""
    legs = [
        (owner, leg)
        for owner, route in enumerate(routes)
        if any(leg.line or (leg.origin and leg.destination) for leg in route.legs)
        for leg in route.legs
    ]
    has_metres = all(leg.metres is not None for _, leg in legs)
    sizes = [(leg.metres if has_metres else leg.seconds) or 1 for _, leg in legs]
    owners = np.array([owner for owner, _ in legs], dtype=int)
    return owners, _numbered([_identity(leg) for _, leg in legs]), np.array(sizes, dtype=float)


def _identity(leg: Leg) -> Hashable:
    if leg.line or (leg.origin and leg.destination):
        return leg.mode, leg.line, leg.origin, leg.destination
    return leg.mode, leg.metres, leg.seconds


def _numbered(keys: list[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
