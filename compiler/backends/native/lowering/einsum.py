"""The einsums of layers in which each value of a row has weights of its own, and those of their gradients.

Every tensor in them has an axis of blocks, one block for each value. It is the first axis of the weights, and follows
the batch in the others. With `b` for the batch and `f` for the blocks, the forms are `bfi,fij->bfj`, `bfj,fij->bfi` and
`bfi,bfj->fij`, in which `i`, or both `i` and `j`, may be absent.
"""

from ..primitives import Blocks, Node, NotLowered
from .tensors import Tensor


def einsum(equation: str, first: Tensor, second: Tensor) -> Tensor:
    given, result = equation.split("->")
    one, other = given.split(",")
    lengths = dict(zip(one + other, first.shape + second.shape, strict=True))
    shape, batch, block = tuple(lengths[it] for it in result), one[:1], one[1:2]
    count = lengths.get(block, 1)
    for i, j in ((one[2:], other[2:]), (other[2:], one[2:])):
        if (other[:2], result) == (batch + block, block + i + j) and len(i) <= len(j) <= 1:
            return _summed_over_batch(*((first, second) if i == one[2:] else (second, first)), count, shape)
    i, j = other[1:-1], other[1:][-1:]
    if other[:1] == block and result[:2] == batch + block and (one[2:], result[2:]) in ((i, j), (j, i)):
        return _weighted(first, second, Blocks(count, flipped=one[2:] == j), shape)
    raise NotLowered(f"the einsum {equation}")


def _weighted(rows: Tensor, weights: Tensor, blocks: Blocks, shape: tuple[int, ...]) -> Tensor:
    if len(weights.shape) == 1:
        return rows * weights
    graph = rows.graph
    node = graph.transpose(graph.block_product(graph.transpose(weights.node), _along_batch(rows), blocks))
    return rows.of(node, node.shape).reshaped(shape)


def _summed_over_batch(with_i: Tensor, with_j: Tensor, count: int, shape: tuple[int, ...]) -> Tensor:
    if len(shape) == 1:
        return (with_i * with_j).reduced("add", [0], keep=False)
    graph = with_i.graph
    return with_i.of(graph.transpose(graph.block_dots(_along_batch(with_j), _along_batch(with_i), count)), shape)


def _along_batch(rows: Tensor) -> Node:
    return rows.reshaped([rows.shape[0], -1]).transposed().node
