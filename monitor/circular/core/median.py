"""The Fisher median and the median arc distance, read from the window's tree.

With keys k and signs s (+1 near, −1 far), the sum of arc distances from θ in [0°, 180°] is
n·90° + g(θ), where g(θ) = Σ s·(|θ − k| − 90°), and from θ + 180° it is n·90° − g(θ).
So the median is where |g| is greatest, on the side that the sign of g gives.

Centres and distances are in half steps, so that the midpoint of an arc is a whole number.
"""

import math

from monitor.circular.core.jit import compiled
from monitor.circular.core.tree import HALF_TURN, TURN, Nodes, angle_at, key_of

UNKNOWN = -1
SCATTERED = -2
_RADIANS_PER_STEP = math.pi / HALF_TURN


@compiled
def _g(nodes: Nodes, key: int, signs: int, key_sum: int) -> int:
    """g(key), from the sum of signs and the signed sum of keys of the nodes before it."""
    root = nodes[nodes[0].left]
    all_signs = root.near - root.far
    spread = key * (2 * signs - all_signs) - 2 * key_sum + root.key_sum
    return int(spread - all_signs * (HALF_TURN // 2))


@compiled
def _g_at(nodes: Nodes, key: int) -> int:
    signs = key_sum = 0
    index = nodes[0].left
    while index:
        node = nodes[index]
        if key < key_of(node.angle):
            index = node.left
        else:
            index = node.right
            signs += node.near - node.far - nodes[index].near + nodes[index].far
            key_sum += node.key_sum - nodes[index].key_sum
    return _g(nodes, key, signs, key_sum)


@compiled
def fisher_median(nodes: Nodes, guess: int) -> int:
    """The midpoint of the shortest arc that holds every minimiser. A good guess saves time.

    It is UNKNOWN if every angle minimises, and SCATTERED if that arc is half the circle or more.
    The search sweeps the keys in order, and steps over each subtree that cannot hold |g|'s peak.
    """
    root = nodes[nodes[0].left]
    start, signs, key_sum = 0, 0, 0
    g_start = _g(nodes, 0, 0, 0)
    # One below the guess's |g|, so that the sweep itself finds the first minimiser.
    peak = abs(_g_at(nodes, guess // 2 % HALF_TURN)) - 1
    # One minimiser, and how far the others reach on each side of it.
    first = behind = ahead = 0

    subtree, following = nodes[0].left, nodes[0].right
    while True:
        inside = nodes[subtree]
        end = key_of(nodes[following].angle) if following else HALF_TURN
        g_end = _g(nodes, end, signs + inside.near - inside.far, key_sum + inside.key_sum)
        if subtree and end > start:
            slope = 2 * signs - root.near + root.far
            may_turn = -2 * inside.near <= slope <= 2 * inside.far
            # Near keys bend g below its chord, and far keys above it, by half the width at most.
            lowest = 2 * min(g_start, g_end) - inside.near * (end - start)
            highest = 2 * max(g_start, g_end) + inside.far * (end - start)
            if may_turn and max(-lowest, highest) >= 2 * peak:
                subtree, following = inside.left, subtree
                continue

        if abs(g_end) >= peak:
            angle = end + HALF_TURN if g_end > 0 else end
            if abs(g_end) > peak:
                peak, first, behind, ahead = abs(g_end), angle, 0, 0
            offset = (angle - first + HALF_TURN) % TURN - HALF_TURN
            behind, ahead = min(behind, offset), max(ahead, offset)
        if not following:
            break

        node = nodes[following]
        sign = -1 if node.angle >= HALF_TURN else 1
        signs += inside.near - inside.far + sign
        key_sum += inside.key_sum + sign * end
        start, g_start, subtree = end, g_end, node.right
        while nodes[node.parent].left != following:
            following = node.parent
            node = nodes[following]
        following = node.parent

    if peak == 0:
        return UNKNOWN
    if ahead - behind >= HALF_TURN:
        return SCATTERED
    return (2 * first + behind + ahead) % (2 * TURN)


@compiled
def nearest(nodes: Nodes, centre: int, count: int, guess: int) -> tuple[int, int]:
    """The radius round the centre that holds `count` angles, and the first of their ranks.

    They have consecutive ranks. The search gallops out from a guess at the first, then bisects.
    """
    # The run from `low` reaches farther anticlockwise, and the run from `high` clockwise.
    low = high = low_radius = high_radius = UNKNOWN
    rank, stride = guess, 1
    while True:
        behind = centre - 2 * angle_at(nodes, rank)
        ahead = 2 * angle_at(nodes, rank + count - 1) - centre
        if behind > ahead:
            low, low_radius = rank, behind
        else:
            high, high_radius = rank, ahead
        if high_radius == UNKNOWN:
            rank += stride
        elif low_radius == UNKNOWN:
            rank -= stride
        elif high - low > 1:
            rank = (low + high) // 2
        else:
            return (low_radius, low) if low_radius < high_radius else (high_radius, high)
        stride *= 2


@compiled
def median_distance(nodes: Nodes, centre: int, count: int, guess: int) -> tuple[float, int]:
    """The median distance of all `count` angles from the centre, and the next call's guess."""
    half = (count + 1) // 2
    radius, first = nearest(nodes, centre, half, guess)
    if count % 2:
        return float(radius), first
    behind = centre - 2 * angle_at(nodes, first - 1)
    ahead = 2 * angle_at(nodes, first + half) - centre
    return (radius + max(radius, min(behind, ahead))) / 2, first


@compiled
def _mean_within(nodes: Nodes, oldest: int, count: int, centre: int, radius: int) -> int:
    east = north = 0.0
    for age in range(count):
        angle = nodes[1 + (oldest + age) % (len(nodes) - 1)].angle
        apart = abs(2 * angle - centre)
        if min(apart, 2 * TURN - apart) <= radius:
            east += math.sin(angle * _RADIANS_PER_STEP)
            north += math.cos(angle * _RADIANS_PER_STEP)
    if east * east + north * north < (1e-6 * count) ** 2:
        return UNKNOWN
    return math.floor(2 * math.atan2(east, north) / _RADIANS_PER_STEP + 0.5) % (2 * TURN)


@compiled
def trimmed_mean(nodes: Nodes, oldest: int, count: int) -> int:
    """The mean direction without the quarter of the angles that lie farthest from their mean.

    This passes over the window, but only near-symmetric samples have scattered minimisers.
    """
    mean = _mean_within(nodes, oldest, count, 0, TURN)
    if mean == UNKNOWN:
        return UNKNOWN
    radius, _ = nearest(nodes, mean, count - count // 4, 0)
    # The margin keeps both of two angles that only rounding sets at different distances.
    return _mean_within(nodes, oldest, count, mean, radius + 8)
