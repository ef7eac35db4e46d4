"""The client against peers that the test runs: odd answers are values, with a plain reason."""

import contextlib
import shutil
import socket
import ssl
import subprocess
import threading

import pytest

ANSWERS = {
    "closing": b"HTTP/1.0 200 OK\r\n\r\nab",
    "chunked": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n",
    "hinted": b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nab",
    "silent": b"",
    "huge": b"HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n",
    "short": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab",
}
PROGRAM = "fn main() { for url in std.env.args() { log(std.net.get(url)) } }"


def test_odd_answers(mighty):
    def serve():
        for answer in ANSWERS.values():
            with listener.accept()[0] as peer:
                peer.recv(1 << 16)
                peer.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        urls = [f"http://127.0.0.1:{listener.getsockname()[1]}/{name}" for name in ANSWERS]
        lines = mighty("run", "p.mty", "--", *urls, files={"p.mty": PROGRAM}).stdout.splitlines()
    assert lines[:3] == ["Ok([97, 98])"] * 3
    assert lines[3].endswith("the server closed the connection without an answer)")
    assert lines[4].endswith("the body is over 64 MiB)")
    assert lines[5].startswith("Err(") and "complete message body" in lines[5]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_https_needs_a_trusted_certificate_for_the_host(mighty, tmp_path):
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    making += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(making.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")

    def serve():
        for _ in range(3):
            plain = listener.accept()[0]
            with contextlib.suppress(OSError), context.wrap_socket(plain, server_side=True) as peer:
                peer.recv(1 << 16)
                peer.sendall(ANSWERS["chunked"])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        port = listener.getsockname()[1]
        named, unnamed = (f"https://{host}:{port}/" for host in ("127.0.0.1", "localhost"))
        untrusting = mighty("run", "p.mty", "--", named, files={"p.mty": PROGRAM})
        trusting = mighty("run", "p.mty", "--", named, unnamed, env={"SSL_CERT_FILE": "cert.pem"})
    assert untrusting.stdout.startswith(f"Err(GET {named}: TLS: self")
    assert trusting.stdout.startswith(f"Ok([97, 98])\nErr(GET {unnamed}: TLS: hostname mismatch")
