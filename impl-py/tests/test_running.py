"""A running program and the world around it: traps, signals, pipes, input and HTTP."""

import contextlib
import http.client
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

SERVICE = Path(__file__).parents[2] / "examples/http_service.mty"
INTERPRET = ("run", "--backend=interp")


@contextlib.contextmanager
def started(folder, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "mighty", *INTERPRET, *arguments]
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_trap_shows_the_call_stack(mighty):
    program = """fn share(total: I32, among: I32) -> I32 { total / among }
fn descend(depth: I32) -> I32 {
  if depth == 0 { share(1, depth) } else { descend(depth - 1) }
}
agent Desk { on Work() -> { std.time.sleep(1ms); descend(3) } }
fn main() {
  let desk = spawn Desk()
  log(desk?Work())
}
"""
    lines = mighty(*INTERPRET, "p.mty", files={"p.mty": program}).stderr.splitlines()
    assert lines[0] == "trap MT5003: division by zero"
    assert lines[1].startswith("  at p.mty:1:")
    calls = [(line.split()[1], line.split(":")[1]) for line in lines[2:]]
    assert calls == [
        ("share", "1"),
        ("descend", "3"),
        ("descend", "3"),
        ("Desk.Work", "5"),
        ("main", "8"),
    ]
    assert lines[4].endswith("(3 times)")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_loses_no_output_and_leaves_a_trace(mighty, tmp_path, number):
    (tmp_path / "p.mty").write_text(
        'fn main() {\n log("kept")\n let _ = std.fs.write("spinning", "")\n loop {}\n}\n'
    )
    with started(tmp_path, "--record=t", "p.mty") as process:
        while not (tmp_path / "spinning").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.send_signal(number)
        assert process.communicate(timeout=120) == ("kept\n", "")
    assert process.returncode == -number
    again = mighty("replay", "t", "--byte-identical", "--program=p.mty")
    assert again.stdout.startswith("the recorded run was cut short") and again.returncode == 0


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    (tmp_path / "p.mty").write_text('fn main() { loop { log("y") } }')
    with started(tmp_path, "p.mty") as process:
        assert process.stdout.readline() == "y\n"
        process.stdout.close()
        assert process.stderr.read() == ""
        assert process.wait(120) == -signal.SIGPIPE


def test_waiting_for_input_holds_up_no_other_task(tmp_path):
    (tmp_path / "p.mty").write_text(
        'fn main() {\n detach { log("meanwhile") }\n log(std.io.read_line())\n'
        " log(std.io.read_to_string())\n}\n"
    )
    with started(tmp_path, "p.mty") as process:
        assert process.stdout.readline() == "meanwhile\n"
        assert process.communicate("é\r\nb\nc", timeout=120) == ("Ok(Some(é))\nOk(b\nc)\n", "")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with started(tmp_path_factory.mktemp("service"), SERVICE, "--", "127.0.0.1:0") as process:
        yield "127.0.0.1", int(process.stdout.readline().rpartition(":")[2])


def test_the_service_answers_many_requests_on_one_connection(service):
    with contextlib.closing(http.client.HTTPConnection(*service, timeout=120)) as client:

        def call(method, path, body=None):
            client.request(method, path, body)
            response = client.getresponse()
            return response.status, response.read()

        large = "é".encode() * 500_000
        assert call("PUT", "/caf%C3%A9", iter([large, b"!"])) == (201, b"stored")
        assert call("GET", "/caf%c3%a9?unused=1") == (200, large + b"!")
        assert call("HEAD", "/x") == (405, b"")
        assert call("PUT", "/x", b"\xff") == (500, b"the handler failed\n")
        assert call("DELETE", "/caf%C3%A9") == (204, b"")
        assert call("GET", "/caf%C3%A9") == (404, b"no such key")


def test_a_silent_or_garbled_client_does_not_stop_the_service(service):
    with socket.create_connection(service, 120), socket.create_connection(service, 120) as garbled:
        garbled.sendall(b"not http\r\n\r\n")
        assert garbled.recv(12) == b"HTTP/1.1 400"
        with socket.create_connection(service, 120) as polite:
            polite.sendall(b"GET /none HTTP/1.0\r\n\r\n")
            assert polite.recv(12) == b"HTTP/1.1 404"


