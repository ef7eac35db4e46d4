"""Cuts a very long function into short ones, since LLVM's time grows faster than its length.

    fn f(a) { b = g(a); ...; return b }
    =>  fn f(a) { frame.a = a; f.1(&frame); f.2(&frame); return frame.result }

A local that several pieces use moves into a frame on the whole function's stack. A piece gives a
number that says how it was left, and its caller then leaves in the same way.
"""

import enum
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar, get_args

import attrs

from mighty.hir import types
from mighty.hir.types import I32
from mighty.sir import nodes as sir
from mighty.sir.builder import NOTHING, borrow, cast, compare, read
from mighty.sir.shapes import is_scalar
from mighty.sir.switches import Case, cases_of

# These count nodes. Loops run faster in a function that is optimised as a whole.
_LONGEST = 2000
_LONGEST_WITH_LOOPS = 8000
_PIECE = 300

_PARTS = frozenset(get_args(sir.Expr | sir.Place | sir.Statement)) - {sir.Const}
_T = TypeVar("_T")
_Block = list[sir.Statement]
_Branch = tuple[sir.Expr, _Block]


class _Exit(enum.IntEnum):
    END = 0
    RETURN = 1
    BREAK = 2
    CONTINUE = 3

    @property
    def code(self) -> sir.Expr:
        return sir.Const(I32, int(self))


def split_long(functions: list[sir.Function]) -> bool:
    """Whether there was any."""
    long = [each for each in functions if _is_long(each)]
    for function in long:
        _Splitter(function).split()
    return bool(long)


def _is_long(function: sir.Function) -> bool:
    has_loops = any(
        isinstance(each, sir.Loop | sir.Count) for each in sir.statements(function.body)
    )
    return _size(function.body) > (_LONGEST_WITH_LOOPS if has_loops else _LONGEST)


def _size(body: _Block) -> int:
    return sum(1 + len(sir.subtree(*sir.roots_of(each))) for each in sir.statements(body))


def _branch_size(branch: _Branch) -> int:
    return len(sir.subtree(branch[0])) + _size(branch[1])


def _runs(items: list[_T], sizes: Iterator[int]) -> list[list[_T]]:
    """Consecutive items, as many as fit in a piece."""
    runs: list[list[_T]] = [[]]
    room = _PIECE
    for item, size in zip(items, sizes, strict=True):
        if size > room and len(runs[-1]) > 1:
            runs.append([])
            room = _PIECE
        runs[-1].append(item)
        room -= size
    return runs


