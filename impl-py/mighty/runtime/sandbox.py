"""Which paths and hosts may be reached."""

from collections.abc import Callable
from pathlib import Path

import attrs

from mighty.diagnostics.codes import Code
from mighty.runtime.journal import Journal
from mighty.runtime.paths import follow
from mighty.runtime.traps import TrapError


@attrs.frozen
class Grant:
    """One sandbox, or one narrowing of a capability. An access needs the leave of every one."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    hosts: tuple[str, ...] = ()


Grants = tuple[Grant, ...]


def roots(path: str) -> tuple[Path, ...]:
    """What granting a path grants: nothing if it is empty, or leads round a loop of links."""
    target = follow(path).target
    return (target,) if target else ()


def narrow_files(files: Grants, path: str, read_only: bool) -> Grants:
    granted = roots(path)
    return (*files, Grant(granted, () if read_only else granted))


def narrow_network(network: Grants, host: str) -> Grants:
    return (*network, Grant(hosts=(host,)))


def _refuser(capability: Grants, enclosing: Grants, allows: Callable[[Grant], bool]) -> str | None:
    for grants, limit in ((capability, "capability"), (enclosing, "sandbox")):
        if not all(map(allows, grants)):
            return limit
    return None


def _refusal(refuser: str, action: str) -> TrapError:
    return TrapError(Code.CAPABILITY_OUTSIDE_SANDBOX, 1, f"the {refuser} does not allow {action}")


def require_path(
    capability: Grants,
    enclosing: Grants,
    path: str,
    target: Path | None,
    journal: Journal,
    *,
    writing: bool,
) -> None:
    """The verdict rests on links and on the working folder, so a replay takes the recorded one."""

    def allows(grant: Grant) -> bool:
        granted = grant.writable if writing else grant.readable
        return target is None or any(map(target.is_relative_to, granted))

    if refuser := journal.sample("refusal", lambda: _refuser(capability, enclosing, allows)):
        raise _refusal(refuser, f"{'writing' if writing else 'reading'} {path}")


def address_text(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def require_host(capability: Grants, enclosing: Grants, host: str, port: int) -> None:
    """A host is judged by its name. An entry with no port allows every port."""
    address = address_text(host.lower(), port)
    names = {address, address.rpartition(":")[0]}

    def allows(grant: Grant) -> bool:
        return any(entry.lower() in names for entry in grant.hosts)

    if refuser := _refuser(capability, enclosing, allows):
        raise _refusal(refuser, f"reaching {address}")
