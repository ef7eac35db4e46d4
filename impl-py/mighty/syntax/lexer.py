"""Text to tokens, with no regard to context.

A token is `(kind, value, span)`. The kind of a keyword or a punctuation mark is its own text.
"""

import re
from typing import Any, TypeAlias

from mighty.diagnostics.source import (
    OFFSET_BITS,
    SourceFile,
    Sources,
    Span,
    file_id_of,
    make_span,
    start_of,
)

Token: TypeAlias = tuple[str, Any, Span]

NAME = "NAME"
NEWLINE = "_NL"
INVALID = "INVALID"  # its value says what is wrong
END = "$END"

KEYWORDS = frozenset(
    """agent arena as async await backoff break budget child const continue derive detach dyn
    effect else enum export extern false fn for if impl import in let loop macro match mod move mut
    on on_fail package protocol pub ref requires restart return run sandbox scope self spawn struct
    sup task trait true type unsafe up_to use where while with yield""".split()
)

_TOKEN = re.compile(
    r"""[ \t\r]*(?:
      (?P<STRING>(?:b|html)?"(?:[^"\\]++|\\[\s\S])*+"|r(?P<hashes>\#*)"[\s\S]*?"(?P=hashes))
    | (?P<word>[A-Za-z_]\w*+(?![^\x00-\x7f]))
    | (?P<line_comment>//[^\n]*)
    | (?P<block_comment>/\*)
    | (?P<mark>\.\.=?|<<=?|>>=?|[-=]>|::|&&|\|\||[-+*/%&|^=!<>]=?|[(){}\[\],;:.?@\#])
    | (?P<_NL>\n\s*)
    | (?P<NUMBER>(?<!\.\.)(?<=\.)[0-9]+
        | 0[xob]\w* | [0-9][0-9_]*(?:\.[0-9][0-9_]*)?(?:[eE][-+]?[0-9]+)?\w*)
    | (?P<CHAR>'(?:[^'\\\n]|\\[^\n][^'\n]{0,10})')
    | (?P<other>(?:\w|[^\x00-\x7f])+|[\s\S])
    | $)""",
    re.VERBOSE,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


def tokenize(file: SourceFile) -> list[Token]:
    """The tokens of a file, with every line end and without comments, ending in `END`."""
    text = file.text
    base = make_span(file.id, 0, 0)
    tokens: list[Token] = []
    emit = tokens.append
    position = 0
    while True:
        for found in _TOKEN.finditer(text, position):
            kind = found.lastgroup
            if kind is None:
                emit((END, "", make_span(file.id, len(text), len(text))))
                return tokens
            start, end = found.span(kind)
            value = text[start:end]
            span = base | start << OFFSET_BITS | end
            if kind == "word":
                emit((value if value in KEYWORDS else NAME, value, span))
            elif kind == "mark":
                emit((value, value, span))
            elif kind == "block_comment":
                position = _skip_block_comment(text, start, span, tokens)
                break
            elif kind == "other":
                emit(_unusual_token(value, span))
            elif kind != "line_comment":
                emit((kind, value, span))


def tokenize_span(sources: Sources, span: Span) -> list[Token]:
    """The tokens of one part of a file, each placed at the whole of that part."""
    tokens = tokenize(SourceFile(0, "", sources.text(span)))
    return [(kind, value, span) for kind, value, _ in tokens[:-1]]


def _skip_block_comment(text: str, start: int, opening: Span, tokens: list[Token]) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            if text.find("\n", start, edge.end()) >= 0:
                tokens.append((NEWLINE, "\n", opening))
            return edge.end()
    tokens.append((INVALID, "this comment is never closed with `*/`", opening))
    return len(text)


def _unusual_token(text: str, span: Span) -> Token:
    if text.isidentifier():
        return NAME, text, span
    if text == '"':
        return INVALID, 'this string is never closed with `"`', span
    if text == "'":
        return INVALID, "a character literal holds exactly one character, as in `'a'`", span
    culprit = next((c for c in text if not f"a{c}".isidentifier()), text[0])
    at = start_of(span) + text.index(culprit)
    span = make_span(file_id_of(span), at, at + 1)
    shown = f"`{culprit}` " if culprit.isprintable() else ""
    return INVALID, f"the character {shown}(U+{ord(culprit):04X}) has no meaning here", span