class _Splitter:
    def __init__(self, whole: sir.Function) -> None:
        self._whole = whole
        self._result = sir.Local(whole.result, "result")
        self._pieces: list[sir.Function] = []
        self._exits: dict[sir.Function, set[_Exit]] = {}

    def split(self) -> None:
        whole = self._whole
        body = self._piece(self._shortened(self._keeping_result(whole.body)))
        drops = self._shortened([sir.Drop(each) for each in whole.cleanup])
        ending: sir.Statement = sir.Return(_same_bytes(self._result))
        if whole.result is types.NEVER:
            ending = sir.Unreachable()
        whole.body = [sir.Evaluate(self._call(body)), *drops, ending]
        whole.cleanup = []
        _Frames(whole, self._pieces).share()

    def _keeping_result(self, body: _Block) -> _Block:
        kept: _Block = []
        for statement in body:
            if isinstance(statement, sir.Return):
                value = statement.value
                if value.ty not in (types.UNIT, types.NEVER):
                    kept.append(sir.Assign(self._result, value))
                elif value is not NOTHING:
                    kept.append(sir.Evaluate(value))
                kept.append(sir.Return(_Exit.RETURN.code))
            else:
                kept.append(
                    _with_blocks(statement, map(self._keeping_result, sir.blocks_of(statement)))
                )
        return kept

    def _shortened(self, body: _Block) -> _Block:
        body = [short for statement in body for short in self._shortened_within(statement)]
        while len(runs := _runs(body, (_size([each]) for each in body))) > 1:
            body = [statement for run in runs for statement in self._enter(self._piece(run))]
        return body

    def _shortened_within(self, statement: sir.Statement) -> _Block:
        statement = _with_blocks(statement, map(self._shortened, sir.blocks_of(statement)))
        if not isinstance(statement, sir.If) or _size([statement]) <= 2 * _PIECE:
            return [statement]
        cases = cases_of(statement)
        rest = statement.otherwise
        later = statement.branches[len(cases) :]
        for run in reversed(_runs(later, map(_branch_size, later))):
            rest = self._enter(self._piece([sir.If(run, rest)] if run else rest))
        if not cases:
            return rest
        cases.sort(key=_constant)
        return self._search(_runs(cases, map(_branch_size, cases)), rest)

    def _search(self, runs: list[list[Case]], otherwise: _Block) -> _Block:
        """Finds the run that holds a value by halving."""
        if len(runs) == 1:
            return self._enter(self._piece([sir.If([*runs[0]], otherwise)]))
        half = len(runs) // 2
        least = runs[half][0][0]
        lower, upper = (self._search(part, otherwise) for part in (runs[:half], runs[half:]))
        choice: _Block = [sir.If([(compare("<", least.left, least.right), lower)], upper)]
        return choice if _size(choice) <= _PIECE else self._enter(self._piece(choice))

    def _piece(self, body: _Block) -> sir.Function:
        whole, exits = self._whole, set[_Exit]()

        def leaving(statement: sir.Statement, *, in_loop: bool) -> sir.Statement:
            if isinstance(statement, sir.Return):
                exits.add(_Exit.RETURN)
            elif isinstance(statement, sir.Break | sir.Continue) and not in_loop:
                way = _Exit.BREAK if isinstance(statement, sir.Break) else _Exit.CONTINUE
                exits.add(way)
                return sir.Return(way.code)
            in_loop |= isinstance(statement, sir.Loop | sir.Count)
            blocks = sir.blocks_of(statement)
            return _with_blocks(
                statement, ([leaving(each, in_loop=in_loop) for each in block] for block in blocks)
            )

        name = f"{whole.name}.{len(self._pieces)}"
        piece = sir.Function(name, whole.span, [], I32, whole.in_library, is_piece=True)
        piece.fixed = whole.fixed
        piece.body = [*[leaving(each, in_loop=False) for each in body], sir.Return(_Exit.END.code)]
        self._pieces.append(piece)
        self._exits[piece] = exits
        return piece

    def _call(self, piece: sir.Function) -> sir.Expr:
        return sir.Call(I32, piece, [], piece.span)

    def _enter(self, piece: sir.Function) -> _Block:
        if not self._exits[piece]:
            return [sir.Evaluate(self._call(piece))]
        way = sir.Local(I32, "exit")
        follow: dict[_Exit, sir.Statement] = {
            _Exit.RETURN: sir.Return(_Exit.RETURN.code),
            _Exit.BREAK: sir.Break(),
            _Exit.CONTINUE: sir.Continue(),
        }
        branches = [
            (compare("==", read(way), each.code), [follow[each]])
            for each in sorted(self._exits[piece])
        ]
        return [sir.Assign(way, self._call(piece)), sir.If(branches, [])]


