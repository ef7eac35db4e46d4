"""Reads and writes paths that may keep a program waiting, such as named pipes and terminals.

Each function does what it can at once, and between such stretches yields how far it has come.
"""

import errno
import os
import select
import stat
from collections.abc import Awaitable, Callable, Generator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from mighty.runtime.host import STR_ENCODING

_CHUNK = 1 << 16
_SECONDS_BETWEEN_TRIES = 0.01


class Progress(NamedTuple):
    held: int  # the bytes read so far
    until_ready: Callable[[], Awaitable[None]] | None  # None if it can go on at once


Stretches: TypeAlias = Generator[Progress, None, str]


def may_stall(path: Path) -> bool:
    try:
        mode = os.stat(path).st_mode
    except OSError:  # opening it will say why
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def read(path: Path) -> Stretches:
    contents = bytearray()
    with open(path, "rb", buffering=0, opener=_open_at_once) as file:
        while True:
            yield from _until_ready(file.fileno(), select.POLLIN, len(contents))
            chunk = file.read(_CHUNK)
            if chunk == b"":
                return contents.decode(STR_ENCODING)
            contents += chunk or b""


def write(path: Path, data: bytes) -> Stretches:
    # The system has no event for a reader's arrival.
    while (descriptor := _open_if_read(path)) is None:
        yield Progress(0, _a_moment)
    left = memoryview(data)
    with open(descriptor, "wb", buffering=0) as file:
        while left:
            yield from _until_ready(descriptor, select.POLLOUT, 0)
            left = left[file.write(left) or 0 :]
    return str(len(data))


def is_ready(descriptor: int, event: int = select.POLLIN) -> bool:
    poller = select.poll()
    poller.register(descriptor, event)
    return bool(poller.poll(0))


async def readiness(descriptor: int, event: int = select.POLLIN) -> None:
    import trio

    wait = trio.lowlevel.wait_readable if event == select.POLLIN else trio.lowlevel.wait_writable
    try:
        await wait(descriptor)
    except trio.BusyResourceError:  # trio lets one task at a time wait for a descriptor
        await _a_moment()


async def _a_moment() -> None:
    import trio

    await trio.sleep(_SECONDS_BETWEEN_TRIES)


async def _readiness_of_copy(descriptor: int, event: int) -> None:
    """A missed deadline closes the descriptor before trio has stopped watching it."""
    import trio

    copy = os.dup(descriptor)
    try:
        await readiness(copy, event)
    finally:
        trio.lowlevel.notify_closing(copy)
        os.close(copy)


def _open_at_once(path: str | Path, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)


def _open_if_read(path: Path) -> int | None:
    try:
        return _open_at_once(path, os.O_WRONLY)
    except OSError as error:
        if error.errno == errno.ENXIO and path.is_fifo():
            return None
        raise


def _until_ready(descriptor: int, event: int, held: int) -> Generator[Progress, None, None]:
    yield Progress(held, None)  # a device may be always ready and never end
    while not is_ready(descriptor, event):
        yield Progress(held, partial(_readiness_of_copy, descriptor, event))
