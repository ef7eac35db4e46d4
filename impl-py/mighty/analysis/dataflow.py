"""One worklist solver for every "may" analysis whose facts are the bits of an integer."""

from collections.abc import Callable, Sequence


def solve(edges: Sequence[Sequence[int]], transfer: Callable[[int, int], int]) -> list[int]:
    """The facts on entry to each node, where `edges` point the way that facts flow."""
    entering = [0] * len(edges)
    order, stale = _inputs_first(edges), [True] * len(edges)
    while True in stale:
        for node in order:
            if stale[node]:
                stale[node] = False
                leaving = transfer(node, entering[node])
                for target in edges[node]:
                    if leaving & ~entering[target]:
                        entering[target] |= leaving
                        stale[target] = True
    return entering


def _inputs_first(edges: Sequence[Sequence[int]]) -> list[int]:
    """Reverse postorder, in which only a cycle needs another pass."""
    finished: list[int] = []
    seen = [False] * len(edges)

    def visit(node: int) -> None:
        seen[node] = True
        for target in edges[node]:
            if not seen[target]:
                visit(target)
        finished.append(node)

    for node in range(len(edges)):
        if not seen[node]:
            visit(node)
    return finished[::-1]


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def bits(mask: int) -> list[int]:
    found = []
    while mask:
        lowest = mask & -mask
        found.append(lowest.bit_length() - 1)
        mask ^= lowest
    return found