def test_header_text_stays_text_and_credentials_stay_with_their_host(mighty):
    program = r"""use std.http
agent Site(elsewhere: Str): http.Handler {
  on Request(req) -> match req.path() {
    "/split" => Ok(http.Response.new(200, "").with_header("x", "a\r\ninjected: 1"))
    "/away" => Ok(http.Response.new(307, "").with_header("location", elsewhere))
    "/round" => Ok(http.Response.new(302, "").with_header("location", "round"))
    _ => http.ok(format!("{} {} {}", req.header("Authorization"), req.header("x"), req.text()?))
  }
}
fn main(net: Net) -> Unit!NetErr {
  let far = http.start(":0", spawn Site(""))?
  let near = http.start(":0", spawn Site("http://" + far.address()))?
  let base = "http://" + near.address()
  for path in ["/", "/away"] {
    let request = http.Request.new("POST", base + path).with_header("Authorization", "key")
    log(http.send(request.with_header("X", "1").body("b"), &net)?.text()?)
  }
  log(http.send(http.Request.new("GET", base + "/split"), &net)?.status())
  log(http.send(http.Request.new("GET", base).with_header("x", "a\r\nb: c"), &net).is_err())
  log(net.get(base + "/round").is_err(), net.get("file:///p.mty").is_err())
  http.shutdown(near)
  http.shutdown(far)
  Ok(())
}
"""
    result = mighty("run", "p.mty", files={"p.mty": program})
    assert result.stdout == "Some(key) Some(1) b\nNone Some(1) b\n500\ntrue\ntrue true\n"


def test_files_and_folders_are_changed_by_name_and_inside_the_sandbox(mighty, tmp_path):
    program = """fn main(fs: Fs) -> Unit!IoErr {
  sandbox Work with { fs.read = ["open"], fs.write = ["open"] } {
    fs.create_dir_all("open/a/b")?
    fs.write_bytes("open/a/one", [104, 105])?
    fs.append("open/a/one", "!")?
    fs.rename("open/a/one", "open/a/two")?
    log(fs.read_to_string("open/a/two")?, fs.is_dir("open/a"), fs.is_dir("open/a/two"))
    log(fs.remove_dir("open/a").is_err(), fs.remove_dir("open/a/b/"), fs.list("open/a")?)
    fs.remove_file("open/link")?
    fs.rename("open/a/two", "open/../kept")?
  }
  Ok(())
}
"""
    (tmp_path / "open").mkdir()
    (tmp_path / "open/link").symlink_to("../kept")
    result = mighty("run", "p.mty", files={"p.mty": program, "kept": "safe"})
    assert result.stdout == "hi! true false\ntrue Ok(()) [two]\n"
    assert result.stderr.startswith("trap MT5015: the sandbox does not allow writing open/../kept")
    assert (tmp_path / "kept").read_text() == "safe"
    assert not (tmp_path / "open/link").is_symlink()


def test_nothing_is_printed_into_a_file_that_takes_a_closed_streams_number(mighty, tmp_path):
    (tmp_path / "p.mty").write_text('fn main() { log("out"); eprintln("err") }')
    command = ["sh", "-c", '"$@" >&- 2>&-', "sh", sys.executable, "-m", "mighty", "run"]
    assert subprocess.run([*command, "--record=t", "p.mty"], cwd=tmp_path).returncode == 0
    assert mighty("replay", "t", "--byte-identical", "--program=p.mty").returncode == 0


@pytest.mark.parametrize("wait", ["std.time.sleep(1ms)", 'std.net.tcp.listen(":0").unwrap()'])
def test_loading_trio_is_not_held_against_a_deadline(mighty, wait):
    slow_import = """import sys, time
sys.addaudithook(lambda event, about: (event, about[:1]) == ("import", ("trio",)) and time.sleep(4))
"""
    program = f'fn main() {{ task scope @3s {{ let _ = {wait} }}; log("in time") }}'
    files = {"p.mty": program, "slow/sitecustomize.py": slow_import}
    path = os.pathsep.join(["slow", os.environ.get("PYTHONPATH", "")])
    assert mighty("run", "p.mty", files=files, env={"PYTHONPATH": path}).stdout == "in time\n"


@pytest.mark.parametrize("backend", ["interp", "jit"])
def test_a_full_disk_ends_endless_output(tmp_path, backend):
    (tmp_path / "p.mty").write_text('fn main() { loop { log("more") } }')
    command = [sys.executable, "-m", "mighty", "run", f"--backend={backend}", tmp_path / "p.mty"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=120)
    assert done.returncode == 1 and done.stderr.startswith(b"error: ")
