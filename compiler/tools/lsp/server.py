"""The Language Server Protocol, on pygls."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ...api.editor import lookup
from ...api.editor.completion import completions
from ...api.editor.session import OpenSpec
from ...common.diagnostics import Diagnostic, Fix, Source, Span

_KINDS = {
    "keyword": types.CompletionItemKind.Keyword,
    "construct": types.CompletionItemKind.Function,
    "argument": types.CompletionItemKind.Property,
    "tensor": types.CompletionItemKind.Variable,
    "column": types.CompletionItemKind.Field,
    "value": types.CompletionItemKind.Value,
}

server = LanguageServer("mlp", version("mlpspec"), text_document_sync_kind=types.TextDocumentSyncKind.Full)


@dataclass
class Document:
    uri: str
    spec: OpenSpec

    @property
    def source(self) -> Source:
        return self.spec.source

    def position(self, offset: int) -> types.Position:
        """Editors count columns in UTF-16 units, unless they have agreed on another."""
        line, column = self.source.position(offset)
        return types.Position(
            line - 1, server.workspace.position_codec.client_num_units(self.source.line(line)[: column - 1])
        )

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self.source.line_starts):
            return len(self.source.text)
        codec, units, column = server.workspace.position_codec, 0, 0
        for letter in self.source.line(position.line + 1):
            units += codec.client_num_units(letter)
            column += units <= position.character
        return self.source.line_starts[position.line] + column

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(end))

    def range_of(self, found: Diagnostic) -> types.Range:
        return self.range(*found.place[1:]) if isinstance(found.place, Span) else self.range(0, 0)

    def diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(types.Location(self.uri, self.range(*label.span[1:])), label.text)
            for label in found.labels
        ]
        return types.Diagnostic(
            self.range_of(found),
            "\n".join([found.message, *found.hints]),
            types.DiagnosticSeverity.Error if found.severity == "error" else types.DiagnosticSeverity.Warning,
            found.code,
            source="mlp",
            related_information=related or None,
        )

    def action(self, title: str, found: Diagnostic, fix: Fix) -> types.CodeAction:
        edits = [types.TextEdit(self.range(*edit.span[1:]), edit.replacement) for edit in fix.edits]
        return types.CodeAction(
            title,
            types.CodeActionKind.QuickFix,
            [self.diagnostic(found)],
            fix.certain,
            edit=types.WorkspaceEdit({self.uri: edits}),
        )


_documents: dict[str, Document] = {}


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _check(params: types.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    opened, path = server.workspace.get_text_document(uri), Path(to_fs_path(uri) or "untitled.mlp")
    if uri in _documents:
        _documents[uri].spec.edit(opened.source)
    else:
        _documents[uri] = Document(uri, OpenSpec(path, opened.source))
    document = _documents[uri]
    found = [document.diagnostic(it) for it in document.spec.compilation.diagnostics]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, opened.version))


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    _documents.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
)
def _quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction]:
    document = _documents[params.text_document.uri]
    actions = []
    for found in document.spec.compilation.diagnostics:
        at = document.range_of(found)
        if at.end.line < params.range.start.line or params.range.end.line < at.start.line:
            continue
        actions += [document.action(title, found, fix) for title, fix in document.spec.fixes(found)]
    return actions


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["(", "[", ">"]))
def _complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    document = _documents[params.text_document.uri]
    offset = document.offset(params.position)
    start, offers = completions(document.spec.compilation, offset)
    gap = " " if document.source.text[:start].endswith("->") else ""
    return [
        types.CompletionItem(
            offer.label,
            kind=_KINDS[offer.kind],
            detail=offer.detail,
            sort_text=f"{rank:05}",
            text_edit=types.TextEdit(
                document.range(start, offset), gap + offer.label + (" = " if offer.kind == "argument" else "")
            ),
        )
        for rank, offer in enumerate(offers)
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document = _documents[params.text_document.uri]
    if (found := lookup.hover(document.spec.compilation, document.offset(params.position))) is None:
        return None
    word, text = found
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), document.range(word.start, word.end))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> types.Location | None:
    document = _documents[params.text_document.uri]
    span = lookup.definition(document.spec.compilation, document.offset(params.position))
    return types.Location(document.uri, document.range(span.start, span.end)) if span else None


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _format(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    document = _documents[params.text_document.uri]
    formatted, text = document.spec.formatted(), document.source.text
    return [] if formatted == text else [types.TextEdit(document.range(0, len(text)), formatted)]
