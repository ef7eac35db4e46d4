"""Reports a syntax error in Mighty's terms and finds the statement or item to go on from."""

from bisect import bisect_left
from itertools import pairwise

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Fix, Report
from mighty.diagnostics.source import Span, end_point, join, start_of
from mighty.syntax.lexer import END, INVALID, KEYWORDS, NAME, NEWLINE, Token

MAX_MISTAKES = 100

_OPENERS = frozenset({"{", "_FIELDS", "_ROW", "!{"})
_CLOSERS = {"(": ")", "[": "]"} | dict.fromkeys(_OPENERS, "}")
_ENDS = frozenset({END, NEWLINE, ")", "]", "}"})
_CONSTRUCTS = {
    "<statement>": "a statement",
    "<item>": "a declaration such as `fn`, `struct` or `agent`",
    "<expr>": "an expression",
    "<operand>": "an expression",
    "<unary>": "an expression",
    "<type>": "a type",
    "<plain_type>": "a type",
    "<pattern>": "a pattern",
    "<block>": "`{`",
    "<ident>": "a name",
}
_FOUND = {END: "the end of the input", NEWLINE: "the end of the line", "TOKENS": "a macro's tokens"}
_PUNCTUATION = (")", "]", ",", ":", "=", "=>", "in", "(", "{", "}")


class Mistakes:
    def __init__(self, tokens: list[Token], actions: list[dict[str, int]], report: Report) -> None:
        self._tokens = tokens
        self._actions = actions
        self._report = report
        self.count = 0

    def report(
        self, span: Span, message: str, *labels: tuple[Span, str], help: str | None = None
    ) -> None:
        self.count += 1
        self._report.error(Code.UNEXPECTED_TOKEN, span, message, *labels, help=help)

    def recover(self, index: int, states: list[int], spans: list[Span]) -> int | None:
        """Drops the broken statement from the stacks, and returns the token that follows it."""
        self._explain(index, self._actions[states[-1]], spans)
        failed_at = self._tokens[index][2]
        for depth in reversed(range(self._outside_closed_block(index, spans))):
            row = self._actions[states[depth]]
            if "<statement>" in row or ("<item>" in row and ";" in row):
                first = spans[depth + 1] if depth + 1 < len(spans) else failed_at
                del states[depth + 1 :], spans[depth + 1 :]
                return self._end_of_statement(first, index, row)
        return None

    def _outside_closed_block(self, index: int, spans: list[Span]) -> int:
        """How much of the stack is left without a block whose `}` was the last token read."""
        if index and self._tokens[index - 1][0] == "}" and self._tokens[index - 1][2] == spans[-1]:
            for depth in reversed(range(1, len(spans))):
                kind, _, span = self._tokens[min(self._index_at(spans[depth]), index)]
                if span == spans[depth] and kind in _OPENERS:
                    return depth
        return len(spans)

    def _end_of_statement(self, first: Span, failed: int, row: dict[str, int]) -> int | None:
        start = self._index_at(first)
        depth = 0
        for index in range(start, len(self._tokens)):
            kind = self._tokens[index][0]
            if kind == END or self.count >= MAX_MISTAKES:
                break
            ends = kind in (NEWLINE, ";") or (kind == "}" and kind in row and index > start)
            if depth == 0 and index >= failed and ends and kind in row:
                return index
            depth = max(depth + (kind in _OPENERS) - (kind == "}"), 0)
        return None

    def _explain(self, index: int, row: dict[str, int], spans: list[Span]) -> None:
        kind, value, span = self._tokens[index]
        if kind == INVALID:
            self.report(span, value)
            return
        found = _FOUND.get(kind) or f"`{value[:40]}`"
        opener = self._open_bracket(spans)
        if opener and kind in _ENDS and _CLOSERS[opener[0]] != kind:
            if kind == END or opener[0] not in _OPENERS:
                self._explain_unclosed(opener, index, found)
                return
        reserved = kind in KEYWORDS and NAME in row
        help = f"`{kind}` is a reserved word, so it cannot be a name" if reserved else None
        if kind in ("|", "||") and "<operand>" in row:
            help = "a closure is written `fn(x) { ... }`"
        elif kind == "<" and self._tokens[index - 1][0] == NAME:
            help = "type arguments go in square brackets, as in `Vec[I32]`"
        elif kind == "(" and index > 1 and self._tokens[index - 2][0] == "struct":
            help = "a struct names its fields, as in `struct Meters { value: F64 }`"
        elif kind == "else" and self._tokens[index - 1][0] not in ("}", NEWLINE):
            help = "`else` follows an `if`'s block; to test a pattern, use `if let` or `match`"
        expected = self._expected(row)
        if not expected and opener and opener[0] not in _OPENERS and "," in row:
            expected = f"`,` or `{_CLOSERS[opener[0]]}`"
        message = f"expected {expected}, found {found}" if expected else f"did not expect {found}"
        self.report(span, message, help=help)

    def _open_bracket(self, spans: list[Span]) -> Token | None:
        """The innermost bracket that the parser is inside. Until it closes, it is on the stack."""
        closed = 0
        for span in reversed(spans[1:]):
            token = self._tokens[min(self._index_at(span), len(self._tokens) - 1)]
            if token[2] == span and token[0] in _CLOSERS and not closed:
                return token
            if token[2] == span:
                closed += (token[0] in (")", "]", "}")) - (token[0] in _CLOSERS)
        return None

    def _index_at(self, span: Span) -> int:
        return bisect_left(self._tokens, start_of(span), key=lambda token: start_of(token[2]))

    def _explain_unclosed(self, opener: Token, index: int, found: str) -> None:
        closer, help = _CLOSERS[opener[0]], None
        if closer == "}":
            opener = self._misaligned_brace() or opener
        else:
            kind, _, span = self._tokens[index]
            at = span if kind in (")", "]") else end_point(self._tokens[index - 1][2])
            help = Fix(f"close it with `{closer}`", "balance_delimiters", [(at, closer)], 0.7)
        label = opener[2], f"this `{opener[1]}` is never closed"
        self.report(self._tokens[index][2], f"expected `{closer}`, found {found}", label, help=help)

    def _misaligned_brace(self) -> Token | None:
        """The first `{` whose `}` is indented less than it, and so must be another's."""

        def indent(token: Token) -> int:
            line = self._report.sources.file(token[2]).line_at(start_of(token[2]))
            return len(line) - len(line.lstrip())

        waiting: list[Token] = []
        for previous, token in pairwise([self._tokens[0], *self._tokens]):
            if token[0] in _OPENERS:
                waiting.append(token)
            elif token[0] == "}" and waiting:
                opener, gap = waiting.pop(), join(end_point(previous[2]), token[2])
                if "\n" in self._report.sources.text(gap) and indent(token) < indent(opener):
                    return opener
        return None

    def _expected(self, row: dict[str, int]) -> str | None:
        for symbol, description in _CONSTRUCTS.items():
            if symbol in row:
                return description
        # Only what can be shifted is certain: LALR merges the lookaheads of reductions.
        certain = [f"`{mark}`" for mark in _PUNCTUATION if row.get(mark, -1) >= 0]
        return " or ".join(certain) if 0 < len(certain) <= 2 and "?" not in row else None
