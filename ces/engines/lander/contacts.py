"""Find where a body touches the ground, and after a move lift it out and close the hinges."""

from typing import NamedTuple

import numpy as np

from ces.engines.kernels import helper, routine
from ces.engines.lander.parts import (
    ANGLE_SLOP,
    FOLDED,
    HULL_INERTIA,
    HULL_MASS,
    LEG_INERTIA,
    LEG_MASS,
    OUTLINES,
    SKIN,
    SLOP,
    SPLAYED,
    SPRING_INERTIA,
    Record,
    cos_sin,
    drift,
    hinge_arms,
    hinge_response,
    move,
    push,
    rotated,
)
from ces.envs.builtin.lander import STEP_SECONDS

FLOOR = 10
"""The ground is ten edges, each 2 m wide, and then the floor of the screen."""
UNKNOWN = -1
"""For a key, or a set of edges, restored from a snapshot that doesn't hold it."""


class Segment(NamedTuple):
    ax: float
    ay: float
    bx: float
    by: float
    nx: float
    ny: float


@helper
def edges_near(left: float, right: float, bottom: float) -> tuple[int, int]:
    """A range of edges that holds all those under a box."""
    if bottom < 0:
        return 0, FLOOR + 1
    return max(int(left * 0.5), 0), min(int(right * 0.5) + 1, FLOOR)


@helper
def height(edge: Record, x: float, y: float) -> float:
    return edge.nx * (x - edge.ax) + edge.ny * (y - edge.ay)


@helper
def seen_from(edge: Record, face: float, x: float, y: float, cos: float, sin: float) -> Segment:
    """The edge in the axes of a body at this pose. Ground is hollow: `face` is −1 from below."""
    ax, ay = rotated(cos, -sin, edge.ax - x, edge.ay - y)
    bx, by = rotated(cos, -sin, edge.bx - x, edge.by - y)
    nx, ny = rotated(cos, -sin, face * edge.nx, face * edge.ny)
    return Segment(ax, ay, bx, by, nx, ny)


@helper
def gap_over_edge(body: Record, edge: Segment) -> float:
    """The height of the body's lowest corner over the edge's line."""
    across = -abs(edge.nx)  # both outlines are symmetric, so the nearer half will do
    if body.side:
        lowest = across * OUTLINES[1, 2, 0] - abs(edge.ny) * OUTLINES[1, 2, 1]
    else:
        lowest = np.inf
        for i in range(3):
            lowest = min(lowest, across * OUTLINES[0, i, 0] + edge.ny * OUTLINES[0, i, 1])
    return lowest - edge.nx * edge.ax - edge.ny * edge.ay


@helper
def gap_over_faces(body: Record, edge: Segment) -> tuple[float, int]:
    """The most that the edge clears any face of the body by, and which face that is."""
    outline, widest, face = OUTLINES[int(body.side != 0)], -np.inf, 0
    for i in range(body.corners):
        nx, ny = outline[i, 2], outline[i, 3]
        nearer = min(nx * edge.ax + ny * edge.ay, nx * edge.bx + ny * edge.by)
        gap = nearer - nx * outline[i, 0] - ny * outline[i, 1]
        if gap > widest:
            widest, face = gap, i
    return widest, face


@routine
def _touch(body: Record, edge: Record, index: int) -> bool:
    """Add the body's contact points with one edge, and say whether there are any."""
    above = height(edge, body.x, body.y)
    if abs(above) > body.reach:
        return False
    ground = seen_from(edge, 1.0 if above >= 0 else -1.0, body.x, body.y, body.cos, body.sin)
    edge_gap = gap_over_edge(body, ground)
    if edge_gap > SKIN:
        return False
    face_gap, face = gap_over_faces(body, ground)
    if face_gap > SKIN:
        return False

    outline = OUTLINES[int(body.side != 0)]
    on_face = face_gap > 0.98 * edge_gap + 0.001  # the ground pokes the body, not the reverse
    if not on_face:
        steepest = np.inf
        for i in range(body.corners):
            facing = ground.nx * outline[i, 2] + ground.ny * outline[i, 3]
            if facing < steepest:
                steepest, face = facing, i
    a, b = outline[face], outline[face + 1]
    own = Segment(a[0], a[1], b[0], b[1], a[2], a[3])
    base, other = (own, ground) if on_face else (ground, own)

    tx, ty = base.bx - base.ax, base.by - base.ay
    length = tx * tx + ty * ty
    first = tx * (other.ax - base.ax) + ty * (other.ay - base.ay)
    second = tx * (other.bx - base.ax) + ty * (other.by - base.ay)
    if max(first, second) < 0 or min(first, second) > length:
        return False
    touching = False
    for end in range(2):
        along = second if end else first
        inside = min(max(along, 0.0), length)
        share = float(end) if inside == along else (inside - first) / (second - first)
        x, y = other.ax + share * (other.bx - other.ax), other.ay + share * (other.by - other.ay)
        gap = base.nx * (x - base.ax) + base.ny * (y - base.ay)
        if gap > SKIN:
            continue
        touching = True
        slot = body.count
        if slot == 2:  # keep the deepest two
            slot = int(body.points[1].gap > body.points[0].gap)
            if gap >= body.points[slot].gap:
                continue
        else:
            body.count += 1
        point = body.points[slot]
        if on_face:
            point.x, point.y = x - gap * base.nx, y - gap * base.ny
            point.nx, point.ny = rotated(body.cos, body.sin, -base.nx, -base.ny)
        else:
            point.x, point.y = x, y
            point.nx, point.ny = rotated(body.cos, body.sin, base.nx, base.ny)
        rx, ry = rotated(body.cos, body.sin, point.x, point.y)
        point.level = point.nx * (body.x + rx) + point.ny * (body.y + ry) - gap
        point.gap, point.friction = gap, body.friction * edge.friction
        point.key = (((index * 8 + face) * 2 + end) * 2 + on_face) * 2 + (inside == along)
    return touching


