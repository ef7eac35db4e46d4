"""How long an editor waits for the language server."""

import asyncio
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

from benchmarks.timing import MIGHTY, BenchmarkError

_LOOKED_AT = "items[at].weight"


def waits(source: Path, rounds: int) -> dict[str, float]:
    """The median wall-clock time of each answer after a keystroke."""
    took = asyncio.run(_edit(source, rounds))
    return {name: statistics.median(each) for name, each in took.items()}


async def _edit(source: Path, rounds: int) -> dict[str, list[float]]:
    took: dict[str, list[float]] = defaultdict(list)

    async def timed(name: str, answer: Awaitable[object]) -> None:
        started = time.perf_counter()
        if not await answer:
            raise BenchmarkError(f"the language server gave no {name}")
        took[name].append(time.perf_counter() - started)

    client, published = LanguageClient("bench", "1"), asyncio.Queue[object]()
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda found: published.put_nowait(found))
    await client.start_io(*MIGHTY, "lsp")
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    uri, text = source.as_uri(), source.read_text()
    opened = lsp.TextDocumentItem(uri, "mighty", 0, text)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(opened))
    await published.get()
    before = text[: text.rindex(_LOOKED_AT) + _LOOKED_AT.index(".") + 1]
    at = lsp.Position(before.count("\n"), len(before.rpartition("\n")[2]))
    document = lsp.TextDocumentIdentifier(uri)
    for version in range(1, rounds + 1):
        change = lsp.TextDocumentContentChangeWholeDocument(f"{text}// {version}\n")
        edited = lsp.VersionedTextDocumentIdentifier(version, uri)
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(edited, [change]))
        await timed("diagnostics", published.get())
        await timed("hover", client.text_document_hover_async(lsp.HoverParams(document, at)))
        asked = lsp.CompletionParams(document, at)
        await timed("completion", client.text_document_completion_async(asked))
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return took
