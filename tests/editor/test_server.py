"""`decidsl lsp`, through a real client that has the capabilities of Visual Studio Code."""

import asyncio
import re
import sys

import pytest
import pytest_lsp
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from decidsl.apps.editor.worker import Worker
from tests.editor.texts import CASES, CSV, PARTS

pytestmark = pytest.mark.asyncio
# With an import of cvxpy, the server would fail.
COMMAND = "import sys; sys.modules['cvxpy'] = None; from decidsl.apps.cli import main; main()"


@pytest_lsp.fixture(
    config=pytest_lsp.ClientServerConfig(server_command=[sys.executable, "-c", COMMAND, "lsp", "--stdio"])
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    lsp_client.capabilities_of_server = (
        await lsp_client.initialize_session(types.InitializeParams(capabilities))
    ).capabilities
    yield
    await lsp_client.shutdown_session()


class Buffer:
    """An editor's text, which has Windows line ends and counts in UTF-16."""

    def __init__(self, client, path, text):
        self.client, self.uri, self.version = client, path.as_uri(), 0
        self.id, self.text = types.TextDocumentIdentifier(self.uri), text.replace("\n", "\r\n")
        item = types.TextDocumentItem(self.uri, "decidsl", 0, self.text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, text):
        self.text, self.version = text, self.version + 1
        changed = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(changed, [change]))

    async def problems(self, count):
        """The resolver's may come first, and the compiler's after them."""
        async with asyncio.timeout(60):
            while True:
                found = await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
                if (found.uri, found.version, len(found.diagnostics)) == (self.uri, self.version, count):
                    return found.diagnostics

    def after(self, piece):
        *above, line = self.text[: self.text.rindex(piece) + len(piece)].split("\r\n")
        return {"text_document": self.id, "position": types.Position(len(above), len(units(line)) // 2)}

    def offset(self, position):
        lines = self.text.split("\r\n")
        start = units(lines[position.line])[: 2 * position.character].decode("utf-16-le")
        return sum(len(line) + 2 for line in lines[: position.line]) + len(start)

    def covered(self, at):
        return self.text[self.offset(at.start) : self.offset(at.end)]

    def apply(self, change):
        text = self.text
        for edit in sorted(change.changes[self.uri], key=lambda edit: edit.range.start, reverse=True):
            text = text[: self.offset(edit.range.start)] + edit.new_text + text[self.offset(edit.range.end) :]
        self.type(text)


def units(text):
    return text.encode("utf-16-le")


async def test_a_session(client, tmp_path):
    """One test, since a server takes a second or two to start."""
    right = "\ufeff" + PARTS.replace("cracked", "ce\u0301𝒳").replace("<= eps", "≤ eps")
    spec = Buffer(client, tmp_path / "ž 1.dec", right.replace("≤ eps", "≤ epss"))
    [fault] = await spec.problems(1)
    assert (spec.covered(fault.range), fault.severity) == ("epss", types.DiagnosticSeverity.Error)
    asked = types.CodeActionParams(spec.id, fault.range, types.CodeActionContext([fault]))
    [fix] = await client.text_document_code_action_async(asked)
    spec.apply(fix.edit)
    await spec.problems(0)
    right = right.replace("\n", "\r\n")
    assert spec.text == right

    spec.type(right + "param spare = 1")
    [warning] = await spec.problems(1)
    assert (spec.covered(warning.range), warning.severity) == ("spare", types.DiagnosticSeverity.Warning)

    spec.type(right + "echo ~ bin")
    items = await client.text_document_completion_async(types.CompletionParams(**spec.after("bin")))
    [edit] = (item.text_edit for item in items if item.label == "binomial(n, q)")
    assert (spec.covered(edit.range), edit.new_text) == ("bin", "binomial(${1:n}, ${2:q})")
    hover = await client.text_document_hover_async(types.HoverParams(**spec.after(": err")))
    assert "= P(decide sound | cé𝒳)" in hover.contents.value
    [place] = await client.text_document_definition_async(types.DefinitionParams(**spec.after("≤ e")))
    assert (place.range.start.line, spec.covered(place.range)) == (8, "eps")
    with pytest.raises(JsonRpcException, match="line 13"):
        await client.text_document_prepare_rename_async(types.PrepareRenameParams(**spec.after("≤ e")))

    spec.type(right)
    asked = types.ReferenceParams(context=types.ReferenceContext(True), **spec.after("error(c"))
    assert [spec.covered(use.range) for use in await client.text_document_references_async(asked)] == [
        "ce\u0301𝒳"
    ] * 4
    symbols = await client.text_document_document_symbol_async(types.DocumentSymbolParams(spec.id))
    assert [spec.covered(symbols[i].selection_range) for i in (0, -1)] == ["part", "missed"]
    tokens = (await client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(spec.id))).data
    legend = client.capabilities_of_server.semantic_tokens_provider.legend.token_types
    last = [
        (tokens[i + 1], tokens[i + 2], legend[tokens[i + 3]]) for i in range(len(tokens) - 15, len(tokens), 5)
    ]
    assert last == [(6, 5, "enumMember"), (7, 1, "operator"), (2, 3, "parameter")]
    asked = types.RenameParams(new_name="broken", **spec.after("error(c"))
    spec.apply(await client.text_document_rename_async(asked))
    assert spec.text.split() == re.sub("(?<!# of )ce\u0301𝒳", "broken", right).split()

    # A row that `check` would refuse is never read.
    (tmp_path / "cases.csv").write_text(CSV + "too, short\n")
    cases = Buffer(client, tmp_path / "cases.dec", CASES.replace("score", "scor"))
    [fault] = await cases.problems(1)
    assert fault.message == "there is no column `scor` in `cases.csv`\nhelp: did you mean `score`?"
    assert not client.messages


async def test_slow_lowering_is_ended():
    worker = Worker(time_limit=0.001)
    slow = (
        "states: a, b\nobservations: bins 0..1000000\nx ~ normal(if a then 0 else 9, 1e5)\nminimize error(a)"
    )
    assert await worker.diagnostics(slow) is None
    assert worker._process is None


async def test_a_worker_is_stopped_in_the_middle_of_its_work():
    worker = Worker()
    asked = asyncio.ensure_future(worker.diagnostics("states: a, b"))
    while not worker._process:
        await asyncio.sleep(0.001)
    await worker.stop()
    assert await asked is None
