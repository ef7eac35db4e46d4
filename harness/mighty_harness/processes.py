"""Runs an implementation in a process of its own, so that its worst failure fails one case."""

import contextlib
import os
import resource
import shlex
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, NoReturn

from mighty_harness.adapter import Job, Observation

MAX_OUTPUT_BYTES = 64 << 20
_KEPT_OF_A_FLOOD = 1 << 16
_SECONDS_FOR_CHILDREN_TO_END = 2


def c_compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def lack_of_c_compiler() -> str | None:
    name = c_compiler()[0]
    return None if shutil.which(name) else f"there is no C compiler `{name}`; set CC"


def run_command(command: Sequence[str], job: Job) -> Observation:
    return run_forked(partial(os.execvp, command[0], list(command)), job)


def run_forked(main: Callable[[], object], job: Job) -> Observation:
    """Calls `main` in a copy of this process, which saves starting Python for every case."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = os.fork()
        if child == 0:
            _child(main, job, stdout, stderr)
        status, fault = _wait(child, job, (stdout, stderr))
        kept = MAX_OUTPUT_BYTES
        if any(os.fstat(each.fileno()).st_size >= kept for each in (stdout, stderr)):
            kept, fault = _KEPT_OF_A_FLOOD, f"wrote {MAX_OUTPUT_BYTES >> 20} MiB or more"
        return Observation(status, _text(stdout, kept), _text(stderr, kept), fault=fault)


def _wait(child: int, job: Job, streams: Sequence[IO[bytes]]) -> tuple[int, str | None]:
    expired, timeout = threading.Event(), job.timeout

    def expire() -> None:
        expired.set()
        if not _signal(-child, signal.SIGKILL):  # it has not made its group yet
            _signal(child, signal.SIGKILL)

    timer, all_ended = threading.Timer(timeout, expire), False
    try:
        timer.start()
        status = os.waitstatus_to_exitcode(_ending(child, job.interrupt_on))
        timer.cancel()
        if expired.is_set():
            return status, f"still running after {timeout:g} s"
        brought_about = {-signal.SIGINT: job.interrupt_on, -signal.SIGPIPE: job.closed_stdout}
        if brought_about.get(status):
            status = 128 - status  # as a shell tells it
        if status < 0:
            return status, f"ended by a signal: {signal.strsignal(-status)}"
        all_ended = not _has_survivors(child, streams)
        return status, None if all_ended else "left a process running"
    finally:
        timer.cancel()
        for target in () if all_ended else (-child, *_writers(child, streams)):
            _signal(target, signal.SIGKILL)


def _ending(child: int, interrupt_on: Path | None) -> int:
    while interrupt_on and not interrupt_on.exists():
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return status
        time.sleep(0.01)
    if interrupt_on:
        _signal(-child, signal.SIGINT)  # to the whole group, as a terminal does
    return os.waitpid(child, 0)[1]


def _writers(child: int, streams: Sequence[IO[bytes]]) -> list[int]:
    """Descendants that have left the child's group and still hold its output. Only on Linux."""
    ours = [os.fstat(stream.fileno()) for stream in streams]
    names = os.listdir("/proc") if sys.platform == "linux" else []
    found = []
    for process in (int(name) for name in names if name.isdecimal() and int(name) > child):
        with contextlib.suppress(OSError):
            held = (os.stat(f"/proc/{process}/fd/{number}") for number in (1, 2))
            if any(map(os.path.samestat, held, ours)):
                found.append(process)
    return found


def _has_survivors(child: int, streams: Sequence[IO[bytes]]) -> bool:
    deadline = time.monotonic() + _SECONDS_FOR_CHILDREN_TO_END
    while _signal(-child, 0) or _writers(child, streams):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.02)
    return False


def _signal(target: int, number: int) -> bool:
    """A negative target is a process group. False if there is no such target any more."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)
        return True
    return False


def _child(main: Callable[[], object], job: Job, stdout: IO[bytes], stderr: IO[bytes]) -> NoReturn:
    try:
        os.setsid()
        os.dup2(stdout.fileno(), 1)
        os.dup2(stderr.fileno(), 2)
        if job.closed_stdout:
            reader, writer = os.pipe()
            os.close(reader)
            os.dup2(writer, 1)
        sys.stdout, sys.stderr = (open(n, "w", encoding="utf-8", closefd=False) for n in (1, 2))  # noqa: SIM115
        # A pipe that is held open for writing too never ends.
        access = os.O_RDWR if job.stdin and job.stdin.is_fifo() else os.O_RDONLY
        os.dup2(os.open(job.stdin or os.devnull, access), 0)
        os.environ.update(job.environment)
        if job.interrupt_on:
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have it ignored
        sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
        os.chdir(job.source.parent)
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for handled_by_harness in (signal.SIGXFSZ, signal.SIGPIPE, signal.SIGTERM):
            signal.signal(handled_by_harness, signal.SIG_DFL)
        os._exit(_status_of(main))
    except BaseException as error:
        os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
    finally:
        # An exit status could be mistaken for the one that a case expects.
        os.kill(os.getpid(), signal.SIGKILL)
        os._exit(1)


def _status_of(main: Callable[[], object]) -> int:
    try:
        main()
    except SystemExit as request:
        return request.code if isinstance(request.code, int) else int(request.code is not None)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def _text(stream: IO[bytes], limit: int) -> str:
    stream.seek(0)
    return stream.read(limit).decode(errors="replace")
