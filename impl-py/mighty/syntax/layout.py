"""Settles what each token means in its context, so that one token of lookahead is enough to parse.

It drops the line ends that end nothing, tells the `{` of a struct literal from that of a block,
and finds contextual words. The tokens that it introduces are listed in mighty.lark.
"""

from mighty.diagnostics.source import OFFSET_BITS, Span, end_of, join, start_of
from mighty.syntax.lexer import END, KEYWORDS, NAME, NEWLINE, Token

MAX_NESTING = 256

_OPERAND_STARTS = frozenset({NAME, "NUMBER", "STRING", "CHAR", "true", "false"})
_OPERAND_ENDS = _OPERAND_STARTS | {")", "]", "}", "?", "self", "TOKENS"}
_LINE_ENDS = _OPERAND_ENDS | {
    *("_RETURN_UNIT", "_BREAK_UNIT", "_OPEN_RANGE", "continue", "restart", "spawn", "unsafe"),
    *KEYWORDS & {"async", "await", "import", "yield"},
    "INVALID",
}
_CONTINUES_LINE = frozenset(
    {".", "&&", "||", "else", "requires", "where", "effect", "->", "}", ",", ";", END}
)
_STATEMENT_STARTS = _OPERAND_STARTS | {
    *("let", "if", "while", "for", "loop", "match", "return", "break", "continue", "self", "fn"),
    *("pub", "on", "on_fail", "child", "struct", "enum", "impl", "trait", "agent", "protocol"),
}
# A line that starts with one of these cannot go on with an operand that ended the line before.
_NEVER_GOES_ON = _STATEMENT_STARTS - _OPERAND_STARTS - {"self", "fn", "pub"}
_NOTHING_FOLLOWS = frozenset({NEWLINE, ";", ",", ")", "]", "}", END})
# Words whose construct ends in a `{`, which is then no struct literal even after a name.
_HEADERS = frozenset(
    """if while match loop else fn struct enum trait impl extern protocol agent sup mod arena
    budget task on_fail""".split()
)
_CONDITIONS = frozenset({"if", "while", "match", "in"})
_TYPE_TOKENS = frozenset({NAME, ".", ",", "[", "]", "(", ")", "!", "&", ";", "NUMBER"})
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_CONTEXTUAL = {
    "supervisor": ("_SUPERVISOR", NAME),
    "cap": ("_CAP", NAME),
    "proc": ("_PROC", "macro"),
    "static": ("const", NAME),
}
_UNPUNCTUATED_LISTS = ("match", "enum")


class TooDeepError(Exception):
    def __init__(self, span: Span) -> None:
        self.span = span


def settle(tokens: list[Token], opener: str = "{") -> list[Token]:
    """The tokens as the grammar wants them. `opener` is the bracket that they stand inside."""
    return _Layout(tokens, opener).run()