@routine
def collide(body: Record, ground: np.ndarray) -> None:
    """Renew the body's contact points and its flag. A point that lasts keeps its impulses."""
    a, b, count = body.points[0], body.points[1], body.count
    before = (a.key, a.support, a.drag), (b.key, b.support, b.drag)
    body.count = edges = 0
    bottom = body.y - body.reach
    first, last = edges_near(body.x - body.reach, body.x + body.reach, bottom)
    for index in range(first, last):
        if bottom < ground[index].top and _touch(body, ground[index], index):
            edges |= 1 << index
    for slot in range(body.count):
        point = body.points[slot]
        point.support = point.drag = 0.0
        for old in range(count):
            key, support, drag = before[old]
            if key == point.key:
                point.support, point.drag = support, drag
            elif key == UNKNOWN:
                point.support, point.drag = support / body.count, drag / body.count

    # As in Gymnasium, leaving any one edge lowers the flag, even while another is touched.
    if body.edges == UNKNOWN:
        body.flag = body.flag if edges else 0
    elif body.edges & ~edges:
        body.flag = 0
    elif edges & ~body.edges:
        body.flag = 1
    body.edges = edges


_IMPACT_GAP, _IMPACT_TOLERANCE = SLOP, SLOP / 4


@helper
def _lift(body: Record, rate: float) -> float:
    """Remove a share of the overlap at each contact point. Gives the deepest that there was."""
    deepest = 0.0
    for slot in range(body.count):
        point = body.points[slot]
        rx, ry = rotated(body.cos, body.sin, point.x, point.y)
        depth = SKIN + point.level - point.nx * (body.x + rx) - point.ny * (body.y + ry)
        deepest = max(deepest, depth)
        if depth > SLOP:
            arm = rx * point.ny - ry * point.nx
            size = min(rate * (depth - SLOP), 0.2) / (body.per_mass + body.per_inertia * arm * arm)
            shift = size * body.per_mass
            move(body, shift * point.nx, shift * point.ny, size * body.per_inertia * arm)
    return deepest


@helper
def _close_hinge(hull: Record, leg: Record) -> bool:
    """Turn the leg back within its stops and rejoin it. True if it was within tolerance."""
    beyond = 0.0
    if leg.limit != 0:
        stop = leg.side * (FOLDED if leg.limit == leg.side else SPLAYED)
        beyond = leg.limit * (stop - leg.angle + hull.angle)
        if beyond > ANGLE_SLOP:
            twist = leg.limit * SPRING_INERTIA * min(beyond - ANGLE_SLOP, 4 * ANGLE_SLOP)
            move(hull, 0.0, 0.0, -twist * (1 / HULL_INERTIA))
            move(leg, 0.0, 0.0, twist * (1 / LEG_INERTIA))
    ax, ay, bx, by = hinge_arms(hull, leg)
    gx, gy = hull.x + ax - leg.x - bx, hull.y + ay - leg.y - by
    xx, xy, yy = hinge_response(ax, ay, bx, by)
    px, py = xx * gx + xy * gy, xy * gx + yy * gy
    light, heavy = 1 / LEG_MASS, -1 / HULL_MASS
    move(hull, heavy * px, heavy * py, (ay * px - ax * py) * (1 / HULL_INERTIA))
    move(leg, light * px, light * py, (bx * py - by * px) * (1 / LEG_INERTIA))
    return gx * gx + gy * gy <= SLOP * SLOP and beyond <= ANGLE_SLOP


@routine
def separate(craft: Record) -> bool:
    """Box2D's position solver. True if it met its tolerances."""
    hull, right, left = craft.bodies[0], craft.bodies[1], craft.bodies[2]
    for _ in range(60):
        deepest = 0.0
        for body in craft.bodies:
            deepest = max(deepest, _lift(body, 0.2))
        closed = _close_hinge(hull, left)
        closed &= _close_hinge(hull, right)
        if closed and deepest <= 3 * SLOP:
            return True
    return False


