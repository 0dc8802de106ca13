"""The protocol: each request is turned into an offset, and each answer's spans into ranges."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from decidsl.apps.editor import checks, highlighting, rename, symbols
from decidsl.apps.editor.checks import Problem
from decidsl.apps.editor.completion import completions
from decidsl.apps.editor.document import Document, analysed
from decidsl.apps.editor.edits import Edit
from decidsl.apps.editor.hover import hover
from decidsl.apps.editor.outline import Entry, outline
from decidsl.apps.editor.positions import Positions
from decidsl.apps.editor.symbols import Role
from decidsl.apps.editor.worker import Worker

_PAUSE = 0.001  # seconds for the next change to arrive, so that those in a queue are passed over
_PATIENCE = 0.3  # seconds; within this, the errors of lowering do not blink at each key
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
# The name that both `SymbolKind` and `CompletionItemKind` have for each role.
_KINDS = {
    Role.AXIS: "Enum",
    Role.LABEL: "EnumMember",
    Role.PARAMETER: "Constant",
    Role.CUT_OFF: "Variable",
    Role.LET: "Variable",
    Role.TABLE: "Struct",
    Role.AMOUNT: "Field",
    Role.COLUMN: "Field",
    Role.ARGUMENT: "Property",
    Role.TITLE: "Property",
    Role.FILE: "File",
}


@dataclass(eq=False)
class _Open:
    """One version of a text that the editor has open."""

    text: str
    document: Document
    positions: Positions
    problems: list[Problem] | None = None  # as last published

    def diagnostic(self, problem: Problem) -> types.Diagnostic:
        message = f"{problem.message}\nhelp: {problem.hint}" if problem.hint else problem.message
        at = self.positions.range(problem.span)
        severity = _SEVERITIES[problem.severity]
        return types.Diagnostic(range=at, message=message, severity=severity, source="decidsl")

    def edit(self, edit: Edit) -> types.TextEdit:
        return types.TextEdit(self.positions.range(edit.span), edit.text)


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls would apply a partial change by other line ends than the protocol's.
        super().__init__("decidsl", version("decidsl"), types.TextDocumentSyncKind.Full)
        self._worker = Worker()
        self._open: dict[str, _Open] = {}
        self._checks: dict[str, asyncio.Task[None]] = {}

    def opened(self, uri: str) -> _Open:
        if uri not in self._open:
            text = self.workspace.get_text_document(uri).source if uri in self._checks else ""
            path = to_fs_path(uri)
            document = analysed(text, Path(path).parent if path else None)
            positions = Positions(text, document.source.text, self.workspace.position_encoding)
            self._open[uri] = _Open(text, document, positions)
        return self._open[uri]

    def at(self, where: types.TextDocumentIdentifier, position: types.Position) -> tuple[_Open, int]:
        file = self.opened(where.uri)
        return file, file.positions.offset(position)

    def check(self, uri: str) -> None:
        self.forget(uri)
        self._checks[uri] = asyncio.ensure_future(self._check(uri))

    def forget(self, uri: str) -> None:
        self._open.pop(uri, None)
        if earlier := self._checks.pop(uri, None):
            earlier.cancel()

    async def stop(self) -> None:
        for uri in list(self._checks):
            self.forget(uri)
        await self._worker.stop()

    async def _check(self, uri: str) -> None:
        """Publishes the resolver's errors at once. If there are none, lowering gets a moment first."""
        await asyncio.sleep(_PAUSE)
        lowering = asyncio.ensure_future(
            self._worker.diagnostics(self.workspace.get_text_document(uri).source)
        )
        try:
            await asyncio.sleep(_PAUSE)  # for the worker to get the text, and start beside this process
            file = self.opened(uri)
            quick = checks.quick_problems(file.document)
            if not (quick or file.document.files):
                await asyncio.wait([lowering], timeout=_PATIENCE)
            if not lowering.done():
                self._publish(uri, file, quick)
            found = await lowering
            self._publish(uri, file, quick if found is None else checks.located(file.document, found))
        finally:
            lowering.cancel()

    def _publish(self, uri: str, file: _Open, problems: list[Problem]) -> None:
        if problems != file.problems:
            file.problems = problems
            shown = list(map(file.diagnostic, problems))
            number = self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, shown, number))


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except rename.Refused as refusal:
        raise JsonRpcException(str(refusal), types.LSPErrorCodes.RequestFailed.value) from refusal


def _is_fault(record: logging.LogRecord) -> bool:
    """Whether pygls should log the record. It logs each failed request, but a refusal is an answer."""
    caught = record.exc_info[1] if record.exc_info else None
    return not (caught and isinstance(caught.__cause__, rename.Refused))


logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_fault)
server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _did_open(params: types.DidOpenTextDocumentParams) -> None:
    server.check(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _did_change(params: types.DidChangeTextDocumentParams) -> None:
    server.check(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _did_save(params: types.DidSaveTextDocumentParams) -> None:
    server.check(params.text_document.uri)  # its data files may have changed


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _did_close(params: types.DidCloseTextDocumentParams) -> None:
    server.forget(params.text_document.uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.SHUTDOWN)
async def _shutdown(_: None) -> None:
    await server.stop()


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
)
def _quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction]:
    """The fixes on every line that the range touches, as the cursor is seldom on the word itself."""
    uri = params.text_document.uri
    first = params.range.start.line
    last = params.range.end.line
    file = server.opened(uri)
    actions = []
    for problem in checks.quick_problems(file.document) if file.problems is None else file.problems:
        shown = file.diagnostic(problem)
        if problem.fix and shown.range.start.line <= last and first <= shown.range.end.line:
            actions.append(
                types.CodeAction(
                    title=f"Change to `{problem.fix.text}`",
                    kind=types.CodeActionKind.QuickFix,
                    diagnostics=[shown],
                    is_preferred=True,
                    edit=types.WorkspaceEdit(changes={uri: [file.edit(problem.fix)]}),
                )
            )
    return actions


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[*'(|~"']))
def _completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    file, offset = server.at(params.text_document, params.position)
    can = server.client_capabilities.text_document
    snippets = can and can.completion and (item := can.completion.completion_item) and item.snippet_support
    span, offers = completions(file.document, offset)
    at = file.positions.range(span)
    in_quotes = span.text.startswith('"')
    return [
        types.CompletionItem(
            label=offer.label,
            kind=types.CompletionItemKind[
                _KINDS.get(offer.role, "Keyword" if offer.role is Role.KEYWORD else "Function")
            ],
            detail=offer.detail or None,
            sort_text=f"{rank:06}",
            filter_text=offer.text if in_quotes or offer.snippet else offer.label,
            text_edit=types.TextEdit(at, offer.snippet if snippets and offer.snippet else offer.text),
            insert_text_format=types.InsertTextFormat.Snippet if snippets and offer.snippet else None,
        )
        for rank, offer in enumerate(offers)
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    file, offset = server.at(params.text_document, params.position)
    if (found := hover(file.document, offset)) is None:
        return None
    span, markdown = found
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown), file.positions.range(span))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> list[types.Location]:
    file, offset = server.at(params.text_document, params.position)
    document = file.document
    if (mention := symbols.mention_at(document, offset)) is None:
        return []
    if mention.role is Role.FILE and document.folder:
        top = types.Position(0, 0)
        uri = from_fs_path(str(document.folder / mention.text))
        return [types.Location(uri, types.Range(top, top))] if uri else []
    spans = symbols.definitions(document, mention)
    return [types.Location(params.text_document.uri, file.positions.range(span)) for span in spans]


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def _references(params: types.ReferenceParams) -> list[types.Location]:
    file, offset = server.at(params.text_document, params.position)
    if (mention := symbols.mention_at(file.document, offset)) is None:
        return []
    left_out = [] if params.context.include_declaration else symbols.definitions(file.document, mention)
    spans = [each.span for each in symbols.uses(file.document, mention) if each.span not in left_out]
    return [types.Location(params.text_document.uri, file.positions.range(span)) for span in spans]


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(params: types.PrepareRenameParams) -> types.PrepareRenamePlaceholder:
    file, offset = server.at(params.text_document, params.position)
    with _refusals():
        mention = rename.renamable(file.document, offset)
    return types.PrepareRenamePlaceholder(file.positions.range(mention.span), mention.text)


@server.feature(types.TEXT_DOCUMENT_RENAME)
def _rename(params: types.RenameParams) -> types.WorkspaceEdit:
    file, offset = server.at(params.text_document, params.position)
    with _refusals():
        edits = rename.rename(file.document, offset, params.new_name)
    return types.WorkspaceEdit(changes={params.text_document.uri: list(map(file.edit, edits))})


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    file = server.opened(params.text_document.uri)

    def symbol(entry: Entry) -> types.DocumentSymbol:
        return types.DocumentSymbol(
            name=entry.name,
            kind=types.SymbolKind[_KINDS[entry.role] if entry.role else "Function"],
            range=file.positions.range(entry.span),
            selection_range=file.positions.range(entry.name_span),
            detail=entry.detail or None,
            children=list(map(symbol, entry.parts)),
        )

    return list(map(symbol, outline(file.document)))


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(highlighting.TYPES, []))
def _semantic_tokens(params: types.SemanticTokensParams) -> types.SemanticTokens:
    file = server.opened(params.text_document.uri)
    numbers: list[int] = []
    before = types.Position(0, 0)
    for span, kind in highlighting.highlights(file.document):
        start, end = file.positions.position(span.start), file.positions.position(span.end)
        down = start.line - before.line
        across = start.character - (0 if down else before.character)
        numbers += [down, across, end.character - start.character, highlighting.TYPES.index(kind), 0]
        before = start
    return types.SemanticTokens(numbers)