class _Layout:
    def __init__(self, tokens: list[Token], opener: str) -> None:
        self.tokens = tokens
        self.index = 0
        self.settled: list[Token] = []
        self.previous = NEWLINE
        # The innermost open bracket, or for a block the word that introduced it.
        self.bracket = opener
        self.just_closed = ""
        # The constructs at this depth that still wait for their `{`.
        self.headers: list[str] = []
        self.outer: list[tuple[str, list[str]]] = []

    def run(self) -> list[Token]:
        tokens, emit, rules = self.tokens, self.settled.append, _RULES
        previous = NEWLINE
        index = 0
        while index < len(tokens):
            token: Token | None = tokens[index]
            kind, value, span = tokens[index]
            index += 1
            if previous in _OPERAND_ENDS and kind in _STATEMENT_STARTS:
                if self._ends_entry(previous, kind):
                    emit((NEWLINE, "", span))
                    previous = NEWLINE
            elif previous == "." and kind in KEYWORDS:
                token, kind = (NAME, value, span), NAME
            if kind in rules or (kind == NAME and value in _CONTEXTUAL):
                self.index, self.previous = index, previous
                token = rules.get(kind, _Layout._contextual_word)(self, (kind, value, span))
                index = self.index
            if token is not None:
                emit(token)
                previous = token[0]
        return self.settled

    def _peek(self, ahead: int = 0) -> str:
        return self.tokens[min(self.index + ahead, len(self.tokens) - 1)][0]

    def _upcoming(self, count: int) -> list[str]:
        """The kinds of the next tokens, line ends aside."""
        window = self.tokens[self.index : self.index + count + 8]
        return [kind for kind, _, _ in window if kind != NEWLINE][:count]

    def _ends_entry(self, previous: str, kind: str) -> bool:
        """Whether two tokens on one line belong to different statements, arms or variants."""
        if self.headers or self.bracket in ("(", "["):
            return False
        if self.bracket in _UNPUNCTUATED_LISTS:
            return kind in _OPERAND_STARTS
        return previous == "}" and self.just_closed != "_FIELDS"

    def _line_end(self, token: Token) -> Token | None:
        following = self._peek()
        if following in _NEVER_GOES_ON and self.previous in _LINE_ENDS:
            self._abandon_brackets()
        if (
            self.previous not in _LINE_ENDS
            or self.bracket in ("(", "[")
            or following == NEWLINE
            or following in _CONTINUES_LINE
            or (following == "{" and self.headers)
            or (following == "run" and self.previous == "}" and self.just_closed == "budget")
        ):
            return None
        self.headers.clear()
        return token

    def _separator(self, token: Token) -> Token:
        # A comma also parts the effects, bounds and protocols of a declaration.
        if token[0] != "," or self.bracket in ("(", "[", "_FIELDS", "struct"):
            self.headers.clear()
        return token

    def _header(self, token: Token) -> Token:
        if token[0] != "else" or self._peek() != "if":
            self.headers.append(token[0])
        return token

    def _unsafe(self, token: Token) -> Token:
        # As an effect's name it is last in a declaration's header, and the `{` is the body's.
        is_block = self._peek() == "{" and self.previous not in ("effect", ",")
        return self._header(token) if is_block else token

    def _sandbox(self, token: Token) -> Token:
        self.headers += ["sandbox", "sandbox"]
        return token

    def _binder(self, token: Token) -> Token:
        if token[0] == "let" or self.headers[-1:] != ["impl"]:
            self.headers.append("pattern")
        return token

    def _equals(self, token: Token) -> Token:
        while self.headers and self.headers[-1] in ("fn", "->"):
            self.headers.pop()
        if self.headers[-1:] == ["pattern"]:
            self.headers.pop()
        return token

    def _in(self, token: Token) -> Token:
        if self.headers[-1:] == ["pattern"]:
            self.headers[-1] = "in"
        return token

    def _colon(self, token: Token) -> Token:
        if self.headers[-1:] == ["arena"]:
            self.headers.pop()
        return token

    def _on(self, token: Token) -> Token:
        self.headers.append("on")
        return token

    def _arrow(self, token: Token) -> Token:
        if self.headers[-1:] == ["on"] and not self._type_and_block_follow():
            self.headers.pop()
            return "_REPLY", token[1], token[2]
        if not self.headers and self.bracket == "agent":
            self.headers.append("->")
        return token

    def _type_and_block_follow(self) -> bool:
        ahead = 0
        while self._peek(ahead) in _TYPE_TOKENS:
            ahead += 1
        if ahead == 0 or self._peek(ahead) != "{":
            return False
        self.index += ahead + 1
        is_literal = self._fields_follow()
        self.index -= ahead + 1
        return not is_literal

    def _fields_follow(self) -> bool:
        return self._upcoming(2) in ([NAME, ":"], [NAME, ","])

    def _open(self, token: Token) -> Token:
        self._enter(token[0], token[2])
        return token

    def _enter(self, bracket: str, span: Span) -> None:
        self.outer.append((self.bracket, self.headers))
        if len(self.outer) > MAX_NESTING:
            raise TooDeepError(span)
        self.bracket, self.headers = bracket, []

    def _open_brace(self, token: Token) -> Token:
        header = self.headers[-1] if self.headers else None
        if self.previous in (NAME, "]") and (
            header in (None, "pattern") or (header in _CONDITIONS and self._fields_follow())
        ):
            self._enter("_FIELDS", token[2])
            return "_FIELDS", token[1], token[2]
        if self.previous in _OPERAND_ENDS or header not in _CONDITIONS:
            header = self.headers.pop() if header not in (None, "pattern") else None
        else:
            header = None
        # A function type in a signature opens no block of its own.
        while header == "fn" and self.headers[-1:] == ["fn"]:
            self.headers.pop()
        self._enter(header or "{", token[2])
        return token

    def _abandon_brackets(self) -> None:
        """After a bracket left open, later lines still end where they should."""
        while self.outer and self.bracket in ("(", "["):
            self.bracket, self.headers = self.outer.pop()

    def _close(self, token: Token) -> Token:
        if token[0] == "}":
            self._abandon_brackets()
        elif self.bracket not in ("(", "["):
            return token
        if self.outer:
            self.just_closed = self.bracket
            self.bracket, self.headers = self.outer.pop()
        return token

    def _question(self, token: Token) -> Token:
        if self._peek() == NAME and self._peek(1) == "(":
            return "_ASK", token[1], token[2]
        return token

    def _bang(self, token: Token) -> Token:
        if self.previous not in _OPERAND_ENDS:
            return token
        following = self.tokens[self.index]
        if following[0] == NAME and self._peek(1) == "(":
            return "_SEND", token[1], token[2]
        if following[0] == "{":
            self.index += 1
            self._enter("(" if self._peek() == END else "_FIELDS", following[2])
            kind = "_ROW" if self._effects_follow() else "!{"
            return kind, "!{", join(token[2], following[2])
        in_type = self.headers[-1:] in (["fn"], ["on"]) or self.bracket == "protocol"
        touches = end_of(token[2]) == start_of(following[2])
        if self.previous == NAME and following[0] in ("(", "[") and touches and not in_type:
            self.settled.append(token)
            return self._token_tree()
        return token

    def _effects_follow(self) -> bool:
        ahead = 0
        while self._peek(ahead) not in ("}", "|", END):
            ahead += 1
        first = self.tokens[self.index][1]
        return ahead == 0 or self._peek(ahead) == "|" or first[:1].islower()

    def _macro(self, token: Token) -> Token:
        """Passes a macro's header on, and its body as one token."""
        self.settled.append(token)
        while self._peek() not in ("{", END):
            if self._peek() != NEWLINE:
                self.settled.append(self.tokens[self.index])
            self.index += 1
        return self._token_tree() if self._peek() == "{" else self.settled.pop()

    def _token_tree(self) -> Token:
        """The brackets that open at the next token, and all between them, as one token."""
        first = self.index
        awaited: list[str] = []
        for index in range(first, len(self.tokens)):
            kind, _, span = self.tokens[index]
            if kind in _CLOSERS:
                awaited.append(_CLOSERS[kind])
                if len(awaited) + len(self.outer) > MAX_NESTING:
                    raise TooDeepError(span)
            elif kind in (")", "]", "}") and kind != awaited.pop():
                break
            if not awaited:
                self.index = index + 1
                inside = [*self.tokens[first + 1 : index], (END, "", span)]
                return "TOKENS", inside, join(self.tokens[first][2], span)
        opening, _, span = self.tokens[first]
        return "INVALID", f"this `{opening}` is never closed", span

    def _maybe_bare(self, token: Token) -> Token:
        if self._peek() in _NOTHING_FOLLOWS:
            return _BARE[token[0]], token[1], token[2]
        return token

    def _contextual_word(self, token: Token) -> Token:
        kind, before = _CONTEXTUAL[token[1]]
        at_item = self.bracket in ("{", "mod") and self.previous in (NEWLINE, "pub", ";", "{")
        if not at_item or self._peek() != before:
            return token
        if kind == "_SUPERVISOR":
            self.headers.append("sup")
        elif kind == "_CAP" and self._peek(1) == "{":
            self.headers.append("impl")
        return kind, token[1], token[2]

    def _ampersands(self, token: Token) -> Token:
        """Before an operand or a type, `&&` is two references."""
        if self.previous in _OPERAND_ENDS:
            return token
        self.settled.append(("&", "&", token[2] - 1))
        return "&", "&", token[2] + (1 << OFFSET_BITS)

    def _number(self, token: Token) -> Token:
        """`pair.0` names a field."""
        return (NAME, token[1], token[2]) if self.previous == "." else token


_BARE = {"return": "_RETURN_UNIT", "break": "_BREAK_UNIT", "..": "_OPEN_RANGE"}
_RULES = {
    NEWLINE: _Layout._line_end,
    **dict.fromkeys(_HEADERS, _Layout._header),
    **dict.fromkeys((";", ",", "=>"), _Layout._separator),
    **dict.fromkeys(("let", "for"), _Layout._binder),
    **dict.fromkeys("([", _Layout._open),
    **dict.fromkeys(")]}", _Layout._close),
    **dict.fromkeys(_BARE, _Layout._maybe_bare),
    "{": _Layout._open_brace,
    "unsafe": _Layout._unsafe,
    "sandbox": _Layout._sandbox,
    "macro": _Layout._macro,
    "on": _Layout._on,
    "in": _Layout._in,
    "=": _Layout._equals,
    ":": _Layout._colon,
    "->": _Layout._arrow,
    "?": _Layout._question,
    "!": _Layout._bang,
    "&&": _Layout._ampersands,
    "NUMBER": _Layout._number,
}
