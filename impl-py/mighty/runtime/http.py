"""HTTP/1.1 on h11: the client's exchanges, and the reading and answering of a server's requests."""

import contextlib
from email.utils import formatdate
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote_to_bytes, urljoin, urlsplit

import attrs
import h11
import trio

from mighty.runtime.host import STR_ENCODING, from_str, to_str, valid_text
from mighty.runtime.sandbox import Grants
from mighty.runtime.sockets import FAILURES, NetworkError, Results, Sockets
from mighty.runtime.tasks import Steps

MAX_BODY_BYTES = 64 << 20
MAX_REDIRECTS = 10
_PATIENCE = 60  # seconds of a peer's silence
_LINGERING = 2  # seconds for which a refused client may go on sending
_PORTS = {"http": 80, "https": 443}
_REDIRECTS = ("301", "302", "303", "307", "308")
_WITHOUT_BODY = (204, 304)
_CREDENTIALS = (b"authorization", b"cookie", b"proxy-authorization")
_OF_A_BODY = (b"content-type", b"content-encoding", b"content-language")
_FRAMING = (b"content-length", b"transfer-encoding")

_Headers = list[tuple[bytes, bytes]]


def _headers(flat: list[str]) -> _Headers:
    """From names and values in turn. The framing is ours to state."""
    parts = [each.encode(STR_ENCODING) for each in flat]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [(name, value) for name, value in pairs if name.lower() not in _FRAMING]


def _whole(headers: _Headers, body: bytes) -> bytes:
    """What a replay compares of a message."""
    return repr(headers).encode() + body


def _flat(headers: Any) -> list[str]:
    return [valid_text(part) for header in headers for part in header]


@attrs.define
class _Peer:
    stream: trio.abc.Stream
    connection: h11.Connection
    is_head: bool = False

    async def aclose(self) -> None:
        await trio.aclose_forcefully(self.stream)

    async def send(self, *events: h11.Event) -> None:
        data = b"".join(self.connection.send(event) or b"" for event in events)
        for start in range(0, len(data), 1 << 20):
            with trio.fail_after(_PATIENCE):
                await self.stream.send_all(data[start : start + (1 << 20)])

    async def receive(self) -> tuple[Any, str] | None:
        """A message's head and body; None if the peer closes before it begins one."""
        head, body = None, bytearray()
        while type(event := self.connection.next_event()) is not h11.EndOfMessage:
            if event is h11.NEED_DATA:
                if self.connection.they_are_waiting_for_100_continue:
                    await self.send(h11.InformationalResponse(status_code=100, headers=[]))
                with trio.move_on_after(_PATIENCE) as silence:
                    data = bytes(await self.stream.receive_some())
                if silence.cancelled_caught:
                    raise NetworkError(f"nothing came for {_PATIENCE} seconds")
                if not (data or head or self.connection.trailing_data[0]):
                    return None
                self.connection.receive_data(data)
            elif isinstance(event, h11.Request | h11.Response):
                head = event
                if not (self.is_head or getattr(head, "status_code", 0) in _WITHOUT_BODY):
                    _check_framing(dict(head.headers))
            elif isinstance(event, h11.Data):
                body += event.data
                _check_size(len(body))
            elif not isinstance(event, h11.InformationalResponse):
                return None
        return head, body.decode(STR_ENCODING)

    async def refuse(self, status: int) -> None:
        """Closing with bytes unread would reset the connection, and lose the client its answer."""
        await _answer(self, status, [(b"connection", b"close")], b"")
        assert isinstance(self.stream, trio.SocketStream)
        await self.stream.send_eof()
        with trio.move_on_after(_LINGERING):
            while await self.stream.receive_some():
                pass


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise h11.RemoteProtocolError("the body is over 64 MiB", 413)


def _check_framing(headers: dict[bytes, bytes]) -> None:
    """A proxy in between may have gone by the other of two lengths."""
    if all(name in headers for name in _FRAMING):
        raise h11.RemoteProtocolError("the body has both a length and chunks")
    _check_size(int(headers.get(b"content-length", 0)))


def _split(url: str) -> tuple[SplitResult, str, int] | None:
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and parts.username is None:
            return parts, parts.hostname, _PORTS[parts.scheme] if parts.port is None else parts.port
    except ValueError:
        pass
    return None


