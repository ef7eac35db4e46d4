"""A struct or an enum must have a finite size, and be made of finitely many types."""

from mighty.diagnostics.codes import Code
from mighty.hir import types
from mighty.hir.items import Adt, Package, field_types, in_library, parts_of, variant_count
from mighty.hir.signatures import MAX_ARRAY_LENGTH
from mighty.hir.types import ADT, Ty


class _FaultError(Exception):
    def __init__(self, adt: Adt, code: Code, fault: str, help: str) -> None:
        self.adt, self.code, self.fault, self.help = adt, code, fault, help


def check_sizes(package: Package) -> None:
    # Generic ones go first, so that one that grows is blamed, and not a type that holds it.
    walk, pending = _Walk(), sorted(package.adts, key=lambda adt: not adt.generics)[::-1]
    while pending:
        try:
            walk.explore(pending[-1])
            pending.pop()
        except _FaultError as error:
            culprit = error.adt
            if error.code is Code.TYPE_MISMATCH or not package.report.has(error.code):
                message = f"`{culprit.name}` {error.fault}"
                package.report.error(error.code, culprit.span, message, help=error.help)
            # Later checks look through fields, and must come to an end.
            for variant in culprit.variants:
                variant.fields = dict.fromkeys(variant.fields, types.UNKNOWN)


class _Walk:
    def __init__(self) -> None:
        self._counts: dict[Ty, int] = {}
        self._pending: list[Ty] = []
        self._open: dict[Ty, None] = {}
        self._instances = 0

    def explore(self, adt: Adt) -> None:
        """Visits every type that a value can hold, in itself or through a pointer."""
        self._pending = [adt.of(*[types.UNIT] * len(adt.generics))]
        self._open, self._instances = {}, 0
        while self._pending:
            self._count(self._pending.pop(), adt)

    def _count(self, ty: Ty, root: Adt) -> int:
        """How many values one of this type holds in itself, where an array counts as one item."""
        if ty in self._counts or not ty.settled:
            return self._counts.get(ty, 1)
        if ty in self._open:
            cycle = list(self._open)[list(self._open).index(ty) :]
            adt = next(e.head for e in cycle if e.kind is ADT and not in_library(e.head.module))
            help = "put the recursive part in a `Box[...]` or a `Vec[...]`"
            fault = "holds itself, so it would have no finite size"
            raise _FaultError(adt, Code.TYPE_MISMATCH, fault, help)
        self._instances += ty.kind is ADT and bool(ty.args)
        if types.is_too_large(ty) or self._instances > types.MAX_SIZE:
            help = "where it holds a generic type, pass the type arguments on unchanged"
            raise _FaultError(root, Code.MONOMORPHISATION_FAILED, "holds ever larger types", help)
        self._open[ty] = None
        self._pending += ty.args
        if ty.kind is ADT:
            variants = [field_types(ty, index) for index in range(variant_count(ty))]
        else:
            variants = [parts_of(ty)]
        counts = [sum(self._count(part, root) for part in parts) for parts in variants]
        del self._open[ty]
        self._counts[ty] = max([1, *counts])
        if self._counts[ty] > MAX_ARRAY_LENGTH:
            del self._counts[ty]
            fault = f"holds more than {MAX_ARRAY_LENGTH} values"
            raise _FaultError(root, Code.DEPTH_LIMIT_EXCEEDED, fault, "put a part in a `Box[...]`")
        return self._counts[ty]
