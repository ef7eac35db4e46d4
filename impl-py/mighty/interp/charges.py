"""Makes a program tell the memory budget of what it allocates."""

from collections.abc import Callable
from typing import Any

import attrs

from mighty.hir import types
from mighty.sir import nodes as sir
from mighty.sir.shapes import is_scalar

_CHARGED = sir.Primitive("charged", ())


def add_charges(program: sir.Program) -> None:
    """Only a program that sets a memory budget is changed, so no other pays for this."""
    nodes = [node for function in program.functions for node in sir.trees(function)]
    if not any(_primitive(node) == "limit_memory" for node in nodes):
        return
    for function in program.functions:
        for parent, site in _nearest_sites(function).items():
            _charge_parts(parent, site)


def _nearest_sites(function: sir.Function) -> dict[Any, int]:
    """Many nodes have no site, so each takes one from its statement or the last that had any."""
    sites, latest = {}, function.span
    for statement in sir.statements(function.body):
        parts = [*sir.subtree(*sir.roots_of(statement)), statement]
        latest = next(filter(None, (getattr(part, "site", 0) for part in parts)), latest)
        sites.update({part: getattr(part, "site", 0) or latest for part in parts})
    return sites


def _primitive(node: Any) -> str | None:
    is_primitive = isinstance(node, sir.Call) and isinstance(node.target, sir.Primitive)
    return node.target.name if is_primitive else None


def _is_append(node: Any) -> bool:
    if _primitive(node) != "concatenate":
        return False
    return isinstance(left := node.arguments[0], sir.Read) and left.mode is sir.Mode.MOVE


def _allocates(node: Any) -> bool:
    if not isinstance(node, sir.Call | sir.Make | sir.Fill | sir.Read) or is_scalar(node.ty):
        return False
    if isinstance(node, sir.Call):
        return _primitive(node) not in (None, "charged") and not _is_append(node)
    return not isinstance(node, sir.Read) or node.mode is sir.Mode.CLONE


def _grows_by_last(node: Any) -> bool:
    """Whether a primitive may add its last argument to its first."""
    if _primitive(node) is None or len(node.arguments) < 2:
        return False
    first = node.arguments[0].ty
    return _is_append(node) or (first.kind is types.REF and bool(first.head))


def replace_parts(parent: Any, changed: Callable[[Any], Any]) -> None:
    for field in attrs.fields(type(parent)):
        part = getattr(parent, field.name)
        setattr(parent, field.name, [*map(changed, part)] if type(part) is list else changed(part))


def _charge_parts(parent: Any, site: int) -> None:
    def charged(node: Any, *, always: bool = False) -> Any:
        if not (always or _allocates(node)):
            return node
        return sir.Call(node.ty, _CHARGED, [node], getattr(node, "site", site))

    grows = _grows_by_last(parent) and not _allocates(parent.arguments[-1])
    replace_parts(parent, charged)
    if grows:
        parent.arguments[-1] = charged(parent.arguments[-1], always=True)