class Network(Sockets):
    # The client

    def request(self, network: Grants, method: str, url: str, flat: list[str], body: str) -> Steps:
        """The status, the body, and the headers' names and values."""
        headers, data, origin = _headers(flat), body.encode(STR_ENCODING), None
        for _ in range(MAX_REDIRECTS + 1):
            if (found := _split(from_str(url))) is None:
                return [f"`{url}` is not an http or https URL with a host and no user name"]
            parts, host, port = found
            self.require(network, host, port)
            if origin not in (None, (parts.scheme, host, port)):
                headers = [h for h in headers if h[0].lower() not in (*_CREDENTIALS, b"host")]
            origin = (parts.scheme, host, port)
            exchange = partial(_exchange, method, parts, host, port, headers, data)
            results = yield from self.attempt(
                f"{method} {url}", exchange, written=_whole(headers, data)
            )
            location = dict(zip(results[3::2], results[4::2], strict=True)).get("location")
            if results[0] or results[1] not in _REDIRECTS or location is None:
                return results
            if results[1] not in ("307", "308") and method != "HEAD":
                if results[1] == "303" or method == "POST":
                    method, data = "GET", b""
                    headers = [h for h in headers if h[0].lower() not in _OF_A_BODY]
            try:
                url = urljoin(url, location)
            except ValueError:
                url = location
        return [f"{method} {url}: more than {MAX_REDIRECTS} redirects"]

    # The server

    def next_request(self, number: str, listener: str) -> Steps:
        """The method, the path, the body, how many query parts follow, those, and the headers.

        No results at all once it or its listener is closed. A malformed request is answered here.
        """

        async def work() -> Results:
            if not isinstance(peer := self.find(number), _Peer):
                peer = self._open[number] = _Peer(peer, h11.Connection(h11.SERVER))
            message = None
            try:
                with self.while_open(listener):
                    message = await peer.receive()
            except h11.RemoteProtocolError as error:
                with contextlib.suppress(*FAILURES):
                    await peer.refuse(error.error_status_hint)
                return []
            if message is None:
                return []
            head, body = message
            peer.is_head = head.method == b"HEAD"
            path, _, query = head.target.partition(b"?")
            if path.lower().startswith((b"http://", b"https://")):  # as sent to a proxy
                path = b"/" + b"".join(path.split(b"/", 3)[3:])
            pairs = parse_qsl(query.decode(STR_ENCODING), True, encoding=STR_ENCODING)
            asked = [valid_text(part.encode(STR_ENCODING)) for pair in pairs for part in pair]
            method, path = valid_text(head.method), valid_text(unquote_to_bytes(path))
            return [method, path, body, str(len(asked)), *asked, *_flat(head.headers)]

        return self.attempt("request", work, is_passive=True)

    def respond(self, number: str, status: int, flat: list[str], body: str) -> Steps:
        """One result if the connection can take another request, and otherwise none."""
        headers, data = _headers(flat), body.encode(STR_ENCODING)
        written = _whole(headers, data)
        if not self._scheduler.clock.is_virtual and b"date" not in dict(headers):
            headers.append((b"date", formatdate(usegmt=True).encode()))

        async def work() -> Results:
            peer = self.find(number)
            try:
                await _answer(peer, status, headers, data)
            except h11.LocalProtocolError as error:
                self._host.write_error(to_str(f"HTTP cannot carry a response: {error}\n"))
                await _answer(peer, 500, [], b"")
            if (peer.connection.our_state, peer.connection.their_state) != (h11.DONE, h11.DONE):
                return []
            peer.connection.start_next_cycle()
            peer.is_head = False
            return ["open"]

        return self.attempt(f"respond {status}", work, written=written)


async def _exchange(
    method: str, url: SplitResult, host: str, port: int, headers: _Headers, body: bytes
) -> Results:
    path = f"{url.path or '/'}{'?' if url.query else ''}{url.query}"
    stated = {name.lower() for name, _ in headers}
    ours = [
        (b"host", url.netloc.encode("idna")),
        (b"connection", b"close"),
        (b"user-agent", b"mighty"),
    ]
    if body or method not in ("GET", "HEAD"):
        ours.append((b"content-length", b"%d" % len(body)))
    head = h11.Request(
        method=method.encode(STR_ENCODING),
        target=quote(path, safe="%/:?@!$&'()*+,;=[]"),
        headers=[*(each for each in ours if each[0] not in stated), *headers],
    )
    stream: trio.abc.Stream
    if url.scheme == "https":
        stream = await trio.open_ssl_over_tcp_stream(host, port, https_compatible=True)
    else:
        stream = await trio.open_tcp_stream(host, port)
    async with contextlib.aclosing(
        _Peer(stream, h11.Connection(h11.CLIENT), method == "HEAD")
    ) as peer:
        await peer.send(head, h11.Data(body), h11.EndOfMessage())
        message = await peer.receive()
    if message is None:
        raise NetworkError("the server closed the connection without an answer")
    return [str(message[0].status_code), message[1], *_flat(message[0].headers)]


async def _answer(peer: _Peer, status: int, headers: _Headers, body: bytes) -> None:
    has_body = status not in _WITHOUT_BODY
    length = [(b"content-length", b"%d" % len(body))] if has_body else []
    reason = next((each.phrase for each in HTTPStatus if each == status), "")
    head = h11.Response(status_code=status, reason=reason, headers=[*headers, *length])
    content = [h11.Data(body)] if has_body and not peer.is_head else []
    await peer.send(head, *content, h11.EndOfMessage())