@routine
def _gap_at(body: Record, edge: Record, face: float, share: float) -> float:
    """The gap to an edge, this far through the body's sweep. Exact only where it is small."""
    cos, sin = cos_sin(share * (body.angle - body.angle0))
    cos, sin = rotated(cos, sin, body.cos0, body.sin0)
    x, y = body.x0 + share * (body.x - body.x0), body.y0 + share * (body.y - body.y0)
    ground = seen_from(edge, face, x, y, cos, sin)
    gap = gap_over_edge(body, ground)
    return gap if gap > 1 else max(gap, gap_over_faces(body, ground)[0])


@routine
def _impact_time(body: Record, edge: Record) -> float:
    """How far through its sweep the body strikes the edge; 1 if it doesn't, or began inside."""
    start = height(edge, body.x0, body.y0)
    face = 1.0 if start >= 0 else -1.0
    if min(face * start, face * height(edge, body.x, body.y)) > body.reach:
        return 1.0
    first = gap_over_edge(body, seen_from(edge, face, body.x0, body.y0, body.cos0, body.sin0))
    last = gap_over_edge(body, seen_from(edge, face, body.x, body.y, body.cos, body.sin))
    if min(first, last) > _IMPACT_GAP + _IMPACT_TOLERANCE:
        return 1.0

    early, late = 0.0, 1.0
    first, last = _gap_at(body, edge, face, early), _gap_at(body, edge, face, late)
    if first <= 0:
        return 1.0
    if first < _IMPACT_GAP + _IMPACT_TOLERANCE:
        return 0.0
    if last > _IMPACT_GAP - _IMPACT_TOLERANCE:
        return 1.0
    for attempt in range(50):  # bisection and secant by turns, so as to stop where Box2D does
        weight = (_IMPACT_GAP - first) / (last - first) if attempt % 2 else 0.5
        share = early + weight * (late - early)
        gap = _gap_at(body, edge, face, share)
        if abs(gap - _IMPACT_GAP) < _IMPACT_TOLERANCE:
            break
        if gap > _IMPACT_GAP:
            early, first = share, gap
        else:
            late, last = share, gap
    return share


@routine
def _strike(body: Record) -> None:
    """Stop the body alone against its contact points: in Box2D, an impact ignores the hinges."""
    a, b = body.points[0], body.points[1]
    kept = a.support, a.drag, b.support, b.drag
    a.support = a.drag = b.support = b.drag = 0.0
    for _ in range(60):
        change = 0.0
        for slot in range(body.count):
            point = body.points[slot]
            rx, ry = rotated(body.cos, body.sin, point.x, point.y)
            nx, ny = point.nx, point.ny
            rx, ry = rx - 0.5 * (SKIN - SLOP) * nx, ry - 0.5 * (SKIN - SLOP) * ny
            arm, most = -rx * nx - ry * ny, point.friction * point.support
            mass = 1 / (body.per_mass + body.per_inertia * arm * arm)
            speed = body.vx * ny - body.vy * nx + body.spin * arm
            drag = min(max(point.drag - mass * speed, -most), most) - point.drag
            push(body, drag * ny, -drag * nx, drag * arm)
            arm = rx * ny - ry * nx
            mass = 1 / (body.per_mass + body.per_inertia * arm * arm)
            support = max(-mass * (body.vx * nx + body.vy * ny + body.spin * arm), -point.support)
            push(body, support * nx, support * ny, support * arm)
            point.drag += drag
            point.support += support
            change += abs(drag) + abs(support)
        if change * body.per_mass < 1e-4:
            break
    a.support, a.drag, b.support, b.drag = kept


@routine
def sweep(body: Record, ground: np.ndarray) -> None:
    """Take a body that went into the ground back to the impact, and spend the step's rest anew."""
    room = SKIN
    for slot in range(body.count):
        room = min(room, body.points[slot].gap)
    travel = abs(body.x - body.x0) + abs(body.y - body.y0)
    if room - travel - body.reach * abs(body.angle - body.angle0) > _IMPACT_GAP + _IMPACT_TOLERANCE:
        return
    seconds = STEP_SECONDS
    for _ in range(8):
        share, bottom = 1.0, min(body.y0, body.y) - body.reach
        left, right = min(body.x0, body.x) - body.reach, max(body.x0, body.x) + body.reach
        first, last = edges_near(left, right, bottom)
        for index in range(first, last):
            if bottom < ground[index].top:
                share = min(share, _impact_time(body, ground[index]))
        if share >= 1:
            return
        back = share - 1
        dx, dy, turn = body.x - body.x0, body.y - body.y0, body.angle - body.angle0
        move(body, back * dx, back * dy, back * turn)
        collide(body, ground)
        if body.count == 0:
            move(body, -back * dx, -back * dy, -back * turn)
            return
        for _ in range(20):
            if _lift(body, 0.75) <= 1.5 * SLOP:
                break
        _strike(body)
        seconds *= 1 - share
        drift(body, seconds)
