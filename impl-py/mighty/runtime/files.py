"""Files. An ordinary one is ready at once, so no other task runs while it is read or written."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from mighty.runtime import pipes
from mighty.runtime.host import STR_ENCODING, Host, Outcome, from_str, outcome_of, valid_text
from mighty.runtime.paths import Route, follow, follow_to_entry
from mighty.runtime.sandbox import Grants, require_path
from mighty.runtime.tasks import Scheduler, Steps


class Files:
    def __init__(self, scheduler: Scheduler, host: Host) -> None:
        self._scheduler = scheduler
        self._host = host

    def _route(self, files: Grants, path: str, *, writing: bool = False) -> Route:
        route = self._allowed(files, path, follow, writing=writing)
        if path.startswith("/dev/"):  # it may be the terminal, or the output itself
            self._host.output.flush()
        # A link such as /dev/stdin can lead to a pipe with no name, which only the link opens.
        if str(route.target).startswith("/proc/") and "/fd/pipe:" in str(route.target):
            return Route(Path(from_str(path)))
        return route

    def _entry(self, files: Grants, path: str) -> Route:
        return self._allowed(files, path, follow_to_entry, writing=True)

    def _allowed(
        self, files: Grants, path: str, find: Callable[[str], Route], *, writing: bool
    ) -> Route:
        scheduler, route = self._scheduler, find(path)
        enclosing = scheduler.task.surroundings.grants
        if files or enclosing:
            require_path(files, enclosing, path, route.target, scheduler.journal, writing=writing)
        return route

    def _attempt(self, verb: str, path: str, work: Callable[[], str], data: bytes = b"") -> Outcome:
        digest = self._scheduler.journal.digest(data) if data else ""
        return self._scheduler.take_in(f"fs.{verb} {path}{digest}", lambda: outcome_of(path, work))

    def _may_stall(self, route: Route) -> bool:
        def look() -> bool | None:
            return (route.target and not route.obstacle and pipes.may_stall(route.target)) or None

        return bool(self._scheduler.journal.sample("kind of file", look))

    def _in_stretches(
        self, verb: str, path: str, start: Callable[[], pipes.Stretches], data: bytes = b""
    ) -> Steps:
        """Others run whenever it has to wait, and limits are checked after each stretch."""
        scheduler = self._scheduler
        result: str | OSError = ""
        progress = pipes.Progress(0, None)

        def everything() -> pipes.Stretches:
            return (yield from start())

        def advance() -> list[int] | None:
            nonlocal result, progress
            try:
                progress = next(stretches)
                return [progress.held, progress.until_ready is not None]
            except StopIteration as stop:
                result = stop.value
            except OSError as error:
                result = error
            return None

        async def until_ready() -> None:
            assert progress.until_ready
            with contextlib.suppress(OSError):  # the next stretch will say why
                await progress.until_ready()

        def finished() -> str:
            if isinstance(result, OSError):
                raise result
            return result

        with contextlib.closing(everything()) as stretches:
            while news := scheduler.journal.sample("pipe", advance):
                held, must_wait = news
                scheduler.require_room(held)
                if must_wait:
                    yield from scheduler.perform(f"fs.wait {path}", until_ready)
                else:
                    scheduler.gauges.spend_step()
                    scheduler.check_limits()
        return self._attempt(verb, path, finished, data)

    def read(self, files: Grants, path: str, *, in_turn: bool = False) -> Outcome | Steps:
        """`in_turn` is for a program in which something else could happen meanwhile."""
        route, scheduler = self._route(files, path), self._scheduler
        if in_turn and self._may_stall(route):
            return self._in_stretches("read", path, lambda: pipes.read(route.end()))
        if any(meter.memory for meter in scheduler.task.meters):
            scheduler.require_room(scheduler.journal.sample("size", lambda: _size(route)) or 0)
        return self._attempt("read", path, lambda: route.end().read_bytes().decode(STR_ENCODING))

    def write(
        self, files: Grants, path: str, contents: str, verb: str, *, in_turn: bool = False
    ) -> Outcome | Steps:
        route, data = self._route(files, path, writing=True), contents.encode(STR_ENCODING)

        def work() -> str:
            with route.end().open("ab" if verb == "append" else "wb") as file:
                return str(file.write(data))

        if in_turn and self._may_stall(route):
            return self._in_stretches(verb, path, lambda: pipes.write(route.end(), data), data)
        return self._attempt(verb, path, work, data)

    def list(self, files: Grants, path: str) -> Outcome:
        route = self._route(files, path)

        def names() -> str:
            return "/".join(sorted(map(valid_text, os.listdir(bytes(route.end())))))

        return self._attempt("list", path, names)

    def exists(self, files: Grants, path: str) -> bool:
        return bool(self.describe(files, path)[0])

    def describe(self, files: Grants, path: str) -> Outcome:
        route = self._route(files, path)

        def kind() -> str:
            return "folder" if stat.S_ISDIR(route.end().stat().st_mode) else "file"

        return self._attempt("describe", path, kind)

    def create_folders(self, files: Grants, path: str) -> Outcome:
        route = self._route(files, path, writing=True)
        return self._attempt("create", path, lambda: _done(os.makedirs, route, exist_ok=True))

    def remove(self, files: Grants, path: str, is_folder: bool) -> Outcome:
        entry, remover = self._entry(files, path), os.rmdir if is_folder else os.unlink
        return self._attempt("remove", path, lambda: _done(remover, entry))

    def rename(self, files: Grants, old: str, new: str) -> Outcome:
        entries = self._entry(files, old), self._entry(files, new)
        return self._attempt("rename", f"{old} to {new}", lambda: _done(os.replace, *entries))


def _size(route: Route) -> int | None:
    try:
        return route.end().stat().st_size
    except OSError:  # reading it will say why
        return None


def _done(operation: Callable[..., None], *routes: Route, **options: bool) -> str:
    operation(*(route.end() for route in routes), **options)
    return ""
