"""An open file with what the compiler found in it, and the editor's way of giving positions."""

import functools
from pathlib import Path

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from mighty import driver
from mighty.diagnostics.source import SourceFile, Span, end_of, start_of
from mighty.hir.items import Package
from mighty.lsp.meanings import Meanings

_PACKAGE_FOLDER = Path(driver.__file__).parent


class Analysis:
    def __init__(self, path: Path, package: Package, codec: PositionCodec) -> None:
        self.package = package
        self.sources = self.package.report.sources
        assert self.package.library
        self._library = self.package.library.report.sources
        self.file = next(each for each in self.sources.files if each.path == str(path))
        self._codec = codec

    @functools.cached_property
    def meanings(self) -> Meanings:
        return Meanings(self.package)

    def offset(self, position: lsp.Position) -> int:
        lines = self.file.text.split("\n")
        before = lines[: position.line]
        line = "".join(lines[position.line : position.line + 1])
        within = self._codec.position_from_client_units([line], lsp.Position(0, position.character))
        return sum(map(len, before)) + len(before) + within.character

    def range(self, span: Span) -> lsp.Range:
        file = self.sources.file(span)
        return lsp.Range(self._position(file, start_of(span)), self._position(file, end_of(span)))

    def _position(self, file: SourceFile, offset: int) -> lsp.Position:
        line, column = file.locate(offset)
        return lsp.Position(
            line - 1, self._codec.client_num_units(file.text[offset - column + 1 : offset])
        )

    def location(self, span: Span) -> lsp.Location:
        folder = _PACKAGE_FOLDER if self._library.holds(span) else Path.cwd()
        return lsp.Location(
            (folder / self.sources.file(span).path).resolve().as_uri(), self.range(span)
        )

    def documentation(self, declared: Span) -> str:
        """The `///` comment above a declaration."""
        file, found = self.sources.file(declared), []
        for line in reversed(file.text[: start_of(declared)].split("\n")[:-1]):
            line = line.strip()
            if line.startswith("///") and not line.startswith("////"):
                found.append(line[3:].strip())
            elif not line.startswith("#["):
                break
        return "\n".join(reversed(found))
