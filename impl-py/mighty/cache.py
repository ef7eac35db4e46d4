"""Results that are slow to compute and depend only on the installed package."""

import contextlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")


def cached(name: str, inputs: Iterable[Path], compute: Callable[[], T], more: bytes = b"") -> T:
    """What `compute` returns, kept until one of `inputs`, or `more`, changes.

    An entry that is damaged, cannot be written or belongs to another user is a miss.
    """
    content = b"".join(path.read_bytes() for path in inputs) + more
    key = f"{zlib.crc32(content):08x}{zlib.adler32(content):08x}"
    entry = _folder() / f"{name}-{sys.implementation.cache_tag}-{key}"
    with contextlib.suppress(OSError), entry.open("rb") as file:
        checksum, payload = file.read(4), file.read()
        if _is_ours(file.fileno()) and checksum == _checksum(payload):
            return cast(T, pickle.loads(payload))
    value = compute()
    with contextlib.suppress(OSError):
        _store(entry, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    return value


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mighty")


def _is_ours(descriptor: int) -> bool:
    return sys.platform == "win32" or os.fstat(descriptor).st_uid == os.getuid()


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload, 1).to_bytes(4)


def _store(entry: Path, payload: bytes) -> None:
    import tempfile

    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=entry.parent, delete=False) as aside:
        aside.write(_checksum(payload) + payload)
    os.replace(aside.name, entry)
