"""The search tree under the sliding window: angles, folded onto half the circle.

Angles are whole steps of a millionth of a degree. A node's key is its angle modulo 180°, and the
angle is *near* if under 180°, else *far*. Each node holds, for its subtree, the two counts and the
near keys' sum less the far keys' sum. That is enough to find both ranks and sums of arc distances.

Node 0 stands for "no node". Its totals stay zero, and its left child is the root.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.circular.core.jit import compiled

STEPS_PER_DEG = 1_000_000
HALF_TURN = 180 * STEPS_PER_DEG
TURN = 2 * HALF_TURN

NODE = np.dtype(
    [
        ("time_us", np.int64),
        ("key_sum", np.int64),
        ("angle", np.int32),
        ("near", np.int32),
        ("far", np.int32),
        ("parent", np.uint32),
        ("left", np.uint32),
        ("right", np.uint32),
    ]
)
NODE_WORDS = NODE.itemsize // 8
Nodes = NDArray[Any]


@compiled
def key_of(angle: int) -> int:
    return angle - HALF_TURN if angle >= HALF_TURN else angle


@compiled
def _size(nodes: Nodes, index: int) -> int:
    return int(nodes[index].near + nodes[index].far)


@compiled
def _tally(node: Any, angle: int, change: int) -> None:
    far = angle >= HALF_TURN
    node.near += 0 if far else change
    node.far += change if far else 0
    node.key_sum += change * (HALF_TURN - angle if far else angle)


@compiled
def _replace_child(nodes: Nodes, parent: int, old: int, new: int) -> None:
    if nodes[parent].left == old:
        nodes[parent].left = new
    else:
        nodes[parent].right = new
    nodes[new].parent = parent


@compiled
def _rotate_up(nodes: Nodes, index: int) -> None:
    node = nodes[index]
    above = node.parent
    parent = nodes[above]
    _replace_child(nodes, parent.parent, above, index)
    if parent.left == index:
        moved = parent.left = node.right
        node.right = above
    else:
        moved = parent.right = node.left
        node.left = above
    parent.parent = index
    handed = nodes[moved]
    handed.parent = above
    node.near, parent.near = parent.near, parent.near - node.near + handed.near
    node.far, parent.far = parent.far, parent.far - node.far + handed.far
    node.key_sum, parent.key_sum = parent.key_sum, parent.key_sum - node.key_sum + handed.key_sum


@compiled
def _balance_above(nodes: Nodes, index: int) -> None:
    """Make each rotation, from here to the root, that lifts more nodes than it lowers."""
    while nodes[index].parent:
        parent = nodes[index].parent
        above = nodes[parent].parent
        if not above or _size(nodes, index) < _size(nodes, above) - _size(nodes, parent):
            index = parent
        elif (nodes[parent].left == index) == (nodes[above].left == parent):
            _rotate_up(nodes, parent)
            index = parent
        else:
            _rotate_up(nodes, index)
            _rotate_up(nodes, index)


@compiled
def insert(nodes: Nodes, index: int, angle: int) -> None:
    key = key_of(angle)
    parent, below, to_left = nodes[0].right, nodes[0].left, True
    while below:
        parent = below
        passed = nodes[parent]
        _tally(passed, angle, 1)
        to_left = key < key_of(passed.angle)
        below = passed.left if to_left else passed.right
    if to_left:
        nodes[parent].left = index
    else:
        nodes[parent].right = index

    node = nodes[index]
    node.angle, node.parent = angle, parent
    node.left = node.right = node.near = node.far = node.key_sum = 0
    _tally(node, angle, 1)
    _balance_above(nodes, index)


@compiled
def remove(nodes: Nodes, index: int) -> None:
    node = nodes[index]
    while node.left and node.right:
        left, right = node.left, node.right
        _rotate_up(nodes, left if _size(nodes, left) > _size(nodes, right) else right)
    above = node.parent
    _replace_child(nodes, above, index, node.left or node.right)
    while above:
        _tally(nodes[above], node.angle, -1)
        above = nodes[above].parent


@compiled
def angle_at(nodes: Nodes, rank: int) -> int:
    """The angle with this rank, from 0. Other ranks carry on round the circle, turn after turn."""
    node = nodes[nodes[0].left]
    count = node.near + node.far
    turns = 0
    while rank < 0:
        rank += count
        turns -= TURN
    while rank >= count:
        rank -= count
        turns += TURN
    far = rank >= node.near
    if far:
        rank -= node.near
    while True:
        left = nodes[node.left]
        before = left.far if far else left.near
        if rank < before:
            node = left
            continue
        rank -= before
        if (node.angle >= HALF_TURN) == far:
            if rank == 0:
                return int(turns + node.angle)
            rank -= 1
        node = nodes[node.right]
