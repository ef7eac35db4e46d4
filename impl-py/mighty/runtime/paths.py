"""Where a path leads, found as the system finds it. `std/host.mty` does so for compiled code."""

import errno
import os
from pathlib import Path

import attrs

from mighty.runtime.host import from_str

_MAX_LINKS = 40  # as many as Linux follows


@attrs.frozen
class Route:
    # With `..` and symbolic links resolved. None if there is no such place to be judged.
    target: Path | None
    # Why the system would not get there, as in `missing/../file`; 0 if nothing is in the way.
    obstacle: int = 0

    def end(self) -> Path:
        if self.obstacle or self.target is None:
            raise OSError(self.obstacle, os.strerror(self.obstacle))
        return self.target


def follow(path: str) -> Route:
    if "\0" in path:
        return Route(None, errno.EINVAL)
    if not path:
        return Route(None, errno.ENOENT)
    try:
        behind = "" if path.startswith("/") else os.getcwd().rstrip("/")
    except OSError:
        return Route(None, errno.ENOENT)
    ahead = from_str(path).split("/")[::-1]
    links = obstacle = 0
    while ahead:
        name = ahead.pop()
        if name == "..":
            obstacle = obstacle or _against_entering(behind)
            behind = behind.rpartition("/")[0]
        elif name in ("", "."):
            if not (ahead or obstacle) and _against_entering(behind) == errno.ENOTDIR:
                obstacle = errno.ENOTDIR
        elif link := _link_target(f"{behind}/{name}"):
            if (links := links + 1) > _MAX_LINKS:
                return Route(None, errno.ELOOP)
            behind = "" if link.startswith("/") else behind
            ahead += link.split("/")[::-1]
        else:
            behind = f"{behind}/{name}"
    return Route(Path(behind or "/"), obstacle)


def follow_to_entry(path: str) -> Route:
    """To the name itself, to be removed or renamed, and not to what it may link to."""
    folder, slash, name = path.rstrip("/").rpartition("/")
    if name in ("", ".", "..") or "\0" in name:
        return follow(path)
    route = follow(f"{folder}{slash}.")
    return Route(route.target and route.target / from_str(name), route.obstacle)


def _against_entering(folder: str) -> int:
    try:
        os.stat(f"{folder}/.")
    except OSError as error:
        return error.errno or errno.EIO
    return 0


def _link_target(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""
