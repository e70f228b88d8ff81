"""A layered layout: puts boxes in layers, orders each to avoid crossings, then lines them up.

Boxes stand in the even layers. An arrow holds a slot in every layer that it crosses, and its label
has one of those to itself, so neither can run through a box.
"""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean, median

from pleach.graph.pictures.picture import Arrow, Box, Picture
from pleach.libraries import unshadowed

Point = tuple[float, float]
Size = tuple[float, float]

_BOX_GAP, _LINE_GAP, _LAYER_GAP, _CURL, _HEAD = 28, 14, 24, 30, 8
_MOST_ABREAST = 6
"""A graph with more boxes in a layer runs from left to right, so that it grows down the page."""
_MOST_SLOTS = 60_000
"""Long arrows can need the square of the nodes. Past this, the longest go straight, behind all."""


@dataclass(frozen=True)
class Course:
    """The path that one arrow takes, and the place of its label."""

    points: list[Point]
    """From the source to the target."""
    label: Point


@dataclass(frozen=True)
class Layout:
    """The size of a picture, and where each of its boxes and arrows goes."""

    size: Size
    sideways: bool
    centres: dict[str, Point]
    courses: dict[Arrow, Course]


@dataclass(eq=False)
class _Slot:
    """Its `breadth` and `place` are within its layer, and its `depth` is across layers."""

    layer: int
    breadth: float = 0
    depth: float = 0
    is_box: bool = False
    beside: float = 0
    """Room on its far side, for arrows that return to it."""
    place: float = 0
    before: list["_Slot"] = field(default_factory=list)
    after: list["_Slot"] = field(default_factory=list)


Layers = list[list[_Slot]]


def lay_out(picture: Picture, size_of: Callable[[Box | Arrow], Size]) -> Layout:
    rank, abreast = _ranks(picture)
    sideways = abreast > _MOST_ABREAST

    def turned(pair: Point) -> Point:
        return (pair[1], pair[0]) if sideways else pair

    boxes = {b.id: _Slot(2 * rank[b.id], *turned(size_of(b)), is_box=True) for b in picture.boxes}
    labels = {arrow: turned(size_of(arrow)) for arrow in picture.arrows}
    chains = dict(_chains(boxes, labels))
    curls = [arrow for arrow in picture.arrows if arrow.source == arrow.target]
    for arrow in curls:
        box = boxes[arrow.source]
        box.beside = max(box.beside, _CURL + labels[arrow][0] + _LINE_GAP / 2)

    layers = _layers(boxes)
    _untangle(layers)
    breadth = _line_up(layers)
    bands = _Bands(layers)
    courses = dict(_courses(chains, bands))
    courses |= {arrow: _curl(boxes[arrow.source], labels[arrow][0], bands) for arrow in curls}
    return Layout(
        turned((breadth, bands.depth)),
        sideways,
        {id: turned((box.place, bands.middles[box.layer])) for id, box in boxes.items()},
        {a: Course([*map(turned, c.points)], turned(c.label)) for a, c in courses.items()},
    )


def _ranks(picture: Picture) -> tuple[dict[str, int], int]:
    """Each box's row, and the most that share one."""
    with unshadowed("networkx"):
        import networkx as nx

    forward: nx.DiGraph[str] = nx.DiGraph()
    forward.add_nodes_from(box.id for box in picture.boxes)
    forward.add_edges_from((a.source, a.target) for a in picture.arrows if not a.backward)
    rows = list(nx.topological_generations(forward))
    return {id: n for n, row in enumerate(rows) for id in row}, max(map(len, rows), default=0)


def _chains(
    boxes: dict[str, _Slot], labels: dict[Arrow, Size]
) -> Iterator[tuple[Arrow, list[_Slot]]]:
    """The slots of each arrow, from its source's to its target's."""

    def span(arrow: Arrow) -> int:
        return abs(boxes[arrow.target].layer - boxes[arrow.source].layer)

    left = _MOST_SLOTS
    for arrow in sorted((each for each in labels if each.source != each.target), key=span):
        source, target = boxes[arrow.source], boxes[arrow.target]
        left -= span(arrow)
        if left < 0 or not span(arrow):
            yield arrow, [source, target]
            continue
        step = 1 if source.layer < target.layer else -1
        between = [_Slot(layer) for layer in range(source.layer + step, target.layer, step)]
        between[0].breadth, between[0].depth = labels[arrow]
        chain = [source, *between, target]
        for upper, lower in pairwise(chain[::step]):
            upper.after.append(lower)
            lower.before.append(upper)
        yield arrow, chain


def _layers(boxes: dict[str, _Slot]) -> Layers:
    """In depth-first order, which already draws a tree with no crossing."""
    layers: Layers = [[] for _ in range(1 + max((b.layer for b in boxes.values()), default=0))]
    waiting, seen = [box for box in reversed(boxes.values()) if not box.before], set()
    while waiting:
        if (slot := waiting.pop()) not in seen:
            seen.add(slot)
            layers[slot.layer].append(slot)
            waiting += reversed(slot.after)
    return layers


def _untangle(layers: Layers) -> None:
    """Sorts each layer by where its neighbours are, down and up, and keeps the best order."""
    for layer in layers:
        _number(layer)
    best, fewest = [list(layer) for layer in layers], _crossings(layers)
    for downwards in (True, False) * 4:
        if not fewest:
            break
        for layer in layers if downwards else reversed(layers):
            pulls = {slot: _pull(slot.before if downwards else slot.after) for slot in layer}
            moving = iter(sorted((s for s in layer if pulls[s]), key=lambda s: fmean(pulls[s])))
            layer[:] = [next(moving) if pulls[slot] else slot for slot in layer]
            _number(layer)
        if (count := _crossings(layers)) < fewest:
            best, fewest = [list(layer) for layer in layers], count
    layers[:] = best


