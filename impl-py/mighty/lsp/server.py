"""The requests that the language server answers."""

import asyncio
import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from mighty import __version__, driver, project
from mighty.diagnostics.report import Diagnostic, InputError, Report, Severity
from mighty.diagnostics.source import Span, file_id_of
from mighty.fmt import NotFormattedError, format_source
from mighty.hir.items import Package
from mighty.lsp import completion
from mighty.lsp.documents import Analysis
from mighty.lsp.outline import outline
from mighty.lsp.symbols import Symbol
from mighty.syntax import parser

_Positioned = lsp.HoverParams | lsp.DefinitionParams | lsp.ReferenceParams
_PAUSE = 0.02
_TEXT_WORTH_FORGETTING = 2 << 20  # its trees take about a hundred times as much
_START = lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0))


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls applies a partial change by Python's idea of a line, which is not the editor's.
        super().__init__("mighty", __version__, lsp.TextDocumentSyncKind.Full)
        self.analyses: dict[str, Analysis] = {}
        self.due: dict[str, asyncio.TimerHandle] = {}
        self._checked_text = 0

    def path_of(self, uri: str) -> Path:
        """A buffer that is no file, such as one side of a diff, belongs to no package."""
        if path := to_fs_path(uri) if uri.startswith("file:") else None:
            return Path(path)
        return Path(Path.cwd().anchor, f"buffer-{zlib.crc32(uri.encode())}", "main.mty")

    def unsaved(self) -> dict[Path, str]:
        documents = self.workspace.text_documents.values()
        return {self.path_of(each.uri): each.source for each in documents}

    def analyse(self, path: Path) -> Analysis:
        return Analysis(path, self.check(path, self.unsaved()), self.workspace.position_codec)

    def check(self, path: Path, unsaved: dict[Path, str]) -> Package:
        package = driver.check(path, unsaved).package
        self._checked_text += sum(len(file.text) for file in package.report.sources.files)
        return package

    def discard_analyses(self) -> None:
        self.analyses.clear()
        if self._checked_text > _TEXT_WORTH_FORGETTING:
            self._checked_text = 0
            driver.forget()

    def analysis(self, uri: str) -> Analysis:
        if uri not in self.analyses:
            self.analyses[uri] = self.analyse(self.path_of(uri))
        return self.analyses[uri]

    def symbol_at(self, params: _Positioned) -> tuple[Analysis, tuple[Span, Symbol] | None]:
        analysis = self.analysis(params.text_document.uri)
        return analysis, analysis.meanings.at(analysis.file, analysis.offset(params.position))


def _publish(server: Server, uri: str) -> None:
    try:
        found = _diagnostics(server.analysis(uri))
    except InputError as error:
        found = [_about_whole_file(str(error))]
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found))


def _about_whole_file(message: str) -> lsp.Diagnostic:
    return lsp.Diagnostic(_START, message, lsp.DiagnosticSeverity.Error, source="mighty")


def _diagnostics(analysis: Analysis) -> list[lsp.Diagnostic]:
    every = analysis.package.report.diagnostics
    own = [
        _diagnostic(analysis, each) for each in every if file_id_of(each.span) == analysis.file.id
    ]
    if every and not own and not analysis.package.modules:
        position = analysis.sources.position(every[0].span)
        return [_about_whole_file(f"this file is not checked until {position} parses")]
    return own


def _diagnostic(analysis: Analysis, found: Diagnostic) -> lsp.Diagnostic:
    is_error = found.severity is Severity.ERROR
    return lsp.Diagnostic(
        analysis.range(found.span),
        found.message + (f"\nhelp: {found.help}" if found.help else ""),
        lsp.DiagnosticSeverity.Error if is_error else lsp.DiagnosticSeverity.Warning,
        code=str(found.code),
        source="mighty",
        related_information=[
            lsp.DiagnosticRelatedInformation(analysis.location(span), label)
            for span, label in found.labels
        ],
    )


def _edited(
    server: Server, params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams
) -> None:
    server.discard_analyses()
    uri = params.text_document.uri
    # Keystrokes that queued up during the last check are checked once.
    if earlier := server.due.get(uri):
        earlier.cancel()
    server.due[uri] = asyncio.get_running_loop().call_later(_PAUSE, _publish, server, uri)


