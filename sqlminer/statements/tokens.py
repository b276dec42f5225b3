"""A script's tokens, and errors that say where in it they are."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import sqlglot
from sqlglot import TokenType
from sqlglot.errors import TokenError
from sqlglot.tokens import Tokenizer

from sqlminer.errors import SqlminerError
from sqlminer.sql.dialects import active

Kind = Literal["plain", "string", "quoted", "number"]

_KINDS: dict[TokenType, Kind] = {
    TokenType.STRING: "string",
    TokenType.HEREDOC_STRING: "string",
    TokenType.IDENTIFIER: "quoted",
    TokenType.NUMBER: "number",
}


class StatementError(SqlminerError):
    """A statement failed, at this line and column of its script. Both count from 1."""

    def __init__(self, message: str, line: int, column: int) -> None:
        super().__init__(f"Line {line}, column {column}: {message}")
        self.line, self.column = line, column


@dataclass(frozen=True)
class Token:
    kind: Kind
    text: str
    """Of a string or a quoted name, what it stands for. Of anything else, how it was written."""
    start: int
    end: int

    def is_one_of(self, *words: str) -> bool:
        return self.kind == "plain" and self.text.upper() in words


class Script:
    def __init__(self, text: str) -> None:
        self.text = text
        tokenizer = _tokenizer_class(active().parser)(dialect=active().parser)
        self.unreadable_from: int | None = None
        """Where an unclosed quote or comment begins. The tokens stop there."""
        try:
            found = tokenizer.tokenize(text)
        except TokenError:
            found = tokenizer.tokens
            rest = text[found[-1].end + 1 if found else 0 :]
            self.unreadable_from = len(text) - len(rest.lstrip())
        self.tokens = [
            Token(
                kind, text[t.start : t.end + 1] if kind == "plain" else t.text, t.start, t.end + 1
            )
            for t in found
            for kind in [_KINDS.get(t.token_type, "plain")]
        ]

    @property
    def is_complete(self) -> bool:
        """Whether it ends with a semicolon, or has nothing to run."""
        if self.unreadable_from is not None:
            return False
        return not self.tokens or self.tokens[-1].is_one_of(";")

    def statements(self) -> list[list[Token]]:
        statements: list[list[Token]] = [[]]
        for token in self.tokens:
            if token.is_one_of(";"):
                statements.append([])
            else:
                statements[-1].append(token)
        return [tokens for tokens in statements if tokens]

    def error(self, offset: int, cause: str | SqlminerError) -> StatementError:
        before = self.text[:offset]
        return StatementError(str(cause), before.count("\n") + 1, offset - before.rfind("\n"))


class Cursor:
    """Reads the tokens of one statement, or of one call in it."""

    def __init__(self, script: Script, tokens: list[Token], place: int = 0) -> None:
        self.script, self.tokens, self.place = script, tokens, place

    @property
    def token(self) -> Token | None:
        return self.tokens[self.place] if self.place < len(self.tokens) else None

    @property
    def offset(self) -> int:
        return self.token.start if self.token else self.tokens[-1].end

    def sees(self, *words: str) -> bool:
        ahead = self.tokens[self.place : self.place + len(words)]
        return len(ahead) == len(words) and all(map(Token.is_one_of, ahead, words))

    def takes(self, *words: str) -> bool:
        if seen := self.sees(*words):
            self.place += len(words)
        return seen

    def expect(self, word: str, wanted: str | None = None) -> None:
        if not self.takes(word):
            raise self.expected(wanted or word)

    def next(self, wanted: str) -> Token:
        if (token := self.token) is None:
            raise self.expected(wanted)
        self.place += 1
        return token

    def name(self, wanted: str) -> str:
        """A word, or any text in quotes."""
        token = self.token
        is_word = token and token.kind == "plain" and token.text.isidentifier()
        if not token or not (is_word or token.kind == "quoted"):
            raise self.expected(wanted)
        return self.next(wanted).text

    def skip_brackets(self) -> None:
        """From an opening bracket to just after the one that closes it."""
        opening, depth = self.offset, 0
        while token := self.token:
            self.place += 1
            depth += token.is_one_of("(") - token.is_one_of(")")
            if depth == 0:
                return
        raise self.script.error(opening, "This bracket is never closed.")

    def expected(self, wanted: str) -> StatementError:
        found = "the end of the statement"
        if self.token:
            found = repr(self.script.text[self.token.start : self.token.end][:40])
        return self.script.error(self.offset, f"Expected {wanted}, but found {found}.")


@cache
def _tokenizer_class(dialect: str) -> type[Tokenizer]:
    """sqlglot's own takes all that follows a word like SHOW as one string. Backticks are BigQuery's."""
    own = sqlglot.Dialect.get_or_raise(dialect).tokenizer_class
    changes = {"COMMANDS": set(), "IDENTIFIERS": [*own.IDENTIFIERS, "`"]}
    return type("ScriptTokenizer", (own,), changes)