def _number(layer: list[_Slot]) -> None:
    for index, slot in enumerate(layer):
        slot.place = index


def _pull(neighbours: list[_Slot]) -> list[float]:
    return [slot.place for slot in neighbours]


def _crossings(layers: Layers) -> int:
    count = 0
    for layer in layers:
        ends: list[float] = []
        for end in (place for slot in layer for place in sorted(_pull(slot.after))):
            count += len(ends) - bisect(ends, end)
            insort(ends, end)
    return count


def _line_up(layers: Layers) -> float:
    """Moves each slot as near to its neighbours as the order allows. Gives the whole breadth."""
    for layer in layers:
        _settle(layer, [0] * len(layer))
    for downwards in (*(True, False) * 4, True):
        for layer in layers if downwards else reversed(layers):
            pulls = (_pull(s.before if downwards else s.after) or [s.place] for s in layer)
            _settle(layer, [median(pull) for pull in pulls])
    slots = [slot for layer in layers for slot in layer]
    near = min((slot.place - slot.breadth / 2 for slot in slots), default=0)
    for slot in slots:
        slot.place -= near
    return max((slot.place + slot.breadth / 2 + slot.beside for slot in slots), default=0)


def _settle(layer: list[_Slot], targets: list[float]) -> None:
    """Slots that would overlap are pooled, and a pool moves as one to the mean of its targets."""
    offsets = list(accumulate((_distance(*pair) for pair in pairwise(layer)), initial=0.0))
    pools: list[tuple[float, float, int]] = []
    for slot, target, offset in zip(layer, targets, offsets, strict=False):
        weight = 1.0 if slot.is_box else 2.0  # A bent line is uglier than a box off centre.
        at, count = target - offset, 1
        while pools and pools[-1][0] > at:
            other, its_weight, its_count = pools.pop()
            at = (at * weight + other * its_weight) / (weight + its_weight)
            weight, count = weight + its_weight, count + its_count
        pools.append((at, weight, count))
    starts = (at for at, _, count in pools for _ in range(count))
    for slot, start, offset in zip(layer, starts, offsets, strict=False):
        slot.place = start + offset


def _distance(one: _Slot, other: _Slot) -> float:
    gap = _BOX_GAP if one.is_box or other.is_box else _LINE_GAP
    return one.breadth / 2 + one.beside + gap + other.breadth / 2


class _Bands:
    """Where each layer lies. Lines go straight through a layer, and bend only between two."""

    def __init__(self, layers: Layers) -> None:
        self.halves = [max((slot.depth for slot in layer), default=0) / 2 for layer in layers]
        self.middles: list[float] = []
        self.depth = 0.0
        for layer, half in zip(layers, self.halves, strict=True):
            shifts = (abs(slot.place - other.place) for slot in layer for other in slot.before)
            # Lines that move far aside need more room, or they would merge into one.
            gap = _LAYER_GAP + min(max(shifts, default=0) / 12, 160) if self.middles else 0
            self.middles.append(self.depth + gap + half)
            self.depth += gap + 2 * half

    def edge(self, slot: _Slot, side: int) -> float:
        return self.middles[slot.layer] + side * self.halves[slot.layer]


def _courses(chains: dict[Arrow, list[_Slot]], bands: _Bands) -> Iterator[tuple[Arrow, Course]]:
    ports = _ports(chains)
    for arrow, (source, *between, target) in chains.items():
        way = 1 if source.layer <= target.layer else -1
        start, end = ports[arrow, source], ports[arrow, target]
        passed = (slot for slot in between if bands.halves[slot.layer])
        points = [
            (start, bands.middles[source.layer] + way * source.depth / 2),
            (start, bands.edge(source, way)),
            *((slot.place, bands.edge(slot, side)) for slot in passed for side in (-way, way)),
            (end, bands.edge(target, -way) - way * _HEAD),
            (end, bands.middles[target.layer] - way * target.depth / 2),
        ]
        label = (start, bands.edge(source, way) + way * _LAYER_GAP)
        if between:
            label = (between[0].place, bands.middles[between[0].layer])
        yield arrow, Course(points, label)


def _ports(chains: dict[Arrow, list[_Slot]]) -> dict[tuple[Arrow, _Slot], float]:
    """Where each arrow meets a box: apart from the others, and as near as it can to its way."""
    sides: dict[tuple[_Slot, bool], list[tuple[float, Arrow]]] = defaultdict(list)
    for arrow, chain in chains.items():
        for box, toward in ((chain[0], chain[1]), (chain[-1], chain[-2])):
            sides[box, toward.layer > box.layer].append((toward.place, arrow))
    ports = {}
    for (box, _), leaving in sides.items():
        leaving.sort(key=lambda each: each[0])
        reach = max(box.breadth / 2 - _LINE_GAP, box.breadth / 4)
        step = min(2 * reach / len(leaving), _LINE_GAP)
        first = box.place - reach
        for index, (aim, arrow) in enumerate(leaving, 1):
            last = box.place + reach - step * (len(leaving) - index)
            ports[arrow, box] = min(max(aim, first), last)
            first = ports[arrow, box] + step
    return ports


def _curl(box: _Slot, label_breadth: float, bands: _Bands) -> Course:
    side, middle = box.place + box.breadth / 2, bands.middles[box.layer]
    far, half = side + _CURL, _LINE_GAP
    points = [(side, middle + half), (far, middle + half), (far, middle - half)]
    return Course([*points, (side, middle - half)], (far + label_breadth / 2, middle))