class _Frames:
    """There are two, so that LLVM knows that no reference leads into the first."""

    def __init__(self, whole: sir.Function, pieces: list[sir.Function]) -> None:
        self._whole, self._pieces = whole, pieces
        self._used = {each: _locals_of(each) for each in (whole, *pieces)}
        self._used[whole] |= dict.fromkeys(whole.parameters)
        users = Counter(local for used in self._used.values() for local in used)
        nodes = (node for each in pieces for node in sir.trees(each))
        lent = {sir.root_of(node.place) for node in nodes if isinstance(node, sir.Borrow)}
        self._members = (
            [each for each, count in users.items() if count > 1 and each not in lent],
            [each for each in users if each in lent],
        )
        self._shapes = [
            types.tuple_of(*[each.ty for each in members], I32) for members in self._members
        ]
        self._slots = {
            local: (frame, index)
            for frame, members in enumerate(self._members)
            for index, local in enumerate(members)
        }
        self._passed = [
            types.reference(self._shapes[0], mutable=True),
            types.pointer(self._shapes[1]),
        ]

    def share(self) -> None:
        whole = self._whole
        for piece in self._pieces:
            piece.parameters = [sir.Local(ty, "frame") for ty in self._passed]
            pointers = list(map(read, piece.parameters))
            self._rewrite(piece, [sir.Deref(each.ty.args[0], each) for each in pointers], pointers)
        frames = [sir.Local(shape, "frame") for shape in self._shapes]
        pointers = [
            cast(ty, borrow(frame, mutable=True))
            for ty, frame in zip(self._passed, frames, strict=True)
        ]
        moved = self._rewrite(whole, frames, pointers)
        whole.locals += frames
        whole.body[:0] = [
            *[sir.Assign(frame, sir.Const(frame.ty, None)) for frame in frames],
            *[
                sir.Assign(moved[each], _same_bytes(each))
                for each in whole.parameters
                if each in moved
            ],
        ]

    def _rewrite(
        self, function: sir.Function, frames: Sequence[sir.Place], pointers: list[sir.Expr]
    ) -> Mapping[sir.Local, sir.Place]:
        moved: dict[sir.Local, sir.Place] = {}
        function.locals = []
        for local in self._used[function]:
            if slot := self._slots.get(local):
                moved[local] = sir.Field(local.ty, frames[slot[0]], 0, slot[1])
            elif local not in function.parameters:
                function.locals.append(local)

        def copied(part: Any) -> Any:
            """Trees may be shared between pieces, so none is changed in place."""
            kind = type(part)
            if kind is sir.Local:
                return moved.get(part, part)
            if kind is list or kind is tuple:
                return kind(map(copied, part))
            if kind is sir.Call and getattr(part.target, "is_piece", False):
                return attrs.evolve(part, arguments=list(pointers))
            if kind is sir.Count and part.counter in moved:
                own = sir.Local(part.counter.ty, part.counter.name)
                function.locals.append(own)
                body = [sir.Assign(part.counter, read(own)), *part.body]
                return copied(attrs.evolve(part, counter=own, body=body))
            if kind in _PARTS:
                return kind(*[copied(getattr(part, field.name)) for field in attrs.fields(kind)])
            return part

        function.body = copied(function.body)
        return moved


def _locals_of(function: sir.Function) -> dict[sir.Local, None]:
    counters = [
        each.counter for each in sir.statements(function.body) if isinstance(each, sir.Count)
    ]
    nodes = [*counters, *sir.trees(function)]
    return {each: None for each in nodes if isinstance(each, sir.Local) and not each.is_global}


def _with_blocks(statement: sir.Statement, blocks: Iterator[_Block]) -> sir.Statement:
    if isinstance(statement, sir.If):
        return sir.If([(test, next(blocks)) for test, _ in statement.branches], next(blocks))
    if isinstance(statement, sir.Count):
        low, high = statement.low, statement.high
        return sir.Count(statement.counter, low, high, statement.inclusive, next(blocks))
    if isinstance(statement, sir.Loop):
        return sir.Loop(next(blocks))
    return statement


def _constant(case: Case) -> int:
    right = case[0].right
    assert isinstance(right, sir.Const)
    assert isinstance(right.value, int)
    return right.value


def _same_bytes(local: sir.Local) -> sir.Expr:
    return sir.Read(local.ty, local, sir.Mode.COPY if is_scalar(local.ty) else sir.Mode.ALIAS)
