"""What the whole program shows: which functions can wait, and which values never change."""

from collections import defaultdict

from mighty.hir import types
from mighty.hir.items import in_library
from mighty.hir.types import Ty
from mighty.interp import host_primitives, shortening
from mighty.interp.growing import follow_moves, moved_from
from mighty.sir import nodes as sir


class Facts:
    def __init__(self, program: sir.Program) -> None:
        self.program = program
        self.primitives: set[str] = set()
        self.boxed: set[sir.Local] = set()  # mutably borrowed, and not lists
        self.addressed: set[sir.Function] = set()
        self.queues: set[tuple[Ty, ...]] = set()  # the maps that are asked for their oldest key
        self.extended: set[sir.Local] = set()  # texts that are moved, to be appended to
        self._changed: set[Ty] = set()
        self._replaced: set[Ty] = set()  # changed as a whole, as a Box is by new contents
        self._frozen: dict[Ty, bool] = {}
        self._targets: dict[sir.Function, list[sir.Target]] = defaultdict(list)
        for function in program.functions:
            self._scan(function)
        self.handed_over = follow_moves(program.functions, self.extended)
        self.shortens = bool(self.primitives & shortening.PRIMITIVES)
        self.agents_wait = bool(self.primitives & host_primitives.MAKES_AGENTS_WAIT)
        self.waiting: set[sir.Function] = set()
        self.closures_wait = False
        if self.agents_wait:
            self._find_waiting()

    def _scan(self, function: sir.Function) -> None:
        for node in sir.trees(function):
            if isinstance(node, sir.Call):
                self._targets[function].append(node.target)
                if isinstance(node.target, sir.Primitive):
                    self.primitives.add(node.target.name)
                    if node.target.name == "Map.oldest":
                        self.queues.add(node.target.type_arguments)
                    if node.target.name == "concatenate":
                        if isinstance(text := moved_from(node.arguments[0]), sir.Local):
                            self.extended.add(text)
            elif isinstance(node, sir.Address):
                self.addressed.add(node.function)
            elif isinstance(node, sir.Borrow) and node.ty.head:
                self._change(node.place, itself=True)
                if isinstance(node.place, sir.Local) and not self.program.needs_clone(
                    node.place.ty
                ):
                    self.boxed.add(node.place)
        for statement in sir.statements(function.body):
            if isinstance(statement, sir.Assign):
                if not isinstance(statement.place, sir.Local):
                    self._change(statement.place, itself=isinstance(statement.place, sir.Deref))
                elif statement.place in self.extended and (text := moved_from(statement.value)):
                    self._change(text, itself=False)

    def _change(self, place: sir.Place, *, itself: bool) -> None:
        if itself:
            self._changed.add(place.ty)
            self._replaced.add(place.ty)
        elif isinstance(place, sir.Unbox):
            self._replaced.add(place.base.ty)
        while not isinstance(place, sir.Local | sir.Deref):
            place = place.base
            self._changed.add(place.ty)

    def is_steady(self, ty: Ty) -> bool:
        """Whether the outermost list of a value of the type is never changed."""
        return ty not in self._changed and ty not in self.program.drops

    def is_its_contents(self, box: Ty) -> bool:
        """Whether a Box needs no list of its own: what it holds changes only in place."""
        is_kept = box not in self._replaced and box not in self.program.drops
        return self.is_steady(box) or (is_kept and self.program.needs_clone(box.args[0]))

    def is_frozen(self, ty: Ty) -> bool:
        """Whether no value of the type is ever changed in place, so that copies can share it."""
        if ty not in self._frozen:
            reached = [ty]
            seen = {ty}
            for each in reached:
                is_library = each.kind is types.ADT and in_library(each.head.module)
                parts = [field for fields in self.program.shapes.variants(each) for field in fields]
                parts += each.args if is_library or each.kind is types.ARRAY else ()
                fresh = {part for part in parts if self.program.needs_clone(part)} - seen
                seen |= fresh
                reached += fresh
            self._frozen[ty] = self._changed.isdisjoint(seen)
        return self._frozen[ty]

    def waits(self, target: sir.Target) -> bool:
        if isinstance(target, sir.Function):
            return target in self.waiting
        if isinstance(target, sir.Primitive):
            return target.name in host_primitives.WAITS
        if isinstance(target, sir.Indirect):
            return self.closures_wait
        return self.agents_wait and not isinstance(target, sir.Foreign)

    def _find_waiting(self) -> None:
        callers: dict[sir.Function, list[sir.Function]] = defaultdict(list)
        for function, callees in self.program.calls.items():
            for callee in callees:
                callers[callee].append(function)
        while pending := [
            function
            for function, targets in self._targets.items()
            if function not in self.waiting and any(map(self.waits, targets))
        ]:
            while pending:
                function = pending.pop()
                if function not in self.waiting:
                    self.waiting.add(function)
                    pending += callers[function]
            # One closure that waits makes every call of a closure one that may.
            if self.waiting & self.addressed:
                self.closures_wait = True
                for function in self.addressed - self.waiting:
                    self._targets[function].append(sir.Indirect())
