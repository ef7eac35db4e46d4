"""TCP, on trio. Each operation gives a `Vec[Str]`: why it failed, or "" and then its results.

A socket is known to the program by a number, written as text. It is closed once the program
holds that no longer.
"""

import contextlib
import errno
import itertools
import ssl
import weakref
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import h11
import trio

from mighty.runtime.host import STR_ENCODING, Host, from_str, to_str
from mighty.runtime.sandbox import Grants, address_text, require_host
from mighty.runtime.tasks import Life, Scheduler, Steps

Results = list[str]

_LOOPBACK = "127.0.0.1"
_CROWDED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


class NetworkError(Exception):
    pass


class _Number(str):
    """The program's copies of a handle all hold this one object, so its end is theirs."""


FAILURES = (
    NetworkError,
    OSError,
    UnicodeError,
    h11.ProtocolError,
    trio.BrokenResourceError,
    trio.BusyResourceError,
    trio.ClosedResourceError,
    trio.TooSlowError,
)


def _reason(error: BaseException) -> str:
    while cause := error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__:
        error = cause
    if isinstance(error, trio.ClosedResourceError):
        return "the socket is closed"
    if isinstance(error, ssl.SSLError):
        why = getattr(error, "verify_message", None) or error.reason or "it failed"
        return f"TLS: {why.lower().replace('_', ' ')}"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.rpartition(": ")[2]
    return str(error) or "the connection failed"


def _host_and_port(address: str) -> tuple[str, int] | None:
    """With no host it is this machine alone, so that nothing is exposed by default."""
    try:
        parts = urlsplit(f"//{from_str(address)}")
        is_plain = parts.netloc == from_str(address) and parts.username is None
        return (
            (parts.hostname or _LOOPBACK, parts.port)
            if is_plain and parts.port is not None
            else None
        )
    except ValueError:
        return None


class Sockets:
    def __init__(self, scheduler: Scheduler, host: Host) -> None:
        self._scheduler = scheduler
        self._host = host
        self._open: dict[str, Any] = {}
        self._owners: dict[str, Life] = {}  # of listeners: who opened each
        self._dependants: dict[str, set[trio.CancelScope]] = {}
        self._queues = weakref.WeakValueDictionary[tuple[str, str], trio.Lock]()
        self._numbers = itertools.count(1)

    def require(self, network: Grants, host: str, port: int) -> None:
        require_host(network, self._scheduler.task.surroundings.grants, to_str(host), port)

    def attempt(
        self,
        source: str,
        work: Callable[[], Awaitable[Results]],
        *,
        written: bytes | None = None,
        is_passive: bool = False,
    ) -> Steps:
        async def guarded() -> Results:
            try:
                return ["", *await work()]
            except FAILURES as error:
                return [f"{source}: {to_str(_reason(error))}"]

        digest = "" if written is None else self._scheduler.journal.digest(written)
        return self._scheduler.perform(source + digest, guarded, is_passive=is_passive)

    def keep(self, resource: Any) -> str:
        number = str(next(self._numbers))
        self._open[number] = resource
        handle = _Number(number)
        weakref.finalize(handle, self._shut, number).atexit = False
        return handle

    def _shut(self, number: str) -> None:
        if owner := self._owners.pop(number, None):
            owner.closers.pop(number, None)
        for scope in self._dependants.pop(number, ()):
            scope.cancel()
        if resource := self._open.pop(number, None):
            with contextlib.suppress(RuntimeError):  # trio has ended, and freeing it closes it
                getattr(resource, "stream", resource).socket.close()

    def _close_with(self, owner: Life, number: str) -> None:
        """Even if others have copies, since the agent's next life will want the same address."""
        self._owners[number] = owner
        owner.closers[number] = partial(self._shut, number)
        if owner.is_over:
            self._shut(number)

    def find(self, number: str) -> Any:
        if number not in self._open:
            raise trio.ClosedResourceError
        return self._open[number]

    def _queue(self, number: str, verb: str) -> trio.Lock:
        """Copies of a handle share a socket, and trio lets one task at a time use each end."""
        return self._queues.setdefault((number, verb), trio.Lock())

    @contextlib.contextmanager
    def while_open(self, number: str) -> Iterator[None]:
        """What it encloses is given up when that socket is closed."""
        self.find(number)
        scopes = self._dependants.setdefault(str(number), set())
        with trio.CancelScope() as scope:
            scopes.add(scope)
            try:
                yield
            finally:
                scopes.remove(scope)

    def _at(
        self,
        verb: str,
        network: Grants,
        address: str,
        work: Callable[[str, int], Awaitable[Results]],
    ) -> Results | Steps:
        if (found := _host_and_port(address)) is None:
            return [f"`{address}` is not of the form host:port"]
        self.require(network, *found)
        return self.attempt(f"{verb} {address}", partial(work, *found))

    def connect(self, network: Grants, address: str) -> Results | Steps:
        async def work(host: str, port: int) -> Results:
            return [self.keep(await trio.open_tcp_stream(host, port))]

        return self._at("connect to", network, address, work)

    def listen(self, network: Grants, address: str) -> Results | Steps:
        owner = self._scheduler.task.life()

        async def work(host: str, port: int) -> Results:
            if owner and owner.is_over:  # binding even for a moment could thwart its next life
                return [str(next(self._numbers)), address]
            listener, *others = await trio.open_tcp_listeners(port, host=host)
            for other in others:
                await other.aclose()
            number = self.keep(listener)
            if owner:
                self._close_with(owner, str(number))
            return [number, address_text(*listener.socket.getsockname()[:2])]

        return self._at("listen on", network, address, work)

    def accept(self, number: str) -> Steps:
        """No results at all once the listener is closed."""

        async def work() -> Results:
            while True:
                try:
                    async with self._queue(number, "read"):
                        return [self.keep(await self.find(number).accept())]
                except trio.ClosedResourceError:
                    return []
                except OSError as error:
                    if error.errno not in _CROWDED:
                        raise
                    await trio.sleep(0.1)  # until another connection ends

        return self.attempt("accept", work, is_passive=True)

    def read(self, number: str) -> Steps:
        async def work() -> Results:
            async with self._queue(number, "read"):
                return [bytes(await self.find(number).receive_some()).decode(STR_ENCODING)]

        return self.attempt("read", work)

    def write(self, number: str, text: str) -> Steps:
        data = text.encode(STR_ENCODING)

        async def work() -> Results:
            async with self._queue(number, "write"):
                await self.find(number).send_all(data)
            return []

        return self.attempt("write", work, written=data)

    def close(self, number: str) -> Steps:
        async def work() -> Results:
            self._shut(number)
            return []

        return self.attempt("close", work)
