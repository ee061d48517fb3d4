"""Parses a spec with syntax errors, one statement at a time, so that every error is found in one go."""

from collections.abc import Iterator
from itertools import pairwise

from lark import UnexpectedInput

from ...common.diagnostics import Findings, Fix, Source, Span
from . import tree
from .builder import TreeBuilder
from .errors import explain_syntax_error
from .language import CLOSERS, KEYWORDS, OPENERS, Lexeme, lalr, lexemes
from .respelling import respell
from .strings import unquote

_MOST_ERRORS = 50


def parse_around_errors(source: Source, findings: Findings) -> tree.Spec:
    return _Recovery(source, findings).spec()


class _Recovery:
    def __init__(self, source: Source, findings: Findings) -> None:
        self._source = source
        self._findings = findings
        self._text = respell(source, findings)
        self._words = [word for word in lexemes(self._text) if word.kind != "comment"]
        self._spec = tree.Spec(source, [])
        self._failed_lines: set[int] = set()

    def spec(self) -> tree.Spec:
        block: tree.Block | None = None
        strayed = False
        for piece in self._pieces():
            if len(self._failed_lines) >= _MOST_ERRORS:
                return tree.Spec(self._source, [], whole=False)
            span = self._span(piece[0], piece[-1])
            if piece[-1].text == "{" and piece[0].kind == "name" and len(piece) <= 3:
                self._expect_closed(block)
                block, strayed = tree.Block(span, self._name(piece[0]), []), False
                self._spec.items.append(block)
                if len(piece) == 3:
                    extra = self._span(piece[1], piece[1])
                    self._findings.error("syntax", extra, f"a block opens with `{piece[0].text} {{`")
            elif piece[0].text == "}":
                if block is None and not strayed:
                    self._findings.error("syntax", span, "this `}` closes no block")
                block, strayed = None, False
            elif piece[0].text == "let" and len(piece) > 1 and piece[1].kind == "name":
                self._let(piece, block)
            elif block is not None:
                self._statement(piece, block)
            elif strayed:
                self._hide(piece)
            else:
                self._hide(piece)
                strayed, self._spec.whole = True, False
                self._findings.error(
                    "syntax",
                    self._span(piece[0], piece[0]),
                    f"expected a block or a `let`, found `{piece[0].text[:40]}`",
                    "settings and layers go inside data { }, model { }, train { } or tune { }",
                )
        self._expect_closed(block)
        return self._spec

    def _pieces(self) -> Iterator[list[Lexeme]]:
        """Block openings, closing braces, and the words of each statement."""
        piece: list[Lexeme] = []
        depth = 0
        for index, word in enumerate(self._words):
            if piece and self._starts_piece(index, piece, depth):
                yield piece
                piece, depth = [], 0
            piece.append(word)
            depth += (word.text in OPENERS) - (word.text in CLOSERS)
        if piece:
            yield piece

    def _starts_piece(self, index: int, piece: list[Lexeme], depth: int) -> bool:
        word, last = self._words[index], piece[-1]
        following = self._words[index + 1] if index + 1 < len(self._words) else Lexeme("end", "", 0)
        if "}" in (word.text, last.text) or (last.text == "{" and len(piece) <= 3):
            return True
        if word.kind != "name":
            return False
        line, column = self._source.position(word.start)
        if line == self._source.position(last.start)[0]:
            named = following.text == "=" or (word.text in KEYWORDS and following.kind in ("name", "string"))
            return named and depth <= 0 and len(piece) > 2
        if following.text == "{" or (word.text in KEYWORDS and following.kind in ("name", "string")):
            return True
        outdented = column <= self._source.position(piece[0].start)[1]
        if following.text == "=":
            return depth <= 0 or outdented
        return outdented and depth <= 0 and last.text not in ("=", "->")

    def _let(self, piece: list[Lexeme], block: tree.Block | None) -> None:
        if block is not None:
            self._findings.error(
                "syntax",
                self._span(piece[0], piece[0]),
                f"a `let` stands outside the blocks, and this one is inside `{block.name.text}`",
            )
        parsed = self._parse(piece, "let")
        whole = self._span(piece[0], piece[-1])
        self._spec.items.append(
            parsed if isinstance(parsed, tree.Let) else tree.Let(whole, self._name(piece[1]), tree.Broken(whole))
        )

    def _statement(self, piece: list[Lexeme], block: tree.Block) -> None:
        depth = sum((word.text in OPENERS) - (word.text in CLOSERS) for word in piece)
        if len(piece) > 1 and piece[-1].text == "," and depth == 0:
            comma = self._span(piece[-1], piece.pop())
            self._findings.error("foreign-syntax", comma, "statements need no `,`", fixes=[Fix(comma, "")])
        parsed = self._parse(piece, "statement") or self._remains(piece)
        if parsed is None:
            self._hide(piece)
        if parsed and not isinstance(parsed, tree.Let):
            block.statements.append(parsed)

    def _parse(self, piece: list[Lexeme], start: str) -> tree.Let | tree.Statement | None:
        try:
            parsed = lalr(start).parse(self._text[piece[0].start : piece[-1].end])
        except UnexpectedInput as error:
            self._spec.whole = False
            self._spec.hidden.update(it.text for it, after in pairwise(piece) if after.text in ("=", "["))
            found = explain_syntax_error(error, piece, self._source)
            if found.location[1] not in self._failed_lines:
                self._findings.add(found)
            self._failed_lines.add(found.location[1])
            return None
        statement: tree.Let | tree.Statement = TreeBuilder(self._source, piece[0].start).transform(parsed)
        return statement

    def _remains(self, piece: list[Lexeme]) -> tree.Statement | None:
        """What a broken statement defines, so that its uses are not reported too."""
        whole = self._span(piece[0], piece[-1])
        if len(piece) > 1 and piece[1].kind in ("name", "string"):
            if piece[0].text == "output":
                return tree.Output(whole, self._name(piece[1]), [], tree.Broken(whole))
            if piece[0].text == "input":
                return tree.Input(whole, self._name(piece[1]), None, tree.Broken(whole))
        if len(piece) > 1 and piece[1].text == "=" and piece[0].text not in KEYWORDS:
            return tree.Assignment(whole, self._name(piece[0]), tree.Broken(whole))
        return None

    def _hide(self, piece: list[Lexeme]) -> None:
        self._spec.hidden.update(word.text for word in piece[:3])

    def _expect_closed(self, block: tree.Block | None) -> None:
        if block is not None:
            self._findings.error("syntax", block.span, f"the `{block.name.text}` block has no closing `}}`")

    def _span(self, first: Lexeme, last: Lexeme) -> Span:
        return Span(self._source, first.start, last.end)

    def _name(self, word: Lexeme) -> tree.Name:
        return tree.Name(self._span(word, word), unquote(word.text) if word.kind == "string" else word.text)