def _saved(server: Server, _: lsp.DidSaveTextDocumentParams) -> None:
    """The other open files are checked again now, and not at every keystroke."""
    server.discard_analyses()
    for document in list(server.workspace.text_documents.values()):
        _publish(server, document.uri)


def _closed(server: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    if due := server.due.pop(params.text_document.uri, None):
        due.cancel()
    server.discard_analyses()
    server.text_document_publish_diagnostics(
        lsp.PublishDiagnosticsParams(params.text_document.uri, [])
    )


def _hover(server: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    analysis, found = server.symbol_at(params)
    if found is None:
        return None
    span, symbol = found
    declares_line = symbol.summary.startswith(
        ("fn", "struct", "enum", "const", "type", "trait", "agent")
    )
    notes = analysis.documentation(symbol.declared) if declares_line else ""
    text = f"```mighty\n{symbol.summary}\n```\n{notes}".rstrip()
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, text), analysis.range(span))


def _definition(server: Server, params: lsp.DefinitionParams) -> lsp.Location | None:
    analysis, found = server.symbol_at(params)
    return analysis.location(found[1].declared) if found else None


def _references(server: Server, params: lsp.ReferenceParams) -> list[lsp.Location]:
    analysis, found = server.symbol_at(params)
    if found is None:
        return []
    symbol, root = found[1], project.package_root(Path(analysis.file.path))
    origin = analysis.meanings.origin(symbol)
    # Each file of tests is a program of its own, which can use the package.
    tests = map(server.analyse, project.sources_under(root / "tests") if root else ())
    places = {
        (place.uri, place.range.start.line, place.range.start.character): place
        for each in (analysis, *tests)
        for place in map(each.location, each.meanings.references(symbol.name, origin))
    }
    declaration = None if params.context.include_declaration else analysis.location(symbol.declared)
    return [place for place in places.values() if place != declaration]


def _document_symbols(server: Server, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    analysis = server.analysis(params.text_document.uri)
    written = parser.parse_module(analysis.file, Report(analysis.sources)) or []
    return outline(written, analysis.sources.text, analysis.range)


def _completion(server: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    uri = params.text_document.uri
    analysis, path, unsaved = server.analysis(uri), server.path_of(uri), server.unsaved()
    suggestions = completion.complete(
        analysis.file.text,
        analysis.offset(params.position),
        lambda text: server.check(path, unsaved | {path: text}),
    )
    return [lsp.CompletionItem(name, detail=detail) for name, detail in suggestions]


def _formatting(server: Server, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    text = server.workspace.get_text_document(params.text_document.uri).source
    try:
        formatted = format_source(text)
    except NotFormattedError:
        return []  # its syntax errors are on show already
    last_line = server.workspace.position_codec.client_num_units(text.rpartition("\n")[2])
    whole = lsp.Range(_START.start, lsp.Position(text.count("\n"), last_line))
    return [] if formatted == text else [lsp.TextEdit(whole, formatted)]


def _answering(handler: Callable[..., object]) -> Callable[..., object]:
    """A package that cannot be read has no answers, and its diagnostics say why."""

    def answer(server: Server, params: object) -> object:
        with contextlib.suppress(InputError):
            return handler(server, params)
        return None

    return answer


def create_server() -> Server:
    server = Server()
    handlers: dict[str, Callable[..., object]] = {
        lsp.TEXT_DOCUMENT_DID_OPEN: _edited,
        lsp.TEXT_DOCUMENT_DID_CHANGE: _edited,
        lsp.TEXT_DOCUMENT_DID_SAVE: _saved,
        lsp.TEXT_DOCUMENT_DID_CLOSE: _closed,
        lsp.TEXT_DOCUMENT_HOVER: _hover,
        lsp.TEXT_DOCUMENT_DEFINITION: _definition,
        lsp.TEXT_DOCUMENT_REFERENCES: _references,
        lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL: _document_symbols,
        lsp.TEXT_DOCUMENT_COMPLETION: _completion,
        lsp.TEXT_DOCUMENT_FORMATTING: _formatting,
    }
    options = {lsp.TEXT_DOCUMENT_COMPLETION: lsp.CompletionOptions(trigger_characters=[*".?!"])}
    for method, handler in handlers.items():
        server.feature(method, options.get(method))(_answering(handler))
    return server
